"""Logical types beside DuckDB, columns that do not fit together, and the habits of pyarrow's and pandas' users."""

import subprocess
import sys
import uuid
from datetime import datetime

import duckdb
import pandas as pd
import parquet_rebase as pr
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from samples import SPARK_2_4, TESTDATA, ZONE


def test_an_enum_is_text_at_any_depth(tmp_path):
    enum = TESTDATA / "field" / "enum.parquet"
    assert pr.read_table(enum)["color"].to_pylist() == [
        row[0] for row in duckdb.sql(f"SELECT color FROM '{enum}'").fetchall()
    ]

    # Only parquet-mr writes ENUM. In a footer it differs from JSON by the numbers of the old and the new annotation.
    texts = pa.array(["RED"], pa.json_())
    table = pa.table({"s": pa.StructArray.from_arrays([pa.ListArray.from_arrays([0, 1], texts)], ["colors"])})
    pq.write_table(table, tmp_path / "json", store_schema=False)
    (tmp_path / "enum").write_bytes((tmp_path / "json").read_bytes().replace(b"\x25\x26\x4c\xcc", b"\x25\x08\x4c\x4c"))
    assert pq.read_metadata(tmp_path / "enum").schema.column(0).logical_type.type == "ENUM"
    assert pr.read_table(tmp_path / "enum").to_pylist() == [{"s": {"colors": ["RED"]}}]


def test_json_uuid_and_unknown_hold_what_duckdb_reads(tmp_path):
    columns = {"j": pa.array(['{"a": 1}'], pa.json_()), "u": pa.array([bytes(range(16))], pa.uuid()), "n": pa.nulls(1)}
    pq.write_table(pa.table(columns), tmp_path / "f", store_schema=False)
    [row] = pr.read_table(tmp_path / "f").to_pylist()
    assert [(row["j"], uuid.UUID(bytes=row["u"]), row["n"])] == duckdb.read_parquet(str(tmp_path / "f")).fetchall()


def test_each_engine_reads_the_columns_that_fit_together(tmp_path):
    pq.write_table(pa.table({"id": [1], "v": [1]}), tmp_path / "a")
    pq.write_table(pa.table({"id": [2], "v": ["x"]}), tmp_path / "b")
    connection = duckdb.connect()
    pr.register_duckdb(connection, "t", tmp_path)
    assert connection.sql("SELECT sum(id) FROM t").fetchall() == [(3,)]
    assert pr.scan_polars(tmp_path).select("id").sum().collect().item() == 3
    assert pr.read_dask(tmp_path)["id"].sum().compute(scheduler="synchronous") == 3
    assert pr.read_table(tmp_path, columns=["id"], filters=pc.field("id") > 1).to_pydict() == {"id": [2]}
    for read in pr.read_schema, pr.read_table, pr.scan, lambda path: pr.scan_polars(path).collect():
        with pytest.raises(Exception, match='column "v": has the type'):
            read(tmp_path)
    with pytest.raises(duckdb.Error, match='column "v": has the type'):
        connection.sql("FROM t").fetchall()


@pytest.mark.parametrize("unit", ["us", "ns"])
def test_pandas_gets_its_zone_back_without_a_cast_to_nanoseconds(tmp_path, unit):
    at = pd.Series([datetime(3000 if unit == "us" else 2000, 1, 1)], dtype=f"datetime64[{unit}]")
    frame = pd.DataFrame({"at": at.dt.tz_localize("Asia/Tokyo")})
    frame.set_index(frame["at"].rename("index")).to_parquet(tmp_path / "f", flavor="spark")
    read = pr.read_pandas(tmp_path / "f")
    for found in read["at"].iloc[0], read.index[0]:
        assert (found, str(found.tz)) == (frame["at"][0], "Asia/Tokyo")


def test_the_keywords_of_pyarrow_and_pandas():
    tuning = {"use_threads": False, "memory_map": True, "pre_buffer": False, "engine": "pyarrow"}
    table = pr.read_table(SPARK_2_4, coerce_int96_timestamp_unit="ms", time_zone=ZONE, **tuning)
    assert table == pr.read_table(SPARK_2_4, int96_unit="millis", time_zone=ZONE) and table["at"].type.unit == "ms"
    for keyword in "int96_timestamp_unit", "use_deprecated_int96_timestamps", "read_dictionary":
        with pytest.raises(TypeError, match=f"{keyword}=$"):
            pr.read_table(SPARK_2_4, **{keyword: True})


def test_a_panic_that_becomes_an_error_prints_nothing(tmp_path, monkeypatch):
    monkeypatch.delenv("RUST_BACKTRACE", raising=False)
    pq.write_table(pa.table({"a\0b": [1]}), tmp_path / "f")
    script = "import parquet_rebase as pr, sys\ntry: pr.read_table(sys.argv[1])\nexcept pr.DataError: print('caught')"
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "f"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("caught\n", "")
