"""Prints our speed on a whole table beside Polars, pyarrow and DuckDB. Run it with tests/python.sh."""

import datetime
import os
import statistics
import subprocess
import sys
import time

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from benchmark import BUILD, ZONE, ratios, release_wheel, written_once
from ours import programs
from session import NEWEST, Spark

FILES, ROWS_PER_FILE = 8, 1_000_000
ROWS = FILES * ROWS_PER_FILE
ROUNDS = 11
DAY = "if(rand(1) < 0.01, DATE '0001-01-01', date_from_unix_date(int(rand(2) * 22000)))"
INSTANT = "if(rand({0}1) < 0.01, TIMESTAMP '0001-01-01 00:00:00', timestamp_micros(bigint(rand({0}2) * 1.9e15)))"
COLUMNS = [
    DAY,
    *[INSTANT] * 2,
    "id",
    *["int(rand({0}) * 1000)"] * 2,
    *["bigint(rand({0}) * 1e12)"] * 2,
    *["rand({0})"] * 2,
    "concat('item ', int(rand({0}) * 200))",
    "concat('item ', bigint(rand({0}) * 4e9))",
]


def timed(read):
    started = time.perf_counter()
    table = read()
    seconds = time.perf_counter() - started
    assert len(table) == ROWS
    return seconds


def readers(table):
    """For each reader, a function that reads the table once and returns the seconds taken."""
    files = sorted(map(str, table.glob("*.parquet")))
    built = programs(*BUILD)
    cat = [built["parquet-rebase"], "cat", table, "--format", "arrow"]
    days = pa.ipc.open_stream(subprocess.check_output([*cat, "--columns", "c0"])).read_all()["c0"]
    assert len(days) == ROWS and pc.min(days).as_py() == datetime.date(1, 1, 1)

    def stream():
        started = time.perf_counter()
        subprocess.run(cat, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - started

    def scan():
        seconds, rows = ratios("TIME_SCAN_OF", table)
        assert int(rows) == ROWS
        return float(seconds)

    sys.path.append(str(release_wheel()))
    import parquet_rebase as pr

    assert pc.min(pr.read_table(files, columns=["c0"])["c0"]).as_py() == datetime.date(1, 1, 1)
    return {
        "Python's `read_table`": lambda: timed(lambda: pr.read_table(files)),
        "Python's `scan_polars`": lambda: timed(lambda: pr.scan_polars(files).collect()),
        "`cat --format arrow` to nowhere": stream,
        "`Dataset::scan` into memory": scan,
        "Polars": lambda: timed(lambda: pl.read_parquet(files)),
        "pyarrow": lambda: timed(lambda: pq.read_table(files)),
        "DuckDB": lambda: timed(lambda: duckdb.read_parquet(files).to_arrow_table()),
    }


def write_table(folder):
    columns = ", ".join(f"{value.format(number + 3)} c{number}" for number, value in enumerate(COLUMNS))
    with Spark(NEWEST, ZONE, os.cpu_count()) as spark:
        spark.write(f"SELECT {columns} FROM range(0, {ROWS}, 1, {FILES})", folder, mode="legacy", single_file=False)


def report(title, times):
    print(f"\n| {title} | Time | Beside Polars | Beside pyarrow |\n|---|--:|--:|--:|")
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    for name, seconds in medians.items():
        beside = " | ".join(f"{seconds / medians[peer]:.2f}×" for peer in ["Polars", "pyarrow"])
        print(f"| {name} | {seconds * 1000:.0f} ms | {beside} |")


def main():
    all_readers = readers(written_once("table", write_table))
    # A reader that waits for its turn gives its memory back to the system. One that goes on at once keeps it.
    rounds = [{name: read() for name, read in all_readers.items()} for _ in range(ROUNDS)]
    report("Taking turns", {name: [seconds[name] for seconds in rounds] for name in all_readers})
    report("Again and again", {name: [read() for _ in range(ROUNDS)] for name, read in all_readers.items()})


if __name__ == "__main__":
    main()
