"""A partitioned directory of two Sparks is inspected and converted, and then needs no options anywhere."""

import json

import duckdb
import labels
import ours
import pyarrow.compute as pc
import pyarrow.parquet as pq
from session import NEWEST, OLD

# Each writer has a partition to itself, and its name needs Spark's escaping.
WRITERS = {"2:old": (OLD, ""), "4:legacy": (NEWEST, "legacy"), "4:corrected": (NEWEST, "corrected")}


def test_a_converted_folder_reads_right_in_spark_4_pyarrow_and_duckdb(sparks, tmp_path):
    lake, fixed, zone = tmp_path / "lake", tmp_path / "fixed", sparks(NEWEST).zone
    for name, (version, mode) in WRITERS.items():
        query = f"SELECT *, '{name}' writer FROM ({labels.as_sql('int96')})"
        sparks(version).write(query, lake, mode=mode, partition_by=("writer",))

    reports = map(json.loads, ours.command("inspect", lake, "--json", "--check", status=3).stdout.splitlines())
    found = [(report["writer"], report["affected"], report["time_zone"]) for report in reports]
    assert found == [(f"Spark {OLD}", True, None), (f"Spark {NEWEST}", False, None), (f"Spark {NEWEST}", True, zone)]

    assert b"--time-zone" in ours.command("convert", lake, fixed, "--to", "corrected", status=1).stderr
    assert not (fixed / "_SUCCESS").exists()
    ours.command("convert", lake, fixed, "--to", "corrected", "--time-zone", zone, "--overwrite", "--verify")
    assert (fixed / "_SUCCESS").exists()
    ours.command("inspect", fixed, "--check")

    by_duckdb = duckdb.read_parquet(str(fixed / "*" / "*.parquet"), hive_partitioning=True).to_arrow_table()
    for name in WRITERS:
        query = f"SELECT string(day), string(at) FROM t WHERE writer = '{name}' ORDER BY id"
        assert sparks(NEWEST).read(fixed, query, mode="") == labels.as_text("int96")
        for table in [pq.read_table(fixed), by_duckdb]:
            labels.assert_holds_the_labels(table.filter(pc.field("writer") == name), "int96", zone)
