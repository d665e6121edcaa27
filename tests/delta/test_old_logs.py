"""Logs in the shapes that Delta on Spark 2.4 and other writers leave, written line by line."""

import json
import threading
from datetime import date

import ours
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tables
from deltalake import DeltaTable
from tables import INT96, MICROS, REPAIR, actions, commit, tree


def field(name, data_type, nullable=True):
    return {"name": name, "type": data_type, "nullable": nullable, "metadata": {}}


def table_of(folder, rows, fields, partitions=None, **in_add):
    """One file, `a b.parquet`, in one commit."""
    folder.mkdir(exist_ok=True)
    pq.write_table(pa.table(rows), folder / "a b.parquet")
    schema = json.dumps({"type": "struct", "fields": fields})
    metadata = {"id": "t", "format": {"provider": "parquet", "options": {}}, "configuration": {}}
    size = (folder / "a b.parquet").stat().st_size
    add = {"path": "a%20b.parquet", "size": size, "modificationTime": 0, "dataChange": True}
    commit(
        folder,
        {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}},
        {"metaData": {**metadata, "schemaString": schema, "partitionColumns": list(partitions or {})}},
        {"add": {**add, "partitionValues": partitions or {}, **in_add}},
    )
    return folder


def test_a_text_maximum_that_was_cut_loses_no_row(tmp_path):
    text = "a" * 32 + "\N{BLOSSOM} tail"
    stats = {"numRecords": 1, "minValues": {"s": text[:32]}, "maxValues": {"s": text[:32] + "\ufffd"}}
    table_of(tmp_path, {"s": [text]}, [field("s", "string")], stats=json.dumps(stats))
    assert ours.cat(tmp_path, "--where", f"s = '{text}'").num_rows == 1


@pytest.mark.parametrize(
    "spelling", ["./a%20b.parquet", "%61%20b.parquet", "{}/a%20b.parquet", "file:{}/a%20b.parquet"]
)
def test_a_removed_file_stays_removed_however_it_is_spelled(tmp_path, spelling):
    table_of(tmp_path, {"id": [1]}, [field("id", "long")])
    commit(tmp_path, {"remove": {"path": spelling.format(tmp_path), "dataChange": True}})
    assert ours.cat(tmp_path, "--table-version", "0").num_rows == 1
    assert ours.cat(tmp_path).num_rows == 0


def test_an_absolute_path_and_a_stale_hint(tmp_path):
    table_of(tmp_path, {"id": [1]}, [field("id", "long")], path=f"{tmp_path}/a%20b.parquet")
    (tmp_path / "_delta_log" / "_last_checkpoint").write_text('{"version": 0, "size": 3}')
    assert ours.cat(tmp_path)["id"].to_pylist() == [1]


def test_the_types_and_the_partitions_of_spark_2_4(tmp_path):
    vector = {"type": "udt", "class": "V", "sqlType": {"type": "struct", "fields": [field("size", "long", False)]}}
    fields = [field("v", vector), field("nothing", "null"), field("added", "long", False), field("p", "date")]
    table_of(tmp_path, {"v": [{"size": 2}]}, fields, {"p": "1500-02-29"})
    assert ours.cat(tmp_path).to_pylist() == [{"v": {"size": 2}, "nothing": None, "added": None, "p": date(1500, 3, 1)}]


def test_nanoseconds_are_cut_to_the_tables_microseconds(tmp_path):
    table_of(tmp_path, {"at": pa.array([1_999], pa.timestamp("ns", "UTC"))}, [field("at", "timestamp")])
    assert ours.cat(tmp_path)["at"].cast(pa.int64()).to_pylist() == [1]
    assert ours.cat(tmp_path, "--where", "at = '1970-01-01T00:00:00.000001Z'").num_rows == 1


@pytest.mark.parametrize(("other", "words"), [(".hoodie", b"Hudi"), ("_symlink_format_manifest", b"GENERATE")])
def test_a_table_with_a_second_list_of_its_files_is_read_but_not_repaired(tmp_path, other, words):
    tables.of_sparks_files(tmp_path, {"a": MICROS})
    (tmp_path / other).mkdir()
    before = tree(tmp_path)
    assert ours.cat(tmp_path, *tables.ZONE).num_rows == 12
    assert words in ours.command("convert", tmp_path, *REPAIR, status=1).stderr
    assert tree(tmp_path) == before


def test_a_repair_keeps_the_tags_and_logs_no_nan(tmp_path):
    rows = {"day": pa.array([-719_164] * 2, pa.date32()), "x": [1.0, float("nan")], "y": [float("nan")] * 2}
    kept = {"tags": {"ZCUBE_ID": "7"}, "clusteringProvider": "liquid"}
    table_of(tmp_path, rows, [field("day", "date"), field("x", "double"), field("y", "double")], **kept)
    ours.command("convert", tmp_path, *REPAIR, "--datetime-rebase-mode", "legacy")
    (add,) = actions(tmp_path, 1, "add")
    assert kept.items() <= add.items() and add["dataChange"]
    stats = json.loads(add["stats"])
    assert stats["maxValues"] == {"day": "0001-01-01"} and "y" not in stats["minValues"]


def test_a_repair_gets_its_commit_through_beside_many_appends(tmp_path):
    tables.of_sparks_files(tmp_path, {"a": INT96, "b": INT96})
    log, is_over, appended = tmp_path / "_delta_log", threading.Event(), []

    def append(version):
        """As a writer does whose commit fails if another has taken its version."""
        (tmp_path / "next").write_text(json.dumps({"txn": {"appId": "stream", "version": version}}))
        try:
            (log / f"{version:020}.json").hardlink_to(tmp_path / "next")
            appended.append(version)
        except FileExistsError:
            pass
        (tmp_path / "next").unlink()

    def keep_appending():
        version = len(appended) + 1
        while not is_over.wait(1 / 50):
            append(version)
            version += 1

    for version in range(1, 1000):
        append(version)
    writer = threading.Thread(target=keep_appending)
    writer.start()
    try:
        ours.command("convert", tmp_path, *REPAIR)
    finally:
        is_over.set()
        writer.join()
    assert len(appended) > 1000
    assert all(uri.endswith("-rebased.parquet") for uri in DeltaTable(tmp_path).file_uris())
