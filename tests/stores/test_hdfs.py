"""A table of Spark 2.4.8 on HDFS is migrated there, and Spark 4 reads it."""

import socket
import subprocess

import labels
import ours
from files import legacy_file
from servers import write_hadoop_conf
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
    assert sorted(modes.values()) == [("-rw-r-----", "analysts"), ("drwxr-x---", "analysts")]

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


def test_new_folders_follow_the_umask_and_are_never_more_open_than_their_inputs(hdfs, tmp_path):
    (tmp_path / "p=1").mkdir()
    # It is sent in more than one block.
    (tmp_path / "p=1" / "a").write_bytes(legacy_file(700_000))
    root = f"{hdfs.root}/modes-{tmp_path.name}"
    ours.command("convert", tmp_path, f"{root}/in", "--to", "corrected")
    ours.command("convert", tmp_path / "p=1" / "a", f"{root}/single/a", "--to", "corrected")
    hdfs.shell("-chmod", "707", f"{root}/in/p=1")
    ours.command("convert", f"{root}/in", f"{root}/out", "--to", "corrected")
    modes = {key: mode for key, (mode, _) in hdfs.modes(f"modes-{tmp_path.name}").items() if mode.startswith("d")}
    assert modes.pop("out/p=1") == "drwx---r-x"
    assert modes == dict.fromkeys(["in", "in/p=1", "single", "out"], "drwxr-xr-x") | {"in/p=1": "drwx---rwx"}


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


def test_name_nodes_are_found_as_hadoop_finds_them(hdfs, use, tmp_path):
    hdfs.put("found/a", legacy_file(3))
    use({"HADOOP_CONF_DIR": tmp_path})
    node = hdfs.root.removeprefix("hdfs://")
    properties = {
        "dfs.ha.namenodes.pair": "gone, live",
        "dfs.namenode.rpc-address.pair.live": node,
        "dfs.namenode.rpc-address.single": node,
    }
    write_hadoop_conf(tmp_path / "hdfs-site.xml", properties)
    assert ours.cat("hdfs://pair/found").num_rows == ours.cat("hdfs://single/found").num_rows == 3


def test_a_url_without_a_port_means_8020():
    # An address of loopback on which no real name node of this machine listens.
    with socket.create_server(("127.80.20.1", 8020)):
        error = ours.command("cat", "hdfs://127.80.20.1/t", "--storage-option", "timeout=1s", status=1).stderr
    assert b"no answer within 1s" in error


def test_a_mount_table_is_followed_and_hides_no_overlap(hdfs, use, tmp_path):
    hdfs.put("volume/t/a", legacy_file(3))
    use({"HADOOP_CONF_DIR": tmp_path})
    write_hadoop_conf(tmp_path / "mounts.xml", {"fs.viewfs.mounttable.all.link./data/sales": f"{hdfs.root}/volume"})
    include = '<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="mounts.xml"/>'
    (tmp_path / "core-site.xml").write_text(f"<configuration>{include}</configuration>")

    assert ours.cat("viewfs://all/data/sales/t").num_rows == 3
    convert = ["convert", "viewfs://all/data/sales/t", f"{hdfs.root}/volume/t", "--to", "corrected", "--overwrite"]
    assert b"the output is the input" in ours.command(*convert, status=1).stderr
    assert b"mount point /data/sales below it" in ours.command("cat", "viewfs://all/data", status=1).stderr
    assert b"no entry of fs.viewfs.mounttable.all" in ours.command("cat", "viewfs://all/data/salesmen", status=1).stderr


def test_a_file_that_is_open_for_append_is_said_to_be_written(hdfs):
    hdfs.put("open/a", legacy_file(1))
    with subprocess.Popen(hdfs.shell_command("-appendToFile", "-", "/open/a"), stdin=subprocess.PIPE) as writer:
        writer.stdin.write(bytes(1 << 20))
        writer.stdin.flush()
        assert b"still being written" in ours.command("cat", f"{hdfs.root}/open", status=1).stderr
