"""After a repair or an export, readers that do not rebase get the same rows, with Spark's dates."""

import json
import shutil
from datetime import datetime

import ours
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import tables
from deltalake import DeltaTable
from tables import (
    HISTORY,
    INT96,
    MICROS,
    REPAIR,
    WITH_VECTORS,
    YEAR_1,
    ZONE,
    actions,
    query,
    rows_of,
    sparks_rows,
    tree,
)


def convert(*arguments, status=0):
    return ours.command("convert", *arguments, status=status).stderr.decode()


@pytest.mark.parametrize("name", [MICROS, INT96])
def test_one_commit_swaps_the_affected_files(tmp_path, name):
    folder = tables.with_a_history(tmp_path, name)
    before = tree(folder)
    affected = 2 if name == MICROS else 3
    assert f"would convert {affected} files" in convert(folder, *REPAIR, "--dry-run")
    assert tree(folder) == before

    assert f"converted {affected} files with {12 * affected} rows" in convert(folder, *REPAIR)
    assert DeltaTable(folder).version() == 5
    assert rows_of(query(folder)) == rows_of(DeltaTable(folder).to_pyarrow_table()) == HISTORY
    assert query(folder, "SELECT id FROM t WHERE day = '0001-01-01'")["id"].to_pylist() == [1, 1, 1]
    assert DeltaTable(folder).to_pyarrow_table(filters=[("day", "=", YEAR_1)]).num_rows == 3
    assert len(actions(folder, 5, "add")) == len(actions(folder, 5, "remove")) == affected
    # Spark 4 rebases only a file that records its Spark version, which 2.4.5 did not.
    changes = {action["dataChange"] for kind in ["add", "remove"] for action in actions(folder, 5, kind)}
    assert changes == {name == MICROS}

    repaired = tree(folder)
    assert before.items() <= repaired.items()
    assert rows_of(ours.cat(folder, *ZONE, "--table-version", "4")) == HISTORY
    assert f"{affected} already done" in convert(folder, *REPAIR)
    assert tree(folder) == repaired
    ours.command("inspect", folder, "--check")


def test_the_statistics_of_a_new_file_are_true(tmp_path):
    add = tables.with_vectors(tmp_path)
    # Left are 1001-01-01 01:02:03.123456 and the last microsecond before 1970.
    tables.delete_by_vector(tmp_path, add, [1, 2, 3, 4, 5, 6, 7, 9, 10])
    convert(tmp_path, *REPAIR)
    (new,) = [add for add in actions(tmp_path, 3, "add") if add["partitionValues"] == {"p": "a"}]
    assert new["size"] == (tmp_path / new["path"]).stat().st_size
    statistics = json.loads(new["stats"])
    assert statistics["numRecords"] == 3
    assert statistics["nullCount"] == {"id": 0, "day": 1, "at": 1, "nested": {"days": 0, "at": 0}}
    assert statistics["minValues"] == {"id": 0, "day": "1001-01-01", "at": "1001-01-01T08:55:01.123Z"}
    assert statistics["maxValues"] == {"id": 11, "day": "1969-12-31", "at": "1970-01-01T00:00:00.000Z"}


def test_an_instant_in_the_year_10000_has_no_bound_and_is_found(tmp_path):
    folder = tables.of_sparks_files(tmp_path, {"a": "field/customers"})
    convert(folder, *REPAIR)
    statistics = json.loads(actions(folder, 1, "add")[0]["stats"])
    assert statistics["maxValues"].get("ts_to") is None
    table = DeltaTable(folder)
    times = table.to_pyarrow_table(engine="datafusion")["ts_to"]
    for engine in ["pyarrow", "datafusion"]:
        for operator, is_kept in [(">", pc.greater), ("<", pc.less)]:
            filters = [("ts_to", operator, datetime(2200, 1, 1))]
            expected = pc.sum(is_kept(times, datetime(2200, 1, 1))).as_py()
            assert table.to_pyarrow_table(filters=filters, engine=engine).num_rows == expected > 0


@pytest.mark.parametrize("kind", ["i", "u"])
def test_deleted_rows_stay_deleted(tmp_path, kind):
    tables.with_vectors(tmp_path, kind)
    convert(tmp_path, *REPAIR)
    assert rows_of(query(tmp_path)) == rows_of(ours.cat(tmp_path)) == WITH_VECTORS


def field_ids(path):
    return [
        line.split("field_id=")[1].split()[:2]
        for line in str(pq.ParquetFile(path).schema).splitlines()[2:]
        if "field_id" in line
    ]


