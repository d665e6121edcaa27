"""Hive's own writers and readers, as pyspark carries them: Hive 1.2.1 in Spark 2.4.8, and Hive 2.3.10 in Spark 4."""

import itertools
import shutil

import labels
import ours
import pyarrow as pa
import pytest
from conftest import ZONES
from session import AVRO, NEWEST, OLD, Spark

ZONE = ZONES[0]
NOON = "2020-01-15 12:00:00"
TIMES = ["0001-01-01 00:00:00", "1001-01-01 01:02:03", "1850-07-01 12:00:00", NOON, "9999-12-31 23:59:59"]
ROWS = [[time[:10], time] for time in TIMES]
COLUMNS = "d date, ts timestamp"
# Hive 2 names no calendar.
AS_LEGACY = ["--datetime-rebase-mode", "legacy", "--int96-rebase-mode", "legacy", "--time-zone", ZONE]
TABLE_NUMBERS = itertools.count()


@pytest.fixture(scope="module", params=[OLD, NEWEST], ids=["hive-1.2.1", "hive-2.3.10"])
def hive(request):
    with Spark(request.param, ZONE, with_hive=True) as spark:
        yield spark


def table_in(hive, folder, columns, storage):
    name = f"t{next(TABLE_NUMBERS)}"
    hive.sql(f"CREATE EXTERNAL TABLE {name} ({columns}) STORED AS {storage} LOCATION '{folder}'")
    return name


def written_by(hive, folder, storage):
    rows = ", ".join(f"(DATE '{day}', TIMESTAMP '{time}')" for day, time in ROWS)
    hive.sql(f"INSERT INTO {table_in(hive, folder, COLUMNS, storage)} SELECT * FROM VALUES {rows}")
    return folder


def read_by(hive, folder, storage, columns=COLUMNS):
    texts = ", ".join(f"string({column.split()[0]})" for column in columns.split(", "))
    return sorted(hive.sql(f"SELECT {texts} FROM {table_in(hive, folder, columns, storage)}"))


def as_arrow():
    days = pa.array([labels.days(time) for time in TIMES], pa.date32())
    instants = pa.array([labels.micros(time, ZONE) for time in TIMES], pa.timestamp("us", "UTC"))
    return pa.table({"d": days, "ts": instants})


@pytest.mark.parametrize("storage", ["PARQUET", "AVRO"])
def test_we_read_what_hive_writes(hive, storage, tmp_path):
    found = ours.cat(written_by(hive, tmp_path / "in", storage), *AS_LEGACY)
    assert found.cast(as_arrow().schema).sort_by("d").equals(as_arrow())


@pytest.mark.parametrize("storage", ["PARQUET", "AVRO"])
def test_hive_reads_its_own_rows_after_a_round_trip(hive, storage, tmp_path):
    keep_type = ["--timestamp-type", "int96"] if storage == "PARQUET" else []
    written = written_by(hive, tmp_path / "in", storage)
    ours.command("convert", written, tmp_path / "corrected", "--to", "corrected", *keep_type, *AS_LEGACY)
    ours.command("convert", tmp_path / "corrected", tmp_path / "legacy", "--to", "legacy", "--time-zone", ZONE)

    assert read_by(hive, tmp_path / "legacy", storage) == ROWS
    # Hive 2 knows only the hybrid calendar, so of a corrected file it reads just the modern values right.
    assert read_by(hive, tmp_path / "corrected", storage)[-2:] == ROWS[-2:]


def test_hive_reads_the_int96_of_our_writer(hive, tmp_path):
    ours.write_for_spark_2_4(as_arrow(), tmp_path / "part", ZONE, "int96")
    assert read_by(hive, tmp_path, "PARQUET") == ROWS


@pytest.mark.parametrize("name", ["spark-2.4-noon", "impala"])
@pytest.mark.parametrize("calendar", ["corrected", "legacy"])
def test_hive_sees_the_wall_clock_that_it_saw_before(hive, name, calendar, tmp_path):
    (tmp_path / "in").mkdir()
    shutil.copy(ours.ROOT / f"testdata/field/{name}.parquet", tmp_path / "in")
    flags = ["--to", calendar, "--timestamp-type", "int96", "--time-zone", ZONE]
    ours.command("convert", tmp_path / "in", tmp_path / "out", *flags)

    before = read_by(hive, tmp_path / "in", "PARQUET", "t timestamp")
    # The last value is modern. An ancient one is meant to change.
    assert before[-1][0].startswith("20")
    assert read_by(hive, tmp_path / "out", "PARQUET", "t timestamp")[-1] == before[-1]


