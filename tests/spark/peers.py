"""Prints our speed on a whole table beside Polars, pyarrow and DuckDB. Run it with tests/python.sh."""

import datetime
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from benchmark import BUILD, ZONE
from ours import ROOT, programs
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
        seconds, rows = subprocess.check_output([built["ratios"]], env={**os.environ, "TIME_SCAN_OF": table}).split()
        assert int(rows) == ROWS
        return float(seconds)

    sys.path.append(subprocess.check_output([ROOT / "tests" / "wheel" / "install.sh", "release"], text=True).strip())
    import parquet_rebase as pr

    assert pc.min(pr.read_table(files, columns=["c0"])["c0"]).as_py() == datetime.date(1, 1, 1)
    return {
        "Python's `read_table`": lambda: timed(lambda: pr.read_table(files)),
        "`cat --format arrow` to nowhere": stream,
        "`Dataset::scan` into memory": scan,
        "Polars": lambda: timed(lambda: pl.read_parquet(files)),
        "pyarrow": lambda: timed(lambda: pq.read_table(files)),
        "DuckDB": lambda: timed(lambda: duckdb.read_parquet(files).to_arrow_table()),
    }


def main():
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table")
        columns = ", ".join(f"{value.format(number + 3)} c{number}" for number, value in enumerate(COLUMNS))
        with Spark(NEWEST, ZONE, os.cpu_count()) as spark:
            spark.write(f"SELECT {columns} FROM range(0, {ROWS}, 1, {FILES})", table, mode="legacy", single_file=False)
        all_readers = readers(table)
        rounds = [{name: read() for name, read in all_readers.items()} for _ in range(ROUNDS)]

    times = {name: statistics.median(seconds[name] for seconds in rounds) for name in all_readers}
    print("| Read a table on all cores | Time | Beside Polars | Beside pyarrow |\n|---|--:|--:|--:|")
    for name, seconds in times.items():
        ratios = [statistics.median(taken[name] / taken[peer] for taken in rounds) for peer in ["Polars", "pyarrow"]]
        print(f"| {name} | {seconds * 1000:.0f} ms | {ratios[0]:.2f}× | {ratios[1]:.2f}× |")


if __name__ == "__main__":
    main()