@pytest.mark.parametrize("mode", ["name", "id"])
@pytest.mark.parametrize("deleted", [[], [0, 5, 6, 7, 8, 9]])
def test_field_ids_and_physical_names_survive(tmp_path, mode, deleted):
    add = tables.with_column_mapping(tmp_path, mode)
    if deleted:
        tables.delete_by_vector(tmp_path, add, deleted)
    convert(tmp_path, *REPAIR)
    (new,) = actions(tmp_path, DeltaTable(tmp_path).version(), "add")
    assert field_ids(tmp_path / new["path"]) == field_ids(tmp_path / add["path"]) != []
    assert json.loads(new["stats"])["minValues"]["col-4"] == {"col-5": "0001-01-01"}
    assert rows_of(ours.cat(tmp_path)) == sparks_rows("a/b", deleted)
    # deltalake finds columns by their names alone.
    if mode == "name":
        assert rows_of(query(tmp_path, "SELECT p, id, day, at FROM t")) == sparks_rows("a/b", deleted)
        assert query(tmp_path, "SELECT id FROM t WHERE day = '0001-01-01'")["id"].to_pylist() == [1]


@pytest.mark.parametrize("feature", ["rowTracking", "icebergCompatV2", "someFutureFeature"])
def test_a_table_that_may_not_be_rewritten_is_read_but_left_alone(tmp_path, feature):
    folder = tables.of_sparks_files(tmp_path, {"a": MICROS})
    tables.commit(folder, tables.protocol(writer=[feature, "domainMetadata"]))
    before = tree(folder)
    assert feature in convert(folder, *REPAIR, status=1)
    assert tree(folder) == before
    assert rows_of(ours.cat(folder, *ZONE)) == sparks_rows("a")


@pytest.mark.parametrize(
    ("setting", "feature"), [("appendOnly", "appendOnly"), ("enableChangeDataFeed", "changeDataFeed")]
)
def test_only_a_repair_that_overrides_the_footer_counts_as_a_change(tmp_path, setting, feature):
    overriding = ["--ignore-footer", "--datetime-rebase-mode", "legacy", "--int96-rebase-mode", "legacy"]
    folder = tables.of_sparks_files(tmp_path / "t", {"a": INT96})
    DeltaTable(folder).alter.set_table_properties({f"delta.{setting}": "true"})
    assert feature in convert(folder, *REPAIR, *overriding, status=1)
    assert feature in convert(folder, *REPAIR, "--replace-invalid-utf8", status=1)
    convert(folder, *REPAIR)
    assert rows_of(query(folder)) == sparks_rows("a")

    other = tables.of_sparks_files(tmp_path / "other", {"a": INT96})
    convert(other, *REPAIR, *overriding)
    assert [action["dataChange"] for kind in ["add", "remove"] for action in actions(other, 1, kind)] == [True, True]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--in-place", "--to", "corrected"], "--time-zone"),
        (["--in-place", "--to", "corrected"], "nothing was committed"),
        (["--in-place", "--to", "corrected", "--time-zone", "Asia/Tokyo"], "--trust-time-zone"),
        (["--in-place", "--to", "legacy", *ZONE], "only to the corrected"),
        ([*REPAIR, "--wall-clock"], "keeps the types"),
        ([*REPAIR, "--table-version", "0"], "only the latest"),
    ],
)
def test_a_repair_that_fails_leaves_the_table_as_it_was(tmp_path, flags, words):
    # The second file records its zone, and could be converted.
    folder = tables.of_sparks_files(tmp_path, {"a": INT96, "b": "spark-4.3.0-legacy-int96"})
    if "legacy" in flags:
        flags = [*flags, "--output-time-zone", "America/Los_Angeles"]
    before = tree(folder)
    assert words in convert(folder, *flags, status=1)
    assert tree(folder) == before


def test_a_table_with_a_constraint_is_repaired_unless_its_rows_would_change(tmp_path):
    folder = tables.of_sparks_files(tmp_path, {"a": INT96})
    DeltaTable(folder).alter.add_constraint({"positive": "id >= 0"})
    assert "checkConstraints" in convert(folder, *REPAIR, "--replace-invalid-utf8", status=1)
    convert(folder, *REPAIR)
    assert rows_of(query(folder)) == sparks_rows("a")


def test_the_times_of_commits_go_on_growing(tmp_path):
    folder = tables.of_sparks_files(tmp_path, {"a": MICROS})
    (metadata,) = actions(folder, 0, "metaData")
    in_2100 = 4_102_444_800_000
    settings = {"delta.enableInCommitTimestamps": "true", "delta.inCommitTimestampEnablementVersion": "1"}
    settings["delta.inCommitTimestampEnablementTimestamp"] = str(in_2100)
    enabling = [tables.protocol(writer=["inCommitTimestamp"]), {"metaData": {**metadata, "configuration": settings}}]
    tables.commit(folder, {"commitInfo": {"inCommitTimestamp": in_2100}}, *enabling)
    convert(folder, *REPAIR)
    first_line = (folder / "_delta_log" / f"{2:020}.json").read_text().splitlines()[0]
    assert json.loads(first_line)["commitInfo"]["inCommitTimestamp"] == in_2100 + 1
    assert rows_of(query(folder)) == sparks_rows("a")


