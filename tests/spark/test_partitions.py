"""Partition directories: that we type them as Spark does, and that Spark reads the ones we write."""

import shutil

import pyarrow as pa
from ours import ROOT, cat
from session import NEWEST, Spark

ZONE = "America/Los_Angeles"
SPARKS_TYPES = {"int32": "int", "int64": "bigint", "date32[day]": "date", "timestamp[us, tz=UTC]": "timestamp"}
COLUMNS = [
    ("007", "+5"),
    ("1", "3000000000"),
    ("1", "1.5"),
    ("3000000000", "1.5"),
    ("1", "99999999999999999999"),
    ("3000000000", "9999999999999999999"),
    ("1.5", "99999999999999999999"),
    ("1e5", "2d"),
    ("NaN", "-Infinity"),
    ("nan", "inf"),
    ("0001-01-01", "__HIVE_DEFAULT_PARTITION__"),
    ("2020-1-1", "2020-01-02"),
    ("2020-02-30", "2020-01-02"),
    ("2020-01-01", "2020-07-01 12%3A30%3A00"),
    ("2020-01-01 00%3A00%3A00.5", "0001-01-01 00%3A00%3A00"),
    ("2020-01-01 00%3A00%3A00.123", "2020-01-01 00%3A00%3A00"),
    ("2020-01-01T00%3A00%3A00", "2020-01-01T00%3A00%3A01"),
    ("2020-01-01", "1"),
    ("true", "false"),
]


def test_we_infer_sparks_types_and_values(tmp_path):
    for row in range(2):
        folder = tmp_path.joinpath(*(f"c{number}={values[row]}" for number, values in enumerate(COLUMNS)))
        folder.mkdir(parents=True)
        shutil.copy(ROOT / "testdata" / "spark-4.3.0-corrected-micros.parquet", folder)
    ours = cat(tmp_path, "--spark-partition-types", "--time-zone", ZONE, "--where", "id = 0")
    with Spark(NEWEST, ZONE) as spark:
        for number, values in enumerate(COLUMNS):
            column = ours[f"c{number}"]
            our_type = SPARKS_TYPES.get(str(column.type), str(column.type).replace("128", "").replace(" ", ""))
            [[sparks_type]] = spark.read(tmp_path, f"SELECT DISTINCT typeof(c{number}) FROM t")
            assert our_type == sparks_type, values
            if sparks_type == "timestamp":
                sparks = spark.read(tmp_path, f"SELECT DISTINCT unix_micros(c{number}) FROM t ORDER BY 1")
                assert sorted(column.cast(pa.int64()).to_pylist()) == [micros for [micros] in sparks], values
