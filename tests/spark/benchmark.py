"""Prints our speed beside Spark 4's, on files that Spark writes. Run it with tests/python.sh."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from ours import ROOT, programs
from session import NEWEST, Spark

ZONE = "America/Los_Angeles"
ROWS = 20_000_000
TABLE_FILES, TABLE_ROWS = 8, 4_000_000
WARM_UP_ROUNDS, ROUNDS = 2, 5
DAY = "date_from_unix_date(int(-719161 + rand(1) * 577000))"
INSTANT = "timestamp_micros(bigint((-719161 + rand(2) * 577000) * 86400000000))"
OTHERS = [
    "concat('item ', int(rand({}) * 200))",
    "concat('item ', bigint(rand({}) * 4e9))",
    "int(rand({}) * 1000)",
    "bigint(rand({}) * 1e12)",
    "rand({})",
]
BUILD = ("bench", "--no-run", "--features", "cli,async", "--bench", "ratios", "--bench", "readers")


def ratios(job, path):
    """The words that the Rust benchmark prints for one job on a file or table of ours."""
    return subprocess.check_output([programs(*BUILD)["ratios"]], env={**os.environ, job: path}, text=True).split()


def written_once(name, write):
    """A directory in the cache, which `write` fills the first time."""
    cache = os.environ.get("PARQUET_REBASE_CACHE") or Path.home() / ".cache" / "parquet-rebase"
    folder = Path(cache, "benchmarks", name)
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        write(draft)
        draft.rename(folder)
    return folder


def release_wheel():
    """The directory into which an optimized build of the Python package is installed."""
    return Path(subprocess.check_output([ROOT / "tests" / "wheel" / "install.sh", "release"], text=True).strip())


def best(measure):
    return min([measure() for _ in range(WARM_UP_ROUNDS + ROUNDS)][WARM_UP_ROUNDS:])


def report(case, ours, sparks, goal):
    verdict = "" if sparks / ours >= goal else ", missed"
    times = f"{ours * 1000:.1f} ms | {sparks * 1000:.0f} ms"
    print(f"| {case} | {times} | {sparks / ours:.1f}× faster | ≥ {goal}×{verdict} |", flush=True)


def read(spark, folder, name, value, storage):
    spark.write(f"SELECT {value} c FROM range({ROWS})", folder, mode="legacy", storage=storage)
    seconds, _, our_sum = ratios("TIME_READ_OF", next(folder.glob("part-*")))
    number = "unix_date(c)" if value == DAY else "unix_micros(c)"
    assert spark.read(folder, f"SELECT string(sum(CAST({number} AS DECIMAL(28, 0)))) FROM t") == [[our_sum]]
    sparks = best(lambda: spark.write("SELECT * FROM t", None, source=folder, single_file=False))
    report(f"Read {name}, ancient, shuffled, one core", float(seconds), sparks, 20)


def convert(spark, folder):
    table, output = folder / "table", folder / "converted"
    columns = [DAY, INSTANT, *(OTHERS[column % 5].format(column) for column in range(2, 30))]
    named = ", ".join(f"{value} c{column}" for column, value in enumerate(columns))
    spark.write(f"SELECT {named} FROM range(0, {TABLE_ROWS}, 1, {TABLE_FILES})", table, "legacy", single_file=False)

    def by_spark():
        shutil.rmtree(output, ignore_errors=True)
        return spark.write("SELECT * FROM t", output, "corrected", "micros", source=table, single_file=False)

    def by_us():
        shutil.rmtree(output, ignore_errors=True)
        arguments = [programs(*BUILD)["parquet-rebase"], "convert", table, output, "--to", "corrected"]
        start = time.perf_counter()
        subprocess.run(arguments, check=True, capture_output=True)
        return time.perf_counter() - start

    sparks, ours = best(by_spark), best(by_us)
    digest = "SELECT count(*), bit_xor(xxhash64(*)) FROM t"
    assert spark.read(output, digest) == spark.read(table, digest)
    report("Convert 30 columns, 2 ancient, all cores", ours, sparks, 10)


def main():
    programs(*BUILD)
    print(f"| Beside Spark {NEWEST} | Ours | Spark | Ratio | Goal |\n|---|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as scratch:
        with Spark(NEWEST, ZONE) as spark:
            for name, value, storage in [("Date", DAY, ""), ("Micros", INSTANT, "micros"), ("Int96", INSTANT, "int96")]:
                read(spark, Path(scratch, name), name, value, storage)
        with Spark(NEWEST, ZONE, cores=os.cpu_count()) as spark:
            convert(spark, Path(scratch))


if __name__ == "__main__":
    main()
