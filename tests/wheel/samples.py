"""Files from real Sparks with Spark's answers, and a larger table that is marked as Spark 2.4's."""

import json
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
from files import HYBRID_YEAR_1
from ours import ROOT

TESTDATA = ROOT / "testdata"
CATALOGUE = json.loads((TESTDATA / "catalogue.json").read_text())
ZONE = "America/Los_Angeles"
SPARK_2_4 = TESTDATA / "spark-2.4.8-int96.parquet"
YEAR_1 = date(1, 1, 1)


def assert_has_sparks_answers(table, name):
    table = pa.table(table).select(["id", "day", "at"]).sort_by("id")
    assert table["day"].cast(pa.int32()).to_pylist() == CATALOGUE[name]["days"]
    assert table["at"].cast(pa.timestamp("us", "UTC")).cast(pa.int64()).to_pylist() == CATALOGUE[name]["micros"]


def write_as_spark_2_4(table, where, **settings):
    """Stores the numbers as they are, so they have to be in the hybrid calendar."""
    keys = {"org.apache.spark.version": "2.4.8"}
    if hasattr(pq.ParquetWriter, "add_key_value_metadata"):
        with pq.ParquetWriter(where, table.schema, store_schema=False, **settings) as writer:
            writer.write_table(table, row_group_size=100)
            writer.add_key_value_metadata(keys)
        return
    # pyarrow 16 writes keys only together with its schema, which Spark does not write.
    pq.write_table(table.replace_schema_metadata(keys), where, row_group_size=100, **settings)
    where.write_bytes(where.read_bytes().replace(b"ARROW:schema", b"unused:entry"))


def first_days(ids):
    """A row for each id, whose day is 0001-01-01 as Spark 2.4 stores it."""
    return pa.table({"id": list(ids), "day": pa.array([HYBRID_YEAR_1] * len(ids), pa.int32()).view(pa.date32())})


def legacy_folder(folder, files, rows=10):
    for number in range(files):
        path = folder / f"part={number % 3}" / f"{number:05}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_as_spark_2_4(first_days(range(number * rows, (number + 1) * rows)), path)
    (folder / "_SUCCESS").touch()
    return folder


def damage_row_group(path, number):
    """Overwrites its pages, so that only a read that skips it can succeed."""
    group = pq.read_metadata(path).row_group(number)
    with open(path, "r+b") as file:
        for chunk in map(group.column, range(group.num_columns)):
            file.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
            file.write(b"\xff" * chunk.total_compressed_size)
