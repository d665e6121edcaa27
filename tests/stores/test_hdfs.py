"""A table of Spark 2.4.8 on HDFS is migrated there, and Spark 4 reads it."""

import socket

import labels
import ours
from files import legacy_file
from session import NEWEST, OLD, Spark

ZONE = "America/Los_Angeles"
# Spark escapes the colon and the percent sign in the folder's name.
PARTITION = "100% at 12:00"


def test_spark_4_reads_the_migrated_table_of_spark_2(hdfs, use):
    legacy, fixed = f"{hdfs.root}/warehouse/t", f"{hdfs.root}/warehouse/fixed"
    with Spark(OLD, ZONE) as spark:
        spark.write(f"SELECT *, '{PARTITION}' p FROM ({labels.as_sql('int96')})", legacy, partition_by=("p",))
    hdfs.shell("-chgrp", "-R", "analysts", legacy)
    hdfs.shell("-chmod", "-R", "750", legacy)

    ours.command("inspect", legacy, "--check", status=3)
    labels.assert_holds_the_labels(ours.cat(legacy, "--time-zone", ZONE), "int96", ZONE)
    use(hdfs.environment)
    ours.command(
        "convert",
        "hdfs:///warehouse/t",
        fixed.replace(hdfs.root, "hdfs://"),
        "--to",
        "corrected",
        "--time-zone",
        ZONE,
        "--verify",
    )
    ours.command("inspect", fixed, "--check")
    modes = hdfs.modes("warehouse/fixed")
    assert modes.pop("_SUCCESS")
    assert sorted(modes.values()) == [("-rwxr-x---", "analysts"), ("drwxr-x---", "analysts")]

    with Spark(NEWEST, ZONE) as spark:
        query = f"SELECT string(day), string(at) FROM t WHERE p = '{PARTITION}' ORDER BY id"
        assert spark.read(fixed, query, mode="") == labels.as_text("int96")

    use({"HADOOP_USER_NAME": "stranger"})
    error = ours.command("cat", fixed, status=1).stderr
    assert b"denied access" in error and b"HADOOP_USER_NAME" in error


def test_two_names_of_one_cluster_do_not_hide_an_overlap(hdfs, use):
    use(hdfs.environment)
    hdfs.put("overlap/a", legacy_file(1))
    convert = ["convert", "hdfs:///overlap", f"{hdfs.root}/overlap", "--to", "corrected", "--overwrite"]
    assert b"the output is the input" in ours.command(*convert, status=1).stderr


def test_an_empty_base_folder_supersedes_hives_deltas(hdfs):
    hdfs.put("truncated/delta_0000001_0000001/a", legacy_file(1))
    hdfs.put("truncated/delta_0000003_0000003/a", legacy_file(2))
    hdfs.shell("-mkdir", "/truncated/base_0000002")
    assert ours.cat(f"{hdfs.root}/truncated").num_rows == 2


def test_a_name_node_that_is_down_or_silent_cannot_be_reached():
    with socket.socket() as node:
        node.bind(("127.0.0.1", 0))
        url = f"hdfs://127.0.0.1:{node.getsockname()[1]}/t"
        assert b"cannot be reached (Connection refused" in ours.command("cat", url, status=1).stderr
        node.listen()
        error = ours.command("cat", url, "--storage-option", "timeout=1s", status=1).stderr
        assert b"cannot be reached (no answer within 1s)" in error
