"""Runs beside the old readers. Prints, for each table, the id, the day and the text of the rows that pass a filter.

Usage: read.py READER FOLDER...
"""

import json
import os
import sys
from datetime import date

FIRST_DAY, LAST_ID = date(2000, 1, 1), 70_000
# The days are sorted, so that a reader with a page index skips pages.
QUERY = f"SELECT * FROM t WHERE day >= DATE '{FIRST_DAY}' AND id <= {LAST_ID}"


def by_polars(folder):
    import polars as pl

    rows = pl.scan_parquet(f"{folder}/*.parquet").filter(pl.col("day") >= FIRST_DAY, pl.col("id") <= LAST_ID)
    return rows.collect().select("id", "day", "text").rows()


def rows_of(table):
    return zip(*(table[name].to_pylist() for name in ("id", "day", "text")), strict=True)


def by_datafusion(folder):
    import datafusion

    session = datafusion.SessionContext()
    session.register_parquet("t", folder)
    return rows_of(session.sql(QUERY).to_arrow_table())


def by_pyarrow(folder):
    import pyarrow.parquet as pq

    return rows_of(pq.read_table(folder, filters=[("day", ">=", FIRST_DAY), ("id", "<=", LAST_ID)]))


def by_duckdb(folder):
    import duckdb

    duckdb.read_parquet(f"{folder}/*.parquet").create_view("t")
    return rows_of(duckdb.sql(QUERY).arrow())


def by_deltalake(folder):
    import deltalake
    import pyarrow as pa

    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(folder)).execute(QUERY)
    return rows_of(pa.table(query.read_all()))


def main():
    read = globals()[f"by_{sys.argv[1]}"]
    results = {}
    for folder in sys.argv[2:]:
        try:
            results[folder] = sorted([number, str(day), text] for number, day, text in read(folder))
        # A panic in a reader is no Exception.
        except BaseException as error:
            results[folder] = repr(error)
    print(json.dumps(results), flush=True)
    # Some of these releases abort while their threads wind down.
    os._exit(0)


main()