def test_a_null_partition_stays_null(tmp_path):
    folder = tables.of_sparks_files(tmp_path, {"__HIVE_DEFAULT_PARTITION__": MICROS})
    convert(folder, *REPAIR)
    assert [add["partitionValues"] for add in actions(folder, 1, "add")] == [{"p": None}]
    assert query(folder, "SELECT id FROM t WHERE p IS NULL AND day = '0001-01-01'")["id"].to_pylist() == [1]


def test_a_warehouse_backs_up_only_its_plain_tables(tmp_path):
    delta = tables.of_sparks_files(tmp_path / "db" / "delta", {"a": MICROS})
    (tmp_path / "db" / "plain").mkdir()
    shutil.copy(tables.TESTDATA / f"{MICROS}.parquet", tmp_path / "db" / "plain" / "file")
    assert "--no-backup" in convert(tmp_path / "db", *REPAIR, status=2)

    convert(tmp_path / "db", tmp_path / "out", "--to", "corrected", *ZONE)
    assert rows_of(pq.read_table(tmp_path / "out" / "delta")) == sparks_rows("a")
    assert "converted 2 files" in convert(tmp_path / "db", *REPAIR, "--backup", tmp_path / "backup")
    assert [path.name for path in tree(tmp_path / "backup") if path.suffix != ".json"] == ["file"]
    assert rows_of(query(delta)) == sparks_rows("a")


def test_an_export_has_the_live_rows_as_a_plain_folder(tmp_path):
    folder = tables.with_a_history(tmp_path / "t")
    convert(folder, tmp_path / "out", "--to", "corrected", "--verify", *ZONE)
    assert rows_of(pq.read_table(tmp_path / "out")) == HISTORY
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["_SUCCESS", "p=a", "p=b", "p=c", "p=new"]

    convert(folder, tmp_path / "first", "--to", "corrected", "--table-version", "0", *ZONE)
    assert pq.read_table(tmp_path / "first").num_rows == 48
    convert(folder, tmp_path / "part", "--to", "corrected", "--include", "p=a", *ZONE)
    assert not (tmp_path / "part" / "_SUCCESS").exists()


def test_an_export_has_the_tables_names_and_follows_its_deletes(tmp_path):
    folder, out = tmp_path / "t", tmp_path / "out"
    add = tables.with_column_mapping(folder, "id")
    flags = ["--to", "corrected", "--verify", *ZONE]
    convert(folder, out, *flags)
    exported = pq.read_table(out)
    assert exported.column_names == ["id", "day", "at", "order", "orders", "added", "p"]
    assert rows_of(exported) == sparks_rows("a/b")
    assert "1 already done" in convert(folder, out, *flags)

    # The data file is the same, but not its rows.
    tables.delete_by_vector(folder, add, [1])
    assert "--sync" in convert(folder, out, *flags, status=1)
    convert(folder, out, *flags, "--sync")
    assert rows_of(pq.read_table(out)) == sparks_rows("a/b", deleted=[1])


def test_an_export_follows_a_table_that_has_lost_all_its_rows(tmp_path):
    folder = tables.of_sparks_files(tmp_path / "t", {"a": MICROS})
    convert(folder, tmp_path / "out", "--to", "corrected", *ZONE)
    DeltaTable(folder).delete()
    convert(folder, tmp_path / "out", "--to", "corrected", "--sync", *ZONE)
    assert list(tree(tmp_path / "out")) == [tmp_path / "out" / "_SUCCESS"]
    assert "converted 0 files" in convert(folder, *REPAIR)
    ours.command("inspect", folder, "--check")


def test_under_column_mapping_a_new_file_gets_field_ids(tmp_path):
    add = tables.with_column_mapping(tmp_path, "name")
    file = tmp_path / add["path"]
    stored = pq.read_table(file)
    order = pa.struct({"col-5": pa.date32()})
    orders = pa.list_(pa.struct({"col-10": pa.date32()}))
    without_ids = pa.schema({"col-2": pa.date32(), "col-4": order, "col-6": orders})
    rows = pa.table({field.name: stored[field.name].cast(field.type) for field in without_ids}, without_ids)
    with pq.ParquetWriter(file, without_ids, store_schema=False) as writer:
        writer.write_table(rows)
        writer.add_key_value_metadata({"org.apache.spark.version": "2.4.5"})
    tables.commit(tmp_path, {"add": {**add, "size": file.stat().st_size}})

    ours.command("convert", tmp_path, *REPAIR)
    [new] = actions(tmp_path, 2, "add")
    day, order, orders = pq.read_schema(tmp_path / new["path"])
    fields = [day, order, order.type[0], orders, orders.type.value_type[0]]
    assert [int(field.metadata[b"PARQUET:field_id"]) for field in fields] == [2, 4, 5, 6, 10]


def test_a_file_without_a_partition_column_that_new_ones_must_store_is_refused(tmp_path):
    folder = tables.of_sparks_files(tmp_path, {"a": MICROS})
    tables.commit(folder, tables.protocol(writer=["materializePartitionColumns"]))
    before = tables.tree(folder)
    assert b"materializePartitionColumns" in ours.command("convert", folder, *REPAIR, status=1).stderr
    assert tables.tree(folder) == before
