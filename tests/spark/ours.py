"""Builds this checkout's programs, and runs them."""

import functools
import json
import subprocess
from pathlib import Path

import pyarrow as pa

ROOT = Path(__file__).resolve().parents[2]


@functools.cache
def programs(*build):
    """The executables of a cargo command, by name."""
    messages = subprocess.check_output(["cargo", *build, "--message-format=json-render-diagnostics"], cwd=ROOT)
    built = (json.loads(line) for line in messages.splitlines())
    return {message["target"]["name"]: message["executable"] for message in built if message.get("executable")}


def program(name="parquet-rebase"):
    # The flags of the README's test command, so that its build is reused.
    return programs("build", "--all-features", "--bins", "--examples")[name]


def run(name, *arguments, stdin=None, status=0):
    done = subprocess.run([program(name), *arguments], input=stdin, capture_output=True, check=False)
    assert done.returncode == status, done.stderr.decode()
    return done


def command(*arguments, status=0):
    return run("parquet-rebase", *arguments, status=status)


def cat(path, *flags):
    return pa.ipc.open_stream(command("cat", path, "--format", "arrow", *flags).stdout).read_all()


def write_for_spark_2_4(table, path, zone, *storage):
    """Goes through the library's writer, which sees Arrow types that no Parquet file could carry to it."""
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)
    run("ipc_to_spark_2_4", path, zone, *storage, stdin=stream.getvalue().to_pybytes())
