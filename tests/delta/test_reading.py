"""The command reads the live rows of a Delta table, with Spark's dates."""

import json
import re
import shutil
from datetime import UTC, date, datetime

import ours
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
import tables
from deltalake import DeltaTable, Field, write_deltalake
from tables import HISTORY, INT96, MICROS, WITH_VECTORS, YEAR_1, ZONE, actions, commit, rows_of, sparks_rows


def sql(folder, statement, *flags):
    printed = ours.command("sql", statement, "--table", f"t={folder}", "--format", "arrow", *ZONE, *flags)
    return pa.ipc.open_stream(printed.stdout).read_all()


def error_of(*arguments):
    return ours.command(*arguments, status=1).stderr.decode()


@pytest.mark.parametrize("name", [MICROS, INT96])
def test_the_live_rows_have_sparks_dates(tmp_path, name):
    folder = tables.with_a_history(tmp_path, name)
    assert -719_164 in tables.query(folder, "SELECT day FROM t")["day"].cast(pa.int32()).to_pylist()
    assert rows_of(ours.cat(folder, *ZONE)) == HISTORY
    assert rows_of(sql(folder, "SELECT * FROM t")) == HISTORY
    # deltalake declares INT96 to have no zone, so there its wall clock is that of UTC.
    label = "0001-01-01 00:00:00" if name == MICROS else "0001-01-01 07:52:58"
    assert ours.cat(folder, *ZONE, "--wall-clock", "--where", f"at = '{label}'")["id"].to_pylist() == [1, 1, 1]


def test_a_checkpoint_stands_for_the_commits_before_it(tmp_path):
    folder = tables.with_a_history(tmp_path)
    for version in [0, 1]:
        (folder / "_delta_log" / f"{version:020}.json").unlink()
    assert rows_of(ours.cat(folder, *ZONE)) == HISTORY
    assert "cannot give version 0; its latest is 4" in error_of("cat", folder, "--table-version", "0")


def test_an_earlier_version_is_read_until_its_files_are_vacuumed(tmp_path):
    folder = tables.with_a_history(tmp_path)
    first = [row for partition in ["a", "b", "c", "gone"] for row in sparks_rows(partition)]
    assert rows_of(ours.cat(folder, *ZONE, "--table-version", "0")) == first
    assert sql(folder, "SELECT count(*) n FROM t", "--table-version", "1")["n"].to_pylist() == [52]
    assert "its latest is 4" in error_of("cat", folder, "--table-version", "5")
    assert "not a Delta table" in error_of("cat", tables.TESTDATA / f"{MICROS}.parquet", "--table-version", "0")

    DeltaTable(folder).vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)
    assert "VACUUM" in error_of("cat", folder, "--table-version", "0")


def test_inspect_reports_only_live_files_and_suggests_no_backup(tmp_path):
    folder = tables.with_a_history(tmp_path / "t")
    reports = map(json.loads, ours.command("inspect", tmp_path, "--json", *ZONE).stdout.splitlines())
    assert [(report["table"], report["affected"]) for report in reports] == [
        (str(folder), affected) for affected in [True, True, False, False]
    ]
    text = ours.command("inspect", tmp_path, *ZONE).stdout.decode()
    assert "Delta version 4" in text
    assert f"convert {tmp_path} --in-place --to corrected" in text


def test_an_added_column_is_null_in_older_files(tmp_path):
    folder = tables.of_sparks_files(tmp_path, {"a": MICROS})
    DeltaTable(folder).alter.add_columns([Field("note", "string")])
    table = ours.cat(folder, *ZONE, "--where", "note IS NULL")
    assert table.column_names == tables.query(folder).column_names
    assert table["note"].to_pylist() == [None] * 12


def test_a_table_without_files_has_its_columns(tmp_path):
    DeltaTable.create(tmp_path, pa.schema({"p": pa.string(), "day": pa.date32()}), partition_by=["p"])
    for table in [ours.cat(tmp_path), sql(tmp_path, "SELECT * FROM t")]:
        assert (table.num_rows, table.column_names) == (0, ["p", "day"])
    assert "no such column" in error_of("cat", tmp_path, "--where", "typo = 1")


def test_partition_values_are_labels(tmp_path):
    folder = tables.of_sparks_files(tmp_path, {"0001-01-01": MICROS, "1500-03-01": MICROS}, partition_type="date")
    table = ours.cat(folder, *ZONE, "--where", "p = '0001-01-01' AND day = '0001-01-01'")
    assert table.select(["p", "day"]).to_pylist() == [{"p": YEAR_1, "day": YEAR_1}]


