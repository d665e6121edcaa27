"""Prints the time and memory of jobs whose cost could grow faster than their data. Run it with tests/python.sh."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import deltalake
import pyarrow as pa
from benchmark import BUILD, ZONE, release_wheel, written_once
from ours import programs
from session import NEWEST, Spark

PARTITIONS, LISTED, COLUMNS, COMMITS = 20_000, 10_000, 10_000, 1000
# A child's peak memory starts at its parent's size, so a small process stands in between.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode
print(status, time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(case, *command, status=0):
    """Prints the best of three runs."""
    runs = [subprocess.check_output([sys.executable, "-S", "-c", MEASURE, *command]).split() for _ in range(3)]
    assert {int(run[0]) for run in runs} == {status}, case
    seconds = min(float(run[1]) for run in runs)
    kib = min(int(run[2]) for run in runs)
    print(f"| {case} | {seconds * 1000:.0f} ms | {kib * 1024 / 1e6:.0f} MB |", flush=True)


def avro_long(number):
    zigzag, encoded = number << 1, b""
    while zigzag >= 0x80:
        encoded += bytes([zigzag & 0x7F | 0x80])
        zigzag >>= 7
    return encoded + bytes([zigzag])


def avro_of_nulls():
    def sized(contents):
        return avro_long(len(contents)) + contents

    schema = b'{"type":"record","name":"r","fields":[{"name":"a","type":{"type":"array","items":"null"}}]}'
    sync = bytes(16)
    header = b"Obj\x01" + avro_long(1) + sized(b"avro.schema") + sized(schema) + avro_long(0) + sync
    return header + avro_long(1) + sized(avro_long(2**31) + avro_long(0)) + sync


def write_inputs(folder):
    with Spark(NEWEST, ZONE) as spark:
        spark.write("SELECT DATE '0001-01-01' d", folder / "one", "legacy")
        days = ", ".join(f"d c{number}" for number in range(COLUMNS))
        spark.write(f"SELECT {days} FROM t", folder / "wide", "legacy", source=folder / "one")
    [file] = (folder / "one").glob("part-*")
    for key in range(PARTITIONS):
        partition = folder / "partitions" / f"k={key}"
        partition.mkdir(parents=True)
        os.link(file, partition / file.name)
    for row in range(COMMITS):
        deltalake.write_deltalake(folder / "delta", pa.table({"id": [row]}), mode="append")
    (folder / "nulls.avro").write_bytes(avro_of_nulls())


def main():
    folder = written_once("growth", write_inputs)
    command = programs(*BUILD)["parquet-rebase"]
    os.environ["PYTHONPATH"] = str(release_wheel())
    from_wheel = [sys.executable, "-m", "parquet_rebase"]
    print("| Job | Time | Peak memory |\n|---|--:|--:|")

    listing = "import deltalake, sys; deltalake.DeltaTable(sys.argv[1]).file_uris()"
    measure("`cat` of 1,000 Delta commits, from the wheel", *from_wheel, "cat", folder / "delta")
    measure("`deltalake` lists them", sys.executable, "-c", listing, folder / "delta")

    scan = [command, "cat", folder / "partitions", "--format", "csv"]
    keys = ",".join(str(key) for key in range(0, PARTITIONS, PARTITIONS // LISTED))
    measure("A scan of 20,000 partitions", *scan)
    measure("The same with `k IN` 10,000 values", *scan, "--where", f"k IN ({keys})")
    measure("The same with `--limit 1`", *scan, "--limit", "1")

    with tempfile.TemporaryDirectory() as scratch:
        into = [Path(scratch, "new"), "--to", "corrected", "--overwrite"]
        measure("`convert` of 10,000 ancient columns", command, "convert", folder / "wide", *into)
        measure("The same from the wheel", *from_wheel, "convert", folder / "wide", *into)
        measure("The same with `--threads 1000000`", command, "convert", folder / "wide", *into, "--threads", "1000000")
        nulls = ["convert", folder / "nulls.avro", Path(scratch, "new.avro"), "--to", "corrected", "--verify"]
        measure("Refusing an Avro array of 2³¹ nulls", command, *nulls, status=1)


if __name__ == "__main__":
    main()
