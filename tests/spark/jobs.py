"""Prints our time on each job of Python and the command, beside the fastest peer. Run it with tests/python.sh.

Usage: jobs.py [SEED [JOB...]]. The seed changes the sizes and the values. The peers do the same job without rebasing.
"""

import datetime
import functools
import io
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import deltalake
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from benchmark import release_wheel

SITE = Path(os.environ.get("WHEEL_SITE") or release_wheel())
sys.path.insert(0, str(SITE))
import parquet_rebase as pr  # noqa: E402

ROUNDS = 7
YEAR_1 = datetime.date(1, 1, 1)
ONE_DAY = datetime.date(2013, 5, 6)
FOR_SPARK = {"for_spark_2_4": True, "output_time_zone": "UTC"}
MICROS = {"coerce_int96_timestamp_unit": "us"}


def customers(random, rows):
    """A slowly changing table, in which one row in five starts on 0001-01-01."""
    days = random.integers(14_000, 17_650, rows)
    days[random.random(rows) < 0.2] = (YEAR_1 - datetime.date(1970, 1, 1)).days
    names = pa.array(f"customer name {number}" for number in range(min(rows, 50_000)))
    columns = {
        "id": np.arange(rows),
        "region": random.integers(0, 40, rows, dtype="int32"),
        "name": names.take(random.integers(0, len(names), rows)),
        "amount": pa.array(random.uniform(0, 1000, rows), mask=random.random(rows) < 0.05),
        "day": pa.array(days.astype("int32"), pa.date32()),
        "at": pa.array(days * 86_400_000_000, pa.timestamp("us", "UTC"), mask=random.random(rows) < 0.1),
    }
    return pa.table(columns)


def write_wide_table(directory, random):
    """Eight files of 12 columns by pyarrow, under Spark 2.4's key. One day in 100 is the hybrid 0001-01-01."""
    directory.mkdir()
    rows = 500_000
    for number in range(8):
        days = np.where(random.random(rows) < 0.01, -719_164, random.integers(0, 22_000, rows))
        columns = [
            pa.array(days.astype("int32"), pa.date32()),
            *(pa.array(random.integers(0, 19 * 10**14, rows), pa.timestamp("us", "UTC")) for _ in range(2)),
            *(random.integers(0, limit, rows) for limit in (10, 1000, 1000, 10**12, 10**12)),
            *(random.random(rows) for _ in range(2)),
            *(pa.array(random.integers(0, limit, rows)).cast("string") for limit in (200, 4 * 10**9)),
        ]
        names = [f"c{position}" for position in range(len(columns))]
        table = pa.table(columns, names=names, metadata={"org.apache.spark.version": "2.4.8"})
        pq.write_table(table, directory / f"{number}.parquet")


def command(*words, keeps_output=False):
    environment = {**os.environ, "PYTHONPATH": str(SITE)}
    output = subprocess.PIPE if keeps_output else subprocess.DEVNULL
    line = [SITE / "bin" / "parquet-rebase", *words, "--time-zone", "UTC"]
    return subprocess.run(line, env=environment, stdout=output, stderr=subprocess.DEVNULL, check=True).stdout


