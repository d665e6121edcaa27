"""A lake of real engines is audited, repaired and proved in four commands, and no zone is decided wrongly."""

import json
import shutil
from pathlib import Path

import duckdb
import ours
import polars as pl
import pyarrow.parquet as pq
import pytest
from session import NEWEST, OLD, Spark

CHICAGO, BERLIN = "America/Chicago", "Europe/Berlin"
ZONES = """
    UTC GMT+05:30 Africa/Cairo Africa/Johannesburg Africa/Lagos America/Anchorage America/Argentina/Buenos_Aires
    America/Bogota America/Chicago America/Denver America/Halifax America/Los_Angeles America/Mexico_City
    America/New_York America/Phoenix America/Regina America/Santiago America/Sao_Paulo America/St_Johns America/Toronto
    Asia/Dubai Asia/Jerusalem Asia/Kathmandu Asia/Kolkata Asia/Shanghai Asia/Singapore Asia/Tehran Asia/Tokyo
    Australia/Adelaide Australia/Brisbane Australia/Sydney Europe/Amsterdam Europe/Berlin Europe/Istanbul Europe/London
    Europe/Moscow Pacific/Auckland
""".split()

DAY = "string(date_add(DATE '2000-01-01', int(id * 3)))"
# By the kind of table: the labels of its first row, and of the others.
HISTORIES = {
    "midnights": ("'0001-01-01'", DAY),
    "mornings": ("'1753-01-01'", f"concat({DAY}, ' 09:30:00')"),
    "no_pattern": ("'0001-01-01'", f"concat({DAY}, ' ', id % 24, ':', id % 59, ':00')"),
    "no_sentinel": ("'1850-06-07 08:09:10'", DAY),
    "only_9999": ("'1850-06-07 08:09:10'", "'9999-12-31 23:59:59'"),
    "with_newer": ("'0001-01-01'", DAY),
}


def history(first, others, start=0):
    at = f"timestamp(IF(id % 100 = 0, {first}, {others}))"
    day = f"date(IF(id % 100 = 0, '0001-01-01', {DAY}))"
    return f"SELECT id + {start} AS id, {at} AS at, {day} AS day FROM range(2400)"


def plan_for(lake, *flags, status=0):
    lines = map(json.loads, ours.command("inspect", lake, "--plan", *flags, status=status).stdout.splitlines())
    return {Path(line["location"]).name: line for line in lines}


@pytest.fixture
def in_zone(sparks):
    """A Spark whose timestamps are entered in any zone. Its JVM stays in its own, which only dates would feel."""
    changed = set()

    def get(version, zone):
        changed.add(sparks(version))
        sparks(version).sql(f"SET spark.sql.session.timeZone={zone}")
        return sparks(version)

    yield get
    for spark in changed:
        spark.sql(f"SET spark.sql.session.timeZone={spark.zone}")


def test_the_true_zone_is_never_missing_and_no_other_is_decided(in_zone, tmp_path):
    kinds = " UNION ALL ".join(f"SELECT at, '{kind}' kind FROM ({history(*HISTORIES[kind])})" for kind in HISTORIES)
    for number, zone in enumerate(ZONES):
        in_zone(OLD, zone).write(kinds, tmp_path / "written", partition_by=("kind",))
        for kind in HISTORIES:
            shutil.move(tmp_path / "written" / f"kind={kind}", tmp_path / "lake" / f"{number}-{kind}")
        newer = tmp_path / "lake" / f"{number}-with_newer"
        in_zone(NEWEST, zone).write("SELECT timestamp('0001-01-01') AS at", newer, mode="corrected")

    plan = plan_for(tmp_path / "lake")
    for number, zone in enumerate(ZONES):
        for kind in HISTORIES:
            line = plan[f"{number}-{kind}"]
            assert zone in line["zone_candidates"], (zone, kind)
            assert line["time_zone"] in (None, zone), (zone, kind)
        assert plan[f"{number}-no_sentinel"]["time_zone"] is None
        assert plan[f"{number}-with_newer"]["time_zone"] == (zone if "/" in zone else None)
    for kind in "midnights", "mornings":
        candidates = plan[f"{ZONES.index(CHICAGO)}-{kind}"]["zone_candidates"]
        assert not {"America/Mexico_City", "America/Regina"} & set(candidates)


def test_spark_4_silently_misreads_a_file_that_records_no_version_until_it_is_repaired(tmp_path):
    shutil.copy(ours.ROOT / "testdata" / "spark-2.4.5-micros.parquet", tmp_path)
    query = f"SELECT string(day) FROM parquet.`{tmp_path}` WHERE id = 1"
    with Spark(NEWEST, "America/Los_Angeles") as spark:
        assert spark.sql(query) == [["0000-12-30"]]
        ours.command("convert", tmp_path, "--in-place", "--no-backup", "--to", "corrected", "--time-zone", spark.zone)
        assert spark.sql(query) == [["0001-01-01"]]


