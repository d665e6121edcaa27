"""Prints our speed on single columns that Spark wrote, beside other readers. Run it with tests/python.sh."""

import os
import subprocess
import time

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from benchmark import BUILD, ROWS, ZONE, ratios, written_once
from ours import programs
from session import NEWEST, Spark

MICROS_PER_DAY = 86_400_000_000


def spread(storage, first_day, days):
    if storage == "date":
        return f"date_from_unix_date(int({first_day} + floor(rand(1) * {days})))"
    return f"timestamp_micros({first_day * MICROS_PER_DAY} + pmod(xxhash64(id), {days * MICROS_PER_DAY}))"


def history(storage):
    day = f"if(rand(2) < 0.2, DATE '0001-01-01', {spread('date', 14_000, 3650)})"
    return day if storage == "date" else f"timestamp({day})"


SHAPES = {
    "modern": lambda storage: spread(storage, 0, 20_000),
    "nulls": lambda storage: f"if(rand(2) < 0.1, NULL, {spread(storage, 0, 20_000)})",
    "history": history,
    "ancient": lambda storage: spread(storage, -719_000, 570_000),
}
READ_GOALS = {
    "history": {"date": 0.5, "micros": 0.5, "int96": 0.4},
    "modern": {"date": 0.95, "micros": 0.95, "int96": 0.65},
    "nulls": {"int96": 0.65},
    "ancient": {"date": 1.1, "micros": 1.15, "int96": 0.7},
}
WRITE_GOALS = {
    "history": {"date": 0.85, "micros": 0.85, "int96": 0.85},
    "ancient": {"date": 1.05, "micros": 1.05, "int96": 1.3},
}


def cases(goals):
    return [(shape, storage, goal) for shape, by_storage in goals.items() for storage, goal in by_storage.items()]


def write_files(folder):
    """Beside each file is the sum of its numbers, as Spark reads them."""
    with Spark(NEWEST, ZONE) as spark:
        for shape, storage, _ in cases(READ_GOALS):
            target = folder / f"{shape}-{storage}"
            spark.write(f"SELECT {SHAPES[shape](storage)} c FROM range({ROWS})", target, "legacy", storage)
            number = "unix_date(c)" if storage == "date" else "unix_micros(c)"
            [[total]] = spark.read(target, f"SELECT string(sum(CAST({number} AS DECIMAL(28, 0)))) FROM t")
            (target / "_sum").write_text(total)


def best(count_rows):
    times = []
    for _ in range(5):
        started = time.perf_counter()
        assert count_rows() == ROWS
        times.append(time.perf_counter() - started)
    return min(times)


def peers(file):
    """The times of pyarrow, Polars and DuckDB, each on one core."""
    os.environ["POLARS_MAX_THREADS"] = "1"
    import polars as pl

    pa.set_cpu_count(1)
    database = duckdb.connect(config={"threads": 1})
    return [
        best(lambda: sum(map(len, pq.ParquetFile(file).iter_batches(8192, use_threads=False)))),
        best(lambda: sum(map(len, pl.scan_parquet(file).collect_batches()))),
        best(lambda: sum(map(len, database.read_parquet(str(file)).to_arrow_reader(8192)))),
    ]


def verdict(ratio, goal):
    return f"{ratio:.2f}× | ≤ {goal}×{'' if round(ratio, 2) <= goal else ', missed'}"


def main():
    folder = written_once("columns", write_files)

    print("| Read | Ours | Beside `parquet` | Goal | Beside pyarrow | Beside Polars | Beside DuckDB |")
    print("|---|--:|--:|---|--:|--:|--:|")
    for shape, storage, goal in cases(READ_GOALS):
        [file] = (folder / f"{shape}-{storage}").glob("part-*")
        ours, plain, total = ratios("TIME_READ_OF", file)
        assert total == file.with_name("_sum").read_text()
        ours = float(ours)
        others = " | ".join(f"{ours / seconds:.2f}×" for seconds in peers(file))
        print(f"| {shape} {storage} | {ours * 1000:.1f} ms | {verdict(ours / float(plain), goal)} | {others} |")

    print("\n| In memory | Blocking | Async | Push | Filter | Batches of 1,024 | 50% of rows | 1% of rows |")
    print("|---|" + "--:|" * 7)
    readers = programs(*BUILD)["readers"]
    for shape, storage, _ in cases(READ_GOALS):
        [file] = (folder / f"{shape}-{storage}").glob("part-*")
        printed = subprocess.check_output([readers], env={**os.environ, "TIME_READS_OF": file}, text=True)
        print(f"| {shape} {storage} | {printed.strip()} |")

    print("\n| Write for Spark 2.4 | Ours | Beside `ArrowWriter` | Goal |\n|---|--:|--:|---|")
    for shape, storage, goal in cases(WRITE_GOALS):
        [file] = (folder / f"{shape}-{storage}").glob("part-*")
        ours, plain = map(float, ratios("TIME_WRITE_OF", file))
        print(f"| {shape} {storage} | {ours * 1000:.1f} ms | {verdict(ours / plain, goal)} |")


if __name__ == "__main__":
    main()
