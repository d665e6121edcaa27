"""Prints our speed on single columns that Spark wrote, beside other readers. Run it with tests/python.sh."""

import os
import time

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from benchmark import ROWS, ZONE, ratios, written_once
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
    "modern": {"date": 1.02, "micros": 1.02, "int96": 0.8},
    "nulls": {"int96": 1.0},
    "history": {"date": 1.1, "micros": 1.1, "int96": 1.0},
    "ancient": {"date": 1.15, "micros": 1.2, "int96": 0.9},
}
WRITE_GOALS = {"ancient": {"date": 1.1, "micros": 1.1, "int96": 1.3}, "history": {"int96": 1.3}}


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

    print("\n| Write for Spark 2.4 | Ours | Beside `ArrowWriter` | Goal | Floor |\n|---|--:|--:|---|--:|")
    for shape, storage, goal in cases(WRITE_GOALS):
        [file] = (folder / f"{shape}-{storage}").glob("part-*")
        ours, plain, *for_floor = map(float, ratios("TIME_WRITE_OF", file))
        floor = f"{for_floor[0] / for_floor[1]:.2f}×" if for_floor else ""
        print(f"| {shape} {storage} | {ours * 1000:.1f} ms | {verdict(ours / plain, goal)} | {floor} |")


if __name__ == "__main__":
    main()