def test_odd_partition_values_are_read_and_exported_as_they_are(tmp_path):
    values = ["a/b=c", "100%25", "é #?", "__HIVE_DEFAULT_PARTITION__x", None]
    written = pa.table({"p": values, "id": range(5), "flag": [True] * 5})
    write_deltalake(tmp_path / "t 100%", written, partition_by=["p", "flag"])
    assert ours.cat(tmp_path / "t 100%").sort_by("id").equals(written)

    ours.command("convert", tmp_path / "t 100%", tmp_path / "out", "--to", "corrected")
    partitioning = ds.partitioning(pa.schema({"p": pa.string()}), flavor="hive")
    assert pq.read_table(tmp_path / "out", partitioning=partitioning).sort_by("id")["p"].to_pylist() == values


def test_a_timestamp_partition_without_an_offset_is_in_the_writers_zone(tmp_path):
    noon = datetime(2020, 1, 15, 12, tzinfo=UTC)
    write_deltalake(tmp_path, pa.table({"id": [1], "p": [noon]}), partition_by=["p"])
    (add,) = actions(tmp_path, 0, "add")
    for logged, hour in [("2020-01-15 12:00:00", 20), ("2020-01-15T12:00:00.000000Z", 12)]:
        commit(tmp_path, {"add": {**add, "partitionValues": {"p": logged}}})
        assert ours.cat(tmp_path, *ZONE)["p"].to_pylist() == [noon.replace(hour=hour)]
    assert ours.cat(tmp_path, *ZONE, "--wall-clock")["p"].to_pylist() == [datetime(2020, 1, 15, 4)]


@pytest.mark.parametrize("kind", ["i", "u", "p"])
def test_rows_in_a_deletion_vector_are_left_out(tmp_path, kind):
    tables.with_vectors(tmp_path, kind)
    by_deltalake = tables.query(tmp_path, "SELECT id FROM t WHERE p = 'a'")["id"].to_pylist()
    assert sorted(by_deltalake) == [1, 3, 4, 5, 6, 7, 8, 9, 10]

    assert rows_of(ours.cat(tmp_path, *ZONE)) == WITH_VECTORS
    assert sql(tmp_path, "SELECT count(*) n FROM t")["n"].to_pylist() == [21]
    assert ours.cat(tmp_path, *ZONE, "--where", "id < 5", "--limit", "4")["id"].to_pylist() == [1, 3, 4, 0]


def test_a_deletion_vector_that_does_not_fit_is_an_error(tmp_path):
    tables.delete_by_vector(tmp_path, tables.with_vectors(tmp_path), [0, 12])
    assert "part-0.parquet: its deletion vector does not fit" in error_of("cat", tmp_path, *ZONE)
    for file in tmp_path.glob("*.bin"):
        file.unlink()
    assert re.search("deletion_vector_.* is gone; if VACUUM", error_of("cat", tmp_path, *ZONE))


@pytest.mark.parametrize("mode", ["name", "id"])
def test_mapped_columns_have_the_tables_names_and_order(tmp_path, mode):
    add = tables.with_column_mapping(tmp_path, mode)
    tables.delete_by_vector(tmp_path, add, [0, 5, 6, 7, 8, 9, 11])
    for table in [ours.cat(tmp_path, *ZONE), sql(tmp_path, "SELECT * FROM t")]:
        assert table.column_names == ["p", "id", "day", "at", "order", "orders", "added"]
        assert rows_of(table) == sparks_rows("a/b", deleted=[0, 5, 6, 7, 8, 9, 11])
        assert table["added"].null_count == 5

    first = ours.cat(tmp_path, "--columns", "orders,id", "--where", "\"order\".placed = '0001-01-01' OR id = 10")
    assert first.to_pylist()[0] == {"orders": [{"placed": YEAR_1}], "id": 1}
    assert first["id"].to_pylist() == [1, 10]
    assert 'column "at"' in error_of("convert", tmp_path, tmp_path.parent / f"{mode}-out", "--to", "corrected")
    (report,) = map(json.loads, ours.command("inspect", tmp_path, "--json").stdout.splitlines())
    assert [column["path"] for column in report["columns"]] == ["day", "at", "order.placed", "orders.placed"]


def test_widened_columns_get_the_tables_types(tmp_path):
    folder = tables.of_sparks_files(tmp_path, {"a": MICROS})
    (metadata,) = actions(folder, 0, "metaData")
    widened = metadata["schemaString"].replace('"integer"', '"long"').replace('"type":"date"', '"type":"timestamp_ntz"')
    commit(
        folder, tables.protocol(["typeWidening", "timestampNtz"]), {"metaData": {**metadata, "schemaString": widened}}
    )
    table = ours.cat(folder, "--columns", "id,day", "--where", "day < '0001-01-01 00:00:01'")
    assert table.to_pylist() == [{"id": 1, "day": datetime(1, 1, 1)}]
    assert table["id"].type == pa.int64()


