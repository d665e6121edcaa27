"""Every kind of output opens in each old reader that opened its input, and a filter finds the same rows."""

import json
import shutil
import subprocess
from datetime import date, timedelta
from pathlib import Path

import ours
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import convert_to_deltalake
from session import NEWEST, OLD, Spark

HERE = Path(__file__).parent
ZONE = "America/Los_Angeles"
IN_ZONE = ["--time-zone", ZONE]
ROWS = 100_000
# One row in a thousand has the sentinel, so that a repair has to encode the dates and the timestamps anew.
DAY = "if(id < 100, DATE '0001-01-01', date_add(DATE '1983-01-01', int(id / 10)))"
SOURCE = f"""SELECT id, {DAY} day, timestamp({DAY}) at, concat('row ', id % 5000) text, id / 8 ratio,
    cast(id as decimal(20, 2)) amount FROM range({ROWS})"""
COLUMNS = "id bigint, day date, at timestamp, text string, ratio double, amount decimal(20, 2)"
FILTER = "day >= DATE '2000-01-01' AND id <= 70000"
EXPECTED = [
    [number, str(day), f"row {number % 5000}"]
    for number in range(70_001)
    if (day := date(1983, 1, 1) + timedelta(days=number // 10)) >= date(2000, 1, 1)
]


def only_file(folder):
    (file,) = folder.glob("*.parquet")
    return file


@pytest.fixture(scope="module")
def old_spark():
    with Spark(OLD, ZONE) as spark:
        yield spark


@pytest.fixture(scope="module")
def tables(old_spark, tmp_path_factory):
    """The directories of one table that Spark 2.4 wrote, and of each kind of output from it."""
    top = tmp_path_factory.mktemp("tables")
    source = top / "input"
    old_spark.write(SOURCE, source, options={"parquet.page.size": "65536"})
    for name in ("repaired", "delta-input", "delta-repaired"):
        (top / name).mkdir()
        shutil.copy(only_file(source), top / name)
    for name in ("delta-input", "delta-repaired"):
        convert_to_deltalake(top / name)
    for name in ("repaired", "delta-repaired"):
        ours.command("convert", top / name, "--in-place", "--no-backup", "--to", "corrected", *IN_ZONE)

    conversions = {
        "micros": ["--to", "corrected"],
        "int96": ["--to", "corrected", "--timestamp-type", "int96"],
        "recompressed": ["--to", "corrected", "--timestamp-type", "int96", "--compression", "gzip"],
        "legacy": ["--to", "legacy"],
    }
    for name, flags in conversions.items():
        ours.command("convert", source, top / name, *flags, *IN_ZONE)

    for name in ("from-avro", "from-pyarrow", "written"):
        (top / name).mkdir()
    as_legacy = ["--to", "legacy", "--timestamp-type", "int96", *IN_ZONE]
    ours.command("convert", only_file(source), top / "rows.avro", "--to", "corrected", *IN_ZONE)
    ours.command("convert", top / "rows.avro", top / "from-avro/a.parquet", *as_legacy)
    rows = ours.cat(source, *IN_ZONE).replace_schema_metadata()
    pq.write_table(rows, top / "rows.parquet")
    ours.command("convert", top / "rows.parquet", top / "from-pyarrow/a.parquet", *as_legacy)
    ours.write_for_spark_2_4(rows, top / "written/a.parquet", ZONE, "int96")
    return top


OUTPUTS = ["repaired", "micros", "int96", "recompressed", "legacy", "from-avro", "from-pyarrow", "written"]


def check(read, source, outputs):
    assert len(EXPECTED) > 5000
    assert read(source) == EXPECTED, "the reader must read the input"
    assert {name: found for name in outputs if (found := read(name)) != EXPECTED} == {}


READERS = [("2024", "duckdb")]
READERS += [(year, name) for year in ("2024", "2025") for name in ("polars", "datafusion", "pyarrow", "deltalake")]


@pytest.mark.parametrize(("year", "reader"), READERS)
def test_an_old_library(year, reader, tables):
    source, *outputs = ["delta-input", "delta-repaired"] if reader == "deltalake" else ["input", *OUTPUTS]
    python = subprocess.check_output([HERE / "install.sh", year], text=True).strip()
    results = json.loads(subprocess.check_output([python, HERE / "read.py", reader, source, *outputs], cwd=tables))
    check(results.get, source, outputs)


def test_the_vectorized_reader_of_spark_2_4(old_spark, tables):
    def read(name):
        rows = old_spark.read(tables / name, f"SELECT id, string(day), text, string(at) FROM t WHERE {FILTER}")
        return sorted(row[:3] for row in rows)

    check(read, "input", OUTPUTS)


@pytest.mark.parametrize("version", [OLD, NEWEST], ids=["hive-1.2.1", "hive-2.3.10"])
def test_hive(version, tables):
    with Spark(version, ZONE, with_hive=True) as hive:

        def read(name):
            table = name.replace("-", "_") + "_table"
            hive.sql(f"CREATE EXTERNAL TABLE {table} ({COLUMNS}) STORED AS PARQUET LOCATION '{tables / name}'")
            rows = hive.sql(f"SELECT id, string(day), text, string(at), ratio FROM {table} WHERE {FILTER}")
            return sorted(row[:3] for row in rows)

        # Hive before 3 has no timestamps in 64 bits, which a conversion warns of.
        check(read, "input", [name for name in OUTPUTS if name != "micros"])


def test_copied_chunks_get_an_offset_index(tables):
    def has_offset_index(name):
        group = pq.read_metadata(only_file(tables / name)).row_group(0)
        return {group.column(leaf).has_offset_index for leaf in range(group.num_columns)}

    assert (has_offset_index("input"), has_offset_index("repaired")) == ({False}, {True})


def test_a_dictionary_of_dates_that_overflowed_is_not_copied_for_spark_2_4(old_spark, tmp_path):
    days = pa.array([None if number % 7 == 0 else number for number in range(100_000)], pa.date32())
    pq.write_table(pa.table({"day": days}), tmp_path / "in", dictionary_pagesize_limit=65_536, write_batch_size=1000)
    ours.command("convert", tmp_path / "in", tmp_path / "out", "--to", "legacy", *IN_ZONE)

    query = "SELECT count(day), string(max(day)) FROM t"
    with pytest.raises(Exception, match="SchemaColumnConvertNotSupported|cannot be converted"):
        old_spark.read(tmp_path / "in", query)
    assert old_spark.read(tmp_path / "out", query) == [[85_714, str(date(1970, 1, 1) + timedelta(days=99_999))]]