@pytest.mark.parametrize("way", [["--output-time-zone", "UTC"], ["--int96-timestamp-conversion", "--time-zone", ZONE]])
def test_hive_sees_impalas_ancient_wall_clocks_as_impala_meant_them(hive, way, tmp_path):
    ours.command("convert", ours.ROOT / "testdata/field/impala.parquet", tmp_path / "part", "--to", "legacy", *way)
    assert read_by(hive, tmp_path, "PARQUET", "t timestamp") == [["1400-01-01 00:00:00"], ["2001-01-01 01:01:01"]]


# Each type with a literal. The date makes the file one to repair, and its ancient value is meant to change for Hive.
EVERY_TYPE = {
    "boolean": "true",
    "tinyint": "-1",
    "smallint": "-2",
    "int": "-3",
    "bigint": "-4",
    "float": "0.5",
    "double": "'NaN'",
    "decimal(5,2)": "1.25",
    "decimal(38,2)": "3.25",
    "string": "'text'",
    "binary": "'bytes'",
    "date": f"'{NOON[:10]}'",
    "timestamp": f"'{NOON}'",
    "array<double>": "array(1.5)",
    "map<string,float>": "map('a', 2.5)",
    "struct<x:double>": "named_struct('x', 3.5)",
}


@pytest.mark.parametrize("encoding", [[], ["--compression", "gzip"]], ids=["copied", "encoded"])
def test_hive_and_spark_read_every_type_as_before_a_repair(hive, encoding, tmp_path):
    folder = tmp_path / "t"
    columns = ", ".join(f"c{number} {kind}" for number, kind in enumerate(EVERY_TYPE))
    values = ", ".join(f"CAST({literal} AS {kind})" for kind, literal in EVERY_TYPE.items())
    table = table_in(hive, folder, f"{columns}, old date", "PARQUET")
    hive.sql(f"INSERT INTO {table} SELECT {values}, DATE '0001-01-01'")
    texts = ", ".join(f"string(c{number})" for number in range(len(EVERY_TYPE)))

    def by_both(folder):
        return read_by(hive, folder, "PARQUET", columns), hive.read(folder, f"SELECT {texts} FROM t", mode="legacy")

    before = by_both(folder)
    flags = ["--unknown-calendar", "legacy", "--time-zone", ZONE, *encoding]
    ours.command("convert", folder, tmp_path / "legacy", "--to", "legacy", *flags)
    repair = ours.command("convert", folder, "--in-place", "--no-backup", "--to", "corrected", *flags)
    assert b"converted 1 file" in repair.stderr
    assert by_both(folder) == by_both(tmp_path / "legacy") == before


def test_spark_finds_nan_among_the_floats_of_our_writer(hive, tmp_path):
    floats = pa.table({"x": [1.0, float("nan")], "y": pa.array([1.5, 2.5], pa.float32())})
    ours.write_for_spark_2_4(floats, tmp_path / "part", ZONE)
    assert read_by(hive, tmp_path, "PARQUET", "x double, y float") == [["1.0", "1.5"], ["NaN", "2.5"]]
    assert hive.read(tmp_path, "SELECT string(y) FROM t WHERE x > 5") == [["2.5"]]


def test_hive_reads_avro_in_millis(hive, tmp_path):
    ours.write_for_spark_2_4(as_arrow(), tmp_path / "in", ZONE)
    (tmp_path / "t").mkdir()
    flags = ["--to", "legacy", "--time-zone", ZONE, "--timestamp-type", "millis"]
    ours.command("convert", tmp_path / "in", tmp_path / "t" / "part.avro", *flags)
    assert read_by(hive, tmp_path / "t", "AVRO") == ROWS


def test_the_statement_in_the_refusal_gives_spark_4_its_own_avro_reader(hive, tmp_path):
    folder = written_by(hive, tmp_path / "t", "AVRO")
    repair = ["convert", folder, "--in-place", "--no-backup", "--to", "corrected", *AS_LEGACY]
    assert b"CREATE TABLE new_name USING avro LOCATION" in ours.command(*repair, status=1).stderr
    ours.command(*repair, "--ignore-table-definitions")
    assert read_by(hive, folder, "AVRO") != ROWS
    if hive.version == NEWEST:
        # pyspark's jars have the reader, but only the package spark-avro gives it its short name.
        hive.sql(f"CREATE TABLE by_spark USING {AVRO} LOCATION '{folder}'")
        assert sorted(hive.sql("SELECT string(d), string(ts) FROM by_spark")) == ROWS
