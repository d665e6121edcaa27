"""A repair is undone by a commit, which the deltalake package reads."""

import json
import shutil

import ours
import pytest
import tables
from deltalake import DeltaTable, convert_to_deltalake
from tables import HISTORY, INT96, MICROS, REPAIR, WITH_VECTORS, ZONE, actions, query, rows_of, tree


def restore(*arguments, status=0):
    return ours.command("restore", *arguments, status=status).stderr.decode()


def test_the_originals_come_back_after_two_repairs(tmp_path):
    folder = tables.with_a_history(tmp_path)
    files, stored = set(DeltaTable(folder).file_uris()), rows_of(query(folder))
    ours.command("convert", folder, *REPAIR)
    ours.command("verify", folder, folder, "--table-version", "4", *ZONE)
    ours.command("convert", folder, *REPAIR, "--timestamp-type", "int96")
    repaired = tree(folder)
    assert "would restore 4 files" in restore(folder, "--dry-run")
    assert tree(folder) == repaired

    restore(folder)
    assert (set(DeltaTable(folder).file_uris()), rows_of(query(folder))) == (files, stored)
    assert rows_of(ours.cat(folder, *ZONE)) == HISTORY
    assert all(add["dataChange"] and add["stats"] for add in actions(folder, 7, "add"))
    assert "restored 0 files; 4 already done" in restore(folder)
    assert DeltaTable(folder).version() == 7


def test_an_original_comes_back_with_its_deletion_vector(tmp_path):
    tables.with_vectors(tmp_path)
    ours.command("convert", tmp_path, *REPAIR)
    assert "restored 2 files" in restore(tmp_path)
    assert rows_of(ours.cat(tmp_path, *ZONE)) == WITH_VECTORS
    assert query(tmp_path).num_rows == len(WITH_VECTORS)


def test_no_deleted_row_comes_back_and_no_vacuumed_file(tmp_path):
    folder = tables.of_sparks_files(tmp_path, dict.fromkeys("abcd", MICROS))
    ours.command("convert", folder, *REPAIR)
    DeltaTable(folder).delete("p = 'a'")
    (add,) = [add for add in actions(folder, 1, "add") if add["partitionValues"] == {"p": "b"}]
    tables.delete_by_vector(folder, add, [0])
    (folder / "p=c" / "part-0.parquet").unlink()
    rows = rows_of(ours.cat(folder, *ZONE))

    told = restore(folder, status=3)
    assert all(part in told for part in ["no longer in the table", "were deleted", "VACUUM", "restored 1 file;"])
    assert rows_of(ours.cat(folder, *ZONE)) == rows


def test_a_backup_undoes_only_its_own_commits(tmp_path):
    warehouse = tmp_path / "db"
    for name in ["earlier", "later"]:
        tables.of_sparks_files(warehouse / name, {"a": MICROS})
    (warehouse / "plain").mkdir()
    shutil.copy(tables.TESTDATA / f"{MICROS}.parquet", warehouse / "plain")
    ours.command("convert", warehouse / "earlier", *REPAIR)
    ours.command("convert", warehouse, *REPAIR, "--backup", tmp_path / "saved")

    assert "restored 2 files" in restore(warehouse, "--backup", tmp_path / "saved")
    assert [DeltaTable(warehouse / name).version() for name in ["earlier", "later"]] == [1, 2]


def test_a_restore_changes_data_only_if_the_repair_did(tmp_path):
    folder = tables.of_sparks_files(tmp_path, {"a": INT96})
    ours.command("convert", folder, *REPAIR)
    restore(folder)
    assert [add["dataChange"] for add in actions(folder, 2, "add")] == [False]


def test_a_repair_dates_its_removals_so_that_a_vacuum_spares_the_originals(tmp_path):
    folder = tables.of_sparks_files(tmp_path, {"a": MICROS})
    ours.command("convert", folder, *REPAIR)
    assert DeltaTable(folder).vacuum(dry_run=True) == []


def test_a_table_that_has_become_append_only_is_not_restored(tmp_path):
    folder = tables.of_sparks_files(tmp_path, {"a": MICROS})
    ours.command("convert", folder, *REPAIR)
    DeltaTable(folder).alter.set_table_properties({"delta.appendOnly": "true"})
    assert "appendOnly" in restore(folder, status=1)
    assert DeltaTable(folder).version() == 2


@pytest.mark.parametrize(("expired", "status", "words"), [(1, 0, "restored 1 file"), (2, 3, "no longer has")])
def test_a_restore_needs_the_commit_of_the_repair_but_no_earlier_one(tmp_path, expired, status, words):
    folder = tables.of_sparks_files(tmp_path, {"a": MICROS})
    ours.command("convert", folder, *REPAIR)
    tables.append_modern(folder, "new", [7])
    DeltaTable(folder).create_checkpoint()
    for version in range(expired):
        (folder / "_delta_log" / f"{version:020}.json").unlink()
    assert words in restore(folder, status=status)
    assert rows_of(ours.cat(folder, *ZONE)) == [*tables.sparks_rows("a"), ("new", 7, 7, 0)]


def test_a_file_that_a_log_has_adopted_since_its_repair_stays(tmp_path):
    folder = tmp_path / "db" / "t"
    folder.mkdir(parents=True)
    shutil.copy(tables.TESTDATA / f"{MICROS}.parquet", folder)
    ours.command("convert", folder.parent, *REPAIR, "--backup", tmp_path / "saved")
    convert_to_deltalake(folder)
    adopted = tree(folder)
    assert "a log owns this file" in restore(folder.parent, "--backup", tmp_path / "saved", status=3)
    assert tree(folder) == adopted


@pytest.mark.parametrize("has_backup", [True, False])
def test_a_listed_table_is_restored_with_or_without_the_backup(tmp_path, has_backup):
    folder = tables.of_sparks_files(tmp_path / "t", {"a": MICROS})
    files = DeltaTable(folder).file_uris()
    (tmp_path / "list").write_text(json.dumps({"name": "t", "location": str(folder)}))
    listed, backup = ["--tables", tmp_path / "list"], ["--backup", tmp_path / "saved"]
    ours.command("convert", *listed, *REPAIR, *backup)
    assert "restored 1 file" in restore(*listed, *(backup if has_backup else []))
    assert DeltaTable(folder).file_uris() == files


def test_an_original_whose_deletion_vector_is_gone_stays_out(tmp_path):
    tables.with_vectors(tmp_path)
    ours.command("convert", tmp_path, *REPAIR)
    (vector,) = tmp_path.rglob("deletion_vector_*")
    vector.unlink()
    assert "restored 1 file;" in restore(tmp_path, status=3)
    assert rows_of(ours.cat(tmp_path, *ZONE)) == WITH_VECTORS


def test_the_compaction_of_another_writer_is_no_repair(tmp_path):
    folder = tables.of_sparks_files(tmp_path, {"a": MICROS})
    (add,) = actions(folder, 0, "add")
    shutil.copy(folder / add["path"], folder / "p=a" / "compacted.parquet")
    info = {"operation": "OPTIMIZE", "engineInfo": "Apache-Spark/3.5.1 Delta-Lake/3.2.0", "readVersion": 0}
    removal = {key: add[key] for key in ["path", "partitionValues", "size", "dataChange"]}
    tables.commit(folder, {"commitInfo": info}, {"remove": removal}, {"add": {**add, "path": "p=a/compacted.parquet"}})
    assert "restored 0 files; 0 already done, 0 kept" in restore(folder)