def test_four_commands_make_spark_4_show_what_spark_2_4_did(tmp_path):
    lake, plan_file, originals = tmp_path / "lake", tmp_path / "plan.jsonl", tmp_path / "originals"
    rows = "SELECT id, string(at), string(day) FROM t ORDER BY id"
    shown = {}
    for zone, tables in (CHICAGO, ["customers", "shared", "source"]), (BERLIN, ["contracts", "shared"]):
        with Spark(OLD, zone) as old:
            for table in tables:
                query = history(*HISTORIES["midnights"], start=0 if zone == CHICAGO else 5000)
                old.write(query, lake / table)
                shown[table, zone] = old.read(lake / table, rows)[-2400:]
            old.write("SELECT current_date() AS day", lake / "recent")
    [source] = (lake / "source").glob("*.parquet")
    for name in "by_duckdb", "by_pyarrow", "by_polars", "exports":
        (lake / name).mkdir()
    duckdb.read_parquet(str(source)).write_parquet(str(lake / "by_duckdb" / "a.parquet"))
    pq.write_table(pq.read_table(source), lake / "by_pyarrow" / "a.parquet")
    pl.read_parquet(source).write_parquet(lake / "by_polars" / "a.parquet")
    (lake / "exports" / "a.csv").write_text("1,2\n")
    shown["by_duckdb", CHICAGO] = shown.pop(("source", CHICAGO))
    shutil.rmtree(lake / "source")

    with Spark(NEWEST, CHICAGO) as new:
        new.write(history(*HISTORIES["midnights"], start=9000), lake / "customers", mode="corrected")
        new.write("SELECT * FROM t ORDER BY -id", tmp_path / "by_spark", mode="corrected", source=lake / "customers")
        # Spark 4 takes a file without its keys as it is, so this compaction keeps 0000-12-30 under a sound footer.
        new.sql("SET spark.sql.parquet.datetimeRebaseModeInRead=CORRECTED")
        new.sql(f"INSERT OVERWRITE DIRECTORY '{lake}/compacted' USING parquet FROM parquet.`{lake}/by_duckdb` SELECT *")

        plan = plan_for(lake, "--report", tmp_path / "audit.html", status=1)
        assert {name: line["verdict"] for name, line in plan.items()} == {
            **dict.fromkeys(["contracts", "customers", "shared"], "repairable"),
            **dict.fromkeys(["by_duckdb", "compacted"], "suspect"),
            **dict.fromkeys(["by_polars", "by_pyarrow"], "destroyed"),
            "exports": "unread",
            "recent": "clean",
        }
        assert (plan["customers"]["time_zone"], plan["customers"]["misread"]) == (CHICAGO, 48)
        assert plan["by_duckdb"]["zone_candidates"][0] == CHICAGO
        plan["contracts"]["time_zone"] = BERLIN
        plan["shared"]["time_zone"] = [BERLIN, CHICAGO]
        plan["by_duckdb"] |= {"copied_from_legacy": True, "time_zone": CHICAGO}
        kept = ["contracts", "customers", "shared", "by_duckdb", "recent"]
        plan_file.write_text("".join(f"{json.dumps(plan[name])}\n" for name in kept))

        ours.command("convert", "--tables", plan_file, "--in-place", "--backup", originals, "--to", "corrected")
        ours.command("verify", "--tables", plan_file, originals, "--report", tmp_path / "proof.html")
        ours.command("verify", lake / "customers", tmp_path / "by_spark", "--any-order")
        ours.command("inspect", "--tables", plan_file, "--check")

        for (table, zone), expected in shown.items():
            new.sql(f"SET spark.sql.session.timeZone={zone}")
            of_writer = rows.replace("ORDER", f"WHERE id BETWEEN {expected[0][0]} AND {expected[-1][0]} ORDER")
            assert new.read(lake / table, of_writer) == expected, (table, zone)
            assert pq.read_table(lake / table)["at"].type.unit == "us"


def test_a_cluster_in_another_zone_finds_the_sentinels_of_an_export(sparks, in_zone, tmp_path):
    in_zone(NEWEST, "Asia/Tokyo").write(history(*HISTORIES["midnights"]), tmp_path / "t", mode="corrected")
    export = ["--to", "legacy", "--time-zone", "Asia/Tokyo", "--output-time-zone", sparks(OLD).zone, "--verify"]
    assert b"--keep" in ours.command("convert", tmp_path / "t", tmp_path / "refused", *export, status=1).stderr
    for keep, found in ("instants", 0), ("wall-clocks", 24):
        ours.command("convert", tmp_path / "t", tmp_path / keep, *export, "--keep", keep)
        assert sparks(OLD).read(tmp_path / keep, "SELECT count(*) FROM t WHERE at = timestamp('0001-01-01')") == [
            [found]
        ]