def jobs(home, random):
    """For each job: ours, a check of its result, and the same job for each peer."""
    rows = customers(random, int(random.integers(3_000_000, 4_000_000)))
    events = pa.StructArray.from_arrays([rows[name].chunk(0) for name in ("id", "day", "at")], ["id", "day", "at"])
    nested = pa.table({"events": pa.ListArray.from_arrays(np.arange(0, len(rows), 4, dtype="int32"), events)})
    store = functools.partial(pr.write_table, timestamp_type="int96", **FOR_SPARK)
    big, out = home / "big", home / "out"
    store(rows, big)
    store(rows[:200], home / "small")
    store(nested, home / "nested")
    store(rows[:1_000_000].append_column("k", [np.arange(1_000_000) // 1000]), home / "many", partition_cols=["k"])
    write_wide_table(home / "wide", random)
    store(rows.sort_by("region"), home / "sorted")
    deltalake.write_deltalake(home / "delta", rows)
    pq.write_table(rows.drop_columns("at"), home / "days")
    frame = pl.from_arrow(rows)
    database = duckdb.connect()
    pr.register_duckdb(database, "ours", big)
    database.register("expected", rows)
    database.read_parquet(str(big)).create_view("theirs")

    def read(name, expected, **keywords):
        peers = {
            "pyarrow": lambda: pq.read_table(home / name, **MICROS),
            "Polars": lambda: pl.read_parquet(home / name),
        }
        check = expected if callable(expected) else lambda found: found[0].equals(expected[0])
        return lambda: pr.read_table(home / name, **keywords), check, peers

    def lazy(plan):
        def check(found):
            return found.sort(pl.first()).equals(plan(frame.lazy()).collect().sort(pl.first()))

        return (
            lambda: plan(pr.scan_polars(big)).collect(),
            check,
            {"Polars": lambda: plan(pl.scan_parquet(big)).collect()},
        )

    def query(text):
        def run(table):
            return database.sql(text.format(table)).fetchall()

        return (
            lambda: run("ours"),
            lambda found: sorted(found) == sorted(run("expected")),
            {"DuckDB": lambda: run("theirs")},
        )

    def is_written(_):
        return pr.read_table(out).sort_by("id").select(["id", "day", "at"]).equals(rows.select(["id", "day", "at"]))

    def cat(form, parse, sink):
        def check(_):
            printed = parse(io.BytesIO(command("cat", big, "--format", form, keeps_output=True)))
            return printed["day"].equals(frame["day"].cast(pl.String))

        return (
            lambda: command("cat", big, "--format", form),
            check,
            {"Polars": lambda: sink(pl.scan_parquet(big), os.devnull)},
        )

    both = [big, home / "sorted"]
    ancient = "SELECT count_if(day < '1582-10-15'), count_if(\"at\" < '1900-01-01') FROM {}"
    return {
        "`read_table`": read("big", rows.equals),
        "`read_table` with wall clocks": read("big", rows, wall_clock=True),
        "`read_table` of 200 rows": read("small", rows[:200].equals),
        "`read_table` of 1,000 files": read(
            "many", lambda found: found.sort_by("id")["day"].equals(rows["day"][:1_000_000])
        ),
        "`read_table` of 12 columns": read("wide", lambda found: pl.from_arrow(found)["c0"].min() == YEAR_1),
        "`read_table` of a list of structs": read(
            "nested", lambda found: found["events"].to_pylist()[:9] == nested["events"][:9].to_pylist()
        ),
        "`read_table` of one row in 40": (
            lambda: pr.read_table(big, filters=[("region", "=", 7)]),
            lambda found: pl.from_arrow(found).equals(frame.filter(region=7)),
            {"Polars": lambda: pl.scan_parquet(big).filter(region=7).collect()},
        ),
        "`read_pandas`": (
            lambda: pr.read_pandas(big, date_as_object=False),
            lambda found: found["day"].min().year == 1,
            {"pandas": lambda: pd.read_parquet(big, to_pandas_kwargs={"date_as_object": False}, **MICROS)},
        ),
        "`scan_polars`, head": lazy(lambda table: table.head(5)),
        "`scan_polars`, group": lazy(
            lambda table: table.group_by("region").agg(pl.col("day").min(), pl.col("amount").max())
        ),
        "`scan_polars`, filter": lazy(lambda table: table.filter(day=ONE_DAY)),
        "`scan_polars` of 12 columns": (
            lambda: pr.scan_polars(home / "wide").collect(),
            lambda found: found["c0"].min() == YEAR_1,
            {"Polars": lambda: pl.read_parquet(home / "wide")},
        ),
        "`register_duckdb`, count": query("SELECT count(*) FROM {}"),
        "`register_duckdb`, group": query("SELECT region, min(day), max(amount) FROM {} GROUP BY 1"),
        "`register_duckdb`, filter": query(f"SELECT id, name, amount FROM {{}} WHERE day = '{ONE_DAY}'"),
        "`write_table`": (
            lambda: pr.write_table(rows, out, **FOR_SPARK),
            is_written,
            {
                "pyarrow": lambda: pq.write_table(rows, out),
                "Polars": lambda: frame.write_parquet(out, compression="snappy"),
            },
        ),
        "`write_table` as INT96": (
            lambda: store(rows, out),
            is_written,
            {"pyarrow": lambda: pq.write_table(rows, out, use_deprecated_int96_timestamps=True)},
        ),
        "`write_table` in 40 partitions": (
            lambda: pr.write_table(rows, out, partition_cols=["region"], **FOR_SPARK),
            is_written,
            {"Polars": lambda: frame.write_parquet(out, compression="snappy", partition_by="region")},
        ),
        "`cat` as CSV": cat("csv", pl.read_csv, pl.LazyFrame.sink_csv),
        "`cat` as JSON lines": cat("jsonl", pl.read_ndjson, pl.LazyFrame.sink_ndjson),
        "`inspect`": (
            lambda: pr.inspect(big),
            lambda found: (
                [tuple(column["ancient"] for column in found[0]["columns"])]
                == database.sql(ancient.format("expected")).fetchall()
            ),
            {"DuckDB": lambda: database.sql(ancient.format("theirs")).fetchall()},
        ),
        "`convert`": (
            lambda: command("convert", big, out, "--to", "corrected"),
            is_written,
            {"Polars": lambda: pl.scan_parquet(big).sink_parquet(out, compression="snappy")},
        ),
        "`convert` to Avro": (
            lambda: pr.convert(home / "days", home / "out.avro", to="corrected", overwrite=True),
            lambda _: pl.read_avro(home / "out.avro")["day"].equals(frame["day"]),
            {"Polars": lambda: pl.read_parquet(home / "days").write_avro(out, compression="snappy")},
        ),
        "`verify`": (
            lambda: pr.verify(big, big),
            lambda found: found.rows == len(rows),
            {"Polars": lambda: pl.read_parquet(big).equals(pl.read_parquet(big))},
        ),
        "`verify --any-order`": (
            lambda: pr.verify(big, home / "sorted", any_order=True),
            lambda found: found.same == 1,
            {
                "DuckDB": lambda: [
                    database.sql(f"SELECT sum(hash(t)) FROM read_parquet('{path}') t").fetchall() for path in both
                ]
            },
        ),
        "The same, beside our scan of both": (
            lambda: pr.verify(big, home / "sorted", any_order=True),
            lambda found: found.same == 1,
            {"Ours": lambda: [pr.read_table(path).num_rows for path in both]},
        ),
        "`read_table` of a Delta table": (
            lambda: pr.read_table(home / "delta"),
            lambda found: found.sort_by("id")["day"].equals(rows["day"]),
            {"Polars": lambda: pl.read_delta(str(home / "delta"))},
        ),
        "`read_dask`": (
            lambda: pr.read_dask(big, dtype_backend="pyarrow").compute(),
            lambda found: found["day"].min() == YEAR_1,
            {"Dask": lambda: dd.read_parquet(big, dtype_backend="pyarrow", parquet_file_extension=None).compute()},
        ),
    }


def timed(work, out):
    """The seconds that `work` takes, and its result."""
    shutil.rmtree(out) if out.is_dir() else out.unlink(missing_ok=True)
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def main(seed="1", *chosen):
    print("| Job | Our time | Fastest peer | Ratio |\n|---|--:|---|--:|")
    with tempfile.TemporaryDirectory() as home:
        out = Path(home, "out")
        for name, (ours, check, peers) in jobs(Path(home), np.random.default_rng(int(seed))).items():
            if chosen and not any(word in name for word in chosen):
                continue
            assert check(timed(ours, out)[1]), name
            rounds = [[timed(work, out)[0] for work in [ours, *peers.values()]] for _ in range(ROUNDS)]
            our_time, *peer_times = map(min, zip(*rounds, strict=True))
            peer_time, peer = min(zip(peer_times, peers, strict=True))
            print(f"| {name} | {our_time * 1000:,.1f} ms | {peer} | {our_time / peer_time:.2f}× |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
