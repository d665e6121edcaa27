"""Each engine gets Spark's answers, and its work is pushed down."""

import subprocess
import sys
from datetime import date, datetime

import duckdb
import pandas as pd
import parquet_rebase as pr
import polars as pl
import pyarrow as pa
import pytest
from samples import (
    CATALOGUE,
    SPARK_2_4,
    TESTDATA,
    YEAR_1,
    ZONE,
    assert_has_sparks_answers,
    damage_row_group,
    first_days,
    legacy_folder,
    write_as_spark_2_4,
)


def in_duckdb(source, **options):
    connection = duckdb.connect()
    pr.register_duckdb(connection, "t", source, **options)
    return connection


ENGINES = {
    "pyarrow": pr.read_table,
    "capsule": pr.scan,
    "pandas": lambda source, **options: pr.read_pandas(source, dtype_backend="pyarrow", **options),
    "polars": lambda source, **options: pr.scan_polars(source, **options).collect(),
    "duckdb": lambda source, **options: in_duckdb(source, **options).sql("FROM t").to_arrow_table(),
    "dask": lambda source, **options: pr.read_dask(source, **options).compute(scheduler="synchronous"),
}


@pytest.mark.parametrize("name", CATALOGUE)
@pytest.mark.parametrize("engine", ENGINES)
def test_each_engine_gets_sparks_answers(engine, name):
    assert_has_sparks_answers(ENGINES[engine](TESTDATA / name, time_zone=CATALOGUE[name]["zone"]), name)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_missing_zone_is_an_error_in_each_engine(engine):
    with pytest.raises(Exception, match='spark-2.4.8-int96.parquet: column "at".* time_zone='):
        pa.table(ENGINES[engine](SPARK_2_4))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_column_name_with_a_zero_byte_is_an_error_and_no_crash(engine, tmp_path):
    write_as_spark_2_4(pa.table({"a\0b": [1]}), tmp_path / "odd")
    with pytest.raises(pr.DataError, match="name"):
        ENGINES[engine](tmp_path / "odd")


def test_pandas_gets_the_labels_that_were_entered():
    frame = pr.read_pandas(TESTDATA / "field" / "customers.parquet", time_zone=ZONE, wall_clock=True)
    days = frame.loc[:, frame.dtypes == "object"].stack().dropna()
    assert {YEAR_1, date(9999, 12, 31)} <= set(days)
    times = frame.select_dtypes("datetime").stack().dropna()
    assert times.min() == datetime(1, 1, 1)
    assert times.max().replace(microsecond=0) == datetime(9999, 12, 31, 23, 59, 59)


def test_a_time_that_pandas_cannot_print_names_the_way_out():
    with pytest.warns(pr.RebaseWarning, match="'ts_to'.* wall_clock=True"):
        pr.read_pandas(TESTDATA / "field" / "customers.parquet", time_zone=ZONE)


def test_wall_clocks_of_a_file_from_pandas_do_not_get_their_zone_back(tmp_path):
    noon = pd.Timestamp("2020-01-01 12:00")
    for name in ["a", "b"]:
        pd.DataFrame({"at": [noon.tz_localize(ZONE)]}).to_parquet(tmp_path / name)
    options = {"time_zone": ZONE, "wall_clock": True}
    assert pr.read_pandas([tmp_path / "a", tmp_path / "b"], **options)["at"].tolist() == [noon, noon]
    pr.convert(tmp_path / "a", tmp_path / "converted", to="corrected", **options)
    assert pd.read_parquet(tmp_path / "converted")["at"].tolist() == [noon]


def test_a_date_that_python_lacks_names_the_way_out(tmp_path):
    pr.write_table(first_days([1]), tmp_path / "year-0")
    with pytest.raises(pr.DataError, match="date_as_object=False"):
        pr.read_pandas(tmp_path / "year-0")
    assert str(pr.read_pandas(tmp_path / "year-0", date_as_object=False)["day"].to_numpy()[0]).startswith("0000-12-30")


@pytest.fixture
def half_damaged(tmp_path):
    """The ids 0 to 99 have 0001-01-01. The next row group has 1970-01-01, and cannot be read."""
    modern = pa.table({"id": range(100, 200), "day": [date(1970, 1, 1)] * 100})
    write_as_spark_2_4(pa.concat_tables([first_days(range(100)), modern]), tmp_path / "file")
    damage_row_group(tmp_path / "file", 1)
    return tmp_path / "file"


