"""A warehouse of Spark 2.4.8 is repaired in place by runs that are killed, and other engines read what went in."""

import json
import subprocess
import time
from datetime import datetime

import duckdb
import labels
import ours
import pyarrow.compute as pc
import pyarrow.parquet as pq
from session import NEWEST, OLD

PARTS = 12
MODERN = "SELECT 1 id, DATE '2020-01-01' day, TIMESTAMP '2020-01-01 12:00:00' at"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def kill_once(has_come_so_far, *arguments):
    with subprocess.Popen([ours.program(), *arguments], stderr=subprocess.DEVNULL) as run:
        while run.poll() is None and not has_come_so_far():
            time.sleep(0.0005)
        run.kill()
    return run.returncode


def test_a_warehouse_is_repaired_through_kills(sparks, tmp_path):
    warehouse, saved, zone = tmp_path / "warehouse", tmp_path / "saved", sparks(NEWEST).zone
    parts = f"(SELECT CAST(id AS int) part FROM range({PARTS}))"
    for storage in ["int96", "micros"]:
        query = f"SELECT * FROM ({labels.as_sql(storage)}) CROSS JOIN {parts}"
        sparks(OLD).write(query, warehouse / storage, storage=storage, partition_by=("part",))
    sparks(OLD).write(MODERN, warehouse / "modern")
    (warehouse / "text").mkdir()
    (warehouse / "text" / "part-0.csv").write_text("1,2\n")
    before = contents(warehouse)
    flags = ["--exclude", "text", "--time-zone", zone]
    repair = ["convert", warehouse, "--in-place", "--backup", saved, "--to", "corrected", "--threads", "1", *flags]

    kills = 0
    for files in [1, 4, 8, 13, 17]:
        kills += kill_once(lambda files=files: len(list(saved.glob("*/*/*.parquet"))) >= files, *repair) < 0
        # Spark 4 rebases each file as it is marked, and checks it against its .crc file.
        for storage in ["int96", "micros"]:
            query = "SELECT string(day), string(at) FROM t GROUP BY id, day, at ORDER BY id"
            assert sparks(NEWEST).read(warehouse / storage, query, mode="") == labels.as_text(storage)
    assert kills > 0
    ours.command(*repair)

    after = contents(warehouse)
    changed = {name for name in after if after[name] != before[name]}
    originals = {name: file for name, file in contents(saved).items() if "_journal" not in str(name)}
    assert len(changed) == 2 * PARTS and originals == {name: before[name] for name in changed}
    ours.command("verify", saved, warehouse, *flags)
    ours.command(*repair, "--ignore-footer", "--datetime-rebase-mode", "legacy", "--int96-rebase-mode", "legacy")
    assert contents(warehouse) == after
    reports = map(json.loads, ours.command("inspect", warehouse, "--json", "--check", *flags).stdout.splitlines())
    assert {report["columns"][1]["storage"] for report in reports if report["table"].endswith("int96")} == {"int96"}

    for storage in ["int96", "micros"]:
        by_pyarrow = pq.read_table(warehouse / storage, coerce_int96_timestamp_unit="us")
        by_duckdb = duckdb.read_parquet(
            str(warehouse / storage / "*" / "*.parquet"), hive_partitioning=True
        ).to_arrow_table()
        for part in range(PARTS):
            query = f"SELECT string(day), string(at) FROM t WHERE part = {part} ORDER BY id"
            assert sparks(NEWEST).read(warehouse / storage, query, mode="") == labels.as_text(storage)
            for table in [by_pyarrow, by_duckdb]:
                labels.assert_holds_the_labels(table.filter(pc.field("part") == part), storage, zone)


def test_wall_clocks_are_the_labels_in_python_and_in_spark_4(sparks, zone, tmp_path):
    sparks(OLD, zone).write(labels.as_sql("int96"), tmp_path / "t")
    ours.command("convert", tmp_path / "t", tmp_path / "out", "--to", "corrected", "--wall-clock", "--time-zone", zone)
    rows = pq.read_table(tmp_path / "out").sort_by("id").to_pylist()
    assert [row["at"] for row in rows] == [label and datetime.fromisoformat(label) for label in labels.LABELS]
    query = "SELECT string(day), string(at) FROM t ORDER BY id"
    assert sparks(NEWEST, zone).read(tmp_path / "out", query, mode="") == labels.as_text("int96")