def test_filters_on_integers_that_became_doubles_find_their_rows(tmp_path):
    folder = tables.of_sparks_files(tmp_path, {"a": MICROS})
    (metadata,) = actions(folder, 0, "metaData")
    widened = {**metadata, "schemaString": metadata["schemaString"].replace('"integer"', '"double"')}
    commit(folder, tables.protocol(["typeWidening"]), {"metaData": widened})
    for condition, ids in [("id = 2", [2]), ("id < 1.5", [0, 1]), ("id > 10", [11]), ("id IN (1, 3.5)", [1])]:
        assert ours.cat(folder, "--columns", "id", "--where", condition)["id"].to_pylist() == ids


@pytest.mark.parametrize(
    ("condition", "least", "greatest"),
    [
        ("day = '0001-01-01'", {"day": "0000-12-30"}, {"day": "0000-12-30"}),
        ("day = '1000-03-01'", {"day": "1000-03-06"}, {"day": "1000-03-06"}),
        ("day = '0001-01-01'", {"day": "1000-02-29"}, {"day": "+10000-01-01"}),
        ("day = '9999-12-31'", {"day": "1754-08-30"}, {"day": "1816-03-29"}),
        (
            "at = '0001-01-01T07:52:58Z'",
            {"at": "0001-01-01T00:00:00.000-07:52"},
            {"at": "0001-01-01T00:00:00.000-07:52"},
        ),
        ("at = '1969-12-31T23:59:59.999999Z'", {}, {"at": "1969-12-31T23:59:15.000Z"}),
    ],
)
def test_bounds_that_may_be_wrong_rule_no_file_out(tmp_path, condition, least, greatest):
    folder = tables.of_sparks_files(tmp_path, {"a": MICROS})
    (add,) = actions(folder, 0, "add")
    commit(folder, {"add": {**add, "stats": json.dumps({"numRecords": 12, "minValues": least, "maxValues": greatest})}})
    assert ours.cat(folder, *ZONE, "--where", condition).num_rows == 1
    assert sql(folder, f"SELECT id FROM t WHERE {condition}").num_rows == 1


@pytest.mark.parametrize(
    "condition", ["day > '2001-01-01'", "id IN (2, 7)", "name >= 'x'", "at > '2001-01-01T00:00:00Z'", "p = 2"]
)
def test_modern_filters_skip_files(tmp_path, condition):
    for number, name, year in [(1, "a", 1), (1, "b", 2000), (2, "x", 2020)]:
        row = {"id": number, "name": name, "day": date(year, 1, 2), "at": datetime(year, 1, 2, tzinfo=UTC), "p": number}
        rows = [row, {**row, "day": date(max(year, 1990), 1, 2), "at": datetime(max(year, 1990), 1, 2, tzinfo=UTC)}]
        write_deltalake(tmp_path, pa.Table.from_pylist(rows), mode="append", partition_by=["p"])
    for file in (tmp_path / "p=1").iterdir():
        file.write_bytes(b"only a read that skips this file can succeed")
    assert ours.cat(tmp_path, "--where", condition)["name"].to_pylist() == ["x", "x"]
    assert sql(tmp_path, f"SELECT name FROM t WHERE {condition}")["name"].to_pylist() == ["x", "x"]
    assert "p=1" in error_of("cat", tmp_path)


def test_a_shallow_clone_is_read_and_repaired_without_touching_its_source(tmp_path):
    source = tables.of_sparks_files(tmp_path / "the source", {"a": MICROS})
    before = tables.tree(source)
    (add,) = actions(source, 0, "add")
    copied = [{kind: actions(source, 0, kind)[0]} for kind in ["protocol", "metaData"]]
    commit(tmp_path / "clone", *copied, {"add": {**add, "path": (source / add["path"]).as_uri()}})
    assert rows_of(ours.cat(tmp_path / "clone", *ZONE)) == sparks_rows("a")

    ours.command("convert", tmp_path / "clone", *tables.REPAIR)
    assert rows_of(tables.query(tmp_path / "clone")) == sparks_rows("a")
    assert tables.tree(source) == before


@pytest.mark.parametrize("feature", ["someFutureFeature", "catalogManaged", "variantShredding"])
def test_a_feature_that_we_do_not_know_is_refused_by_name(tmp_path, feature):
    folder = tables.of_sparks_files(tmp_path, {"a": MICROS})
    commit(folder, tables.protocol([feature, "variantType"], ["inCommitTimestamp"]))
    before = tables.tree(folder)
    assert feature in error_of("cat", folder, *ZONE)
    assert feature in error_of("convert", folder, *tables.REPAIR)
    assert tables.tree(folder) == before


def test_a_table_is_not_merged_with_other_files_nor_read_in_part(tmp_path):
    folder = tables.of_sparks_files(tmp_path / "t", {"a": MICROS})
    shutil.copy(tables.TESTDATA / f"{MICROS}.parquet", tmp_path / "plain")
    assert "read it alone" in error_of("cat", tmp_path)
    assert "table's own directory" in error_of("cat", folder / "p=a")
    assert "Delta" in error_of("convert", folder / "p=a" / "part-0.parquet", "--no-backup", *tables.REPAIR)