@pytest.mark.parametrize(
    "predicate",
    [
        pl.col("day") == YEAR_1,
        pl.lit(100) > pl.col("id"),
        pl.col("day").is_in([YEAR_1, date(5, 5, 5)]) & (pl.col("id") % 1 == 0),
        pl.col("day").is_between(YEAR_1, date(1, 1, 2), closed="left") | pl.col("id").is_null(),
        ~(pl.col("id") >= 100),
    ],
    ids=str,
)
def test_polars_skips_what_its_filter_rules_out(half_damaged, predicate):
    frame = pr.scan_polars(half_damaged)
    assert frame.filter(predicate).select("id").collect()["id"].to_list() == list(range(100))
    with pytest.raises(Exception, match="file"):
        frame.collect()


@pytest.mark.parametrize(
    "condition", ["day = '0001-01-01'", "day IN ('0001-01-01', '0005-05-05')", "id < 100 AND id % 1 = 0"]
)
def test_duckdb_skips_what_its_filter_rules_out(half_damaged, condition):
    connection = in_duckdb(half_damaged)
    assert connection.sql(f"SELECT sum(id) FROM t WHERE {condition}").fetchall() == [(4950,)]
    with pytest.raises(duckdb.Error, match="file"):
        connection.sql("FROM t").fetchall()


def test_engines_read_only_the_columns_that_they_use():
    # The timestamps would need a zone.
    assert pr.scan_polars(SPARK_2_4).select(pl.col("day").min()).collect().item() == YEAR_1
    assert in_duckdb(SPARK_2_4).sql("SELECT min(day) FROM t").fetchall() == [(YEAR_1,)]
    assert pr.read_dask(SPARK_2_4)["day"].compute(scheduler="synchronous").min() == YEAR_1


def test_duckdb_counts_without_reading_a_column(half_damaged):
    assert in_duckdb(half_damaged).sql("SELECT count(*) FROM t").fetchall() == [(200,)]


def test_engines_count_rows(tmp_path):
    folder = legacy_folder(tmp_path, files=4)
    assert pr.scan_polars(folder).select(pl.len()).collect().item() == 40
    assert in_duckdb(folder).sql("SELECT count(*) FROM t").fetchall() == [(40,)]
    assert len(pr.read_dask(folder)) == 40
    assert pr.read_table(folder, columns=[]).num_rows == 40


def test_polars_applies_a_limit_on_the_right_side_of_a_filter(tmp_path):
    write_as_spark_2_4(first_days(range(300)), tmp_path / "file")
    frame = pr.scan_polars(tmp_path / "file")
    late = pl.col("id") >= 150
    assert frame.head(152).filter(late).collect()["id"].to_list() == [150, 151]
    assert frame.filter(late).head(3).collect()["id"].to_list() == [150, 151, 152]
    assert frame.filter(late & (pl.col("id") < 0)).collect().schema == frame.collect_schema()


def test_a_table_can_be_scanned_again_and_twice_at_once(tmp_path):
    folder = legacy_folder(tmp_path, files=3)
    connection = in_duckdb(folder)
    connection.register("stream", pr.scan(folder))
    for name in ["t", "t", "stream", "stream"]:
        joined = f"SELECT count(*) FROM {name} a JOIN {name} b USING (id) WHERE a.part = 1 AND b.day = '0001-01-01'"
        assert connection.sql(joined).fetchall() == [(10,)]


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)


def test_no_engine_is_imported_before_it_is_used():
    done = run_python(f"""
import sys, parquet_rebase as pr
pr.inspect({str(SPARK_2_4)!r})
pr.scan({str(SPARK_2_4)!r})
assert not {{"pyarrow", "pandas", "polars", "duckdb", "dask", "numpy"}} & set(sys.modules)
sys.modules["pyarrow"] = None
import polars
print(pr.scan_polars({str(SPARK_2_4)!r}).filter(polars.col("id") == 1).select("day").collect().item())
pr.read_table({str(SPARK_2_4)!r})
""")
    assert done.stdout == "0001-01-01\n"
    assert "needs pyarrow; install" in done.stderr


def test_python_ends_cleanly_while_scans_are_under_way(tmp_path):
    folder = str(legacy_folder(tmp_path, files=50, rows=1000))
    done = run_python(f"""
import duckdb, pyarrow, parquet_rebase as pr
connection = duckdb.connect()
pr.register_duckdb(connection, "t", {folder!r})
reader = pyarrow.RecordBatchReader.from_stream(pr.scan({folder!r}))
reader.read_next_batch()
pr.scan_polars({folder!r}).head(1).collect()
print(connection.sql("SELECT day FROM t WHERE id >= 0 LIMIT 1").fetchall()[0][0])
""")
    assert (done.returncode, done.stdout) == (0, "0001-01-01\n"), done.stderr
