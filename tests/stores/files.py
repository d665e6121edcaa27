"""Files to put into a store, and what they hold."""

import datetime

import numpy as np
import ours
import pyarrow as pa
import pyarrow.parquet as pq

# Spark 2.4.8 wrote it in this zone.
CUSTOMERS = (ours.ROOT / "testdata" / "field" / "customers.parquet").read_bytes()
TO_CORRECTED = ["--to", "corrected", "--time-zone", "America/Los_Angeles"]
YEAR_1 = datetime.date(1, 1, 1)
# How Spark 2.4 stores that day.
HYBRID_YEAR_1 = -719_164


def legacy_file(rows):
    """A file that is marked as Spark 2.4's. It takes 8 bytes a row, and every day in it is 0001-01-01."""
    noise = np.random.default_rng(1).integers(-(2**63), 2**63 - 1, rows)
    table = pa.table({"noise": noise, "day": pa.array(np.full(rows, HYBRID_YEAR_1, np.int32)).view(pa.date32())})
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, table.schema, store_schema=False, use_dictionary=["day"]) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"org.apache.spark.version": "2.4.8"})
    return sink.getvalue().to_pybytes()


def by_pyarrow(file):
    return pq.read_table(pa.BufferReader(file))


def assert_is_corrected(file, original):
    table = by_pyarrow(file)
    assert table["noise"].equals(by_pyarrow(original)["noise"])
    assert table["day"].unique().to_pylist() == [YEAR_1]
