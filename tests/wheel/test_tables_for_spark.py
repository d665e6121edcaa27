"""A live Spark 2.4 reads the tables that we write, and gives the same rows the same directories."""

from datetime import date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import parquet_rebase as pr
import pyarrow as pa
import pytest
from samples import YEAR_1, ZONE
from session import Spark

FOR_SPARK = {"for_spark_2_4": True, "output_time_zone": ZONE}
NOON = datetime(2020, 7, 1, 12, 0, 0, 500_000, ZoneInfo(ZONE))
# Each column's values, and the same in Spark's SQL.
PARTITIONS = {
    "day": ([YEAR_1, date(2020, 1, 1)], ["DATE '0001-01-01'", "DATE '2020-01-01'"]),
    "text": (["a/b=c:%é ?", None], ["'a/b=c:%é ?'", "NULL"]),
    "at": (
        [NOON, NOON.replace(month=1, microsecond=0)],
        ["TIMESTAMP '2020-07-01 12:00:00.5'", "TIMESTAMP '2020-01-01 12:00:00'"],
    ),
    "ratio": ([1.0, 1.5e10], ["1.0D", "1.5E10D"]),
    "price": ([Decimal("1.50"), Decimal("-2.00")], ["1.50BD", "-2.00BD"]),
    "flag": ([True, False], ["true", "false"]),
}


@pytest.fixture(scope="module")
def spark():
    with Spark("2.4.8", ZONE) as spark:
        yield spark


def folders_of(table):
    return {file.parent.relative_to(table) for file in table.rglob("part-*")}


def test_the_folders_are_sparks(spark, tmp_path):
    rows = pa.table({"id": [0, 1], **{name: values for name, (values, _) in PARTITIONS.items()}})
    pr.write_table(rows, tmp_path / "ours", partition_cols=PARTITIONS, **FOR_SPARK)
    columns = ", ".join(f"if(id = 0, {first}, {second}) `{name}`" for name, (_, [first, second]) in PARTITIONS.items())
    spark.write(f"SELECT id, {columns} FROM range(2)", tmp_path / "sparks", partition_by=tuple(PARTITIONS))
    assert folders_of(tmp_path / "ours") == folders_of(tmp_path / "sparks")


@pytest.mark.parametrize("writer", ["write_table", "write_dask"])
def test_spark_finds_the_first_day_in_a_folder_and_in_a_file(spark, tmp_path, writer):
    days = [YEAR_1, date(2020, 1, 1), None]
    rows = pa.table({"id": [0, 1, 2], "since": days, "day": days})
    if writer == "write_table":
        pr.write_table(rows, tmp_path / "t", partition_cols=["day"], **FOR_SPARK)
    else:
        pr.write_table(rows, tmp_path / "rows")
        frame = pr.read_dask(tmp_path / "rows").repartition(npartitions=2)
        pr.write_dask(frame, tmp_path / "t", partition_cols=["day"], **FOR_SPARK)
    query = "SELECT id, string(day) FROM t WHERE day = DATE '0001-01-01' AND since = day"
    assert spark.read(tmp_path / "t", query) == [[0, "0001-01-01"]]
    assert spark.read(tmp_path / "t", "SELECT id FROM t WHERE day IS NULL") == [[2]]
