"""Iceberg tables that have adopted the files of Spark 2.4, as pyiceberg reads them before and after a repair."""

import struct
from datetime import UTC, date, datetime

import parquet_rebase as pr
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent, ManifestWriterV2
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.transforms import IdentityTransform, VoidTransform, YearTransform
from pyiceberg.typedef import Record
from samples import HYBRID_YEAR_1, YEAR_1, ZONE, first_days, write_as_spark_2_4
from session import OLD, Spark

REPAIR = {"in_place": True, "to": "corrected", "time_zone": ZONE}
DAYS = pa.schema({"id": pa.int64(), "day": pa.date32()})


@pytest.fixture
def catalog(tmp_path):
    catalog = SqlCatalog("test", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=f"file://{tmp_path}/warehouse")
    catalog.create_namespace("db")
    return catalog


@pytest.fixture(scope="module")
def sparks_files(tmp_path_factory):
    """By their partition. As in Hive, the files lack that column."""
    folder = tmp_path_factory.mktemp("spark")
    rows = """
        SELECT id, region, CAST(day AS date) AS day, CAST(at AS timestamp) AS at,
            array(CAST(day AS date)) AS days, map('first', named_struct('day', CAST(day AS date))) AS nested
        FROM VALUES (1, 'eu', '0001-01-01', '1001-01-01 01:02:03'), (2, 'eu', '2020-02-02', '9999-12-31 23:59:59'),
            (3, 'us', '2020-01-01', '2020-01-01 00:00:00'), (4, 'asia', '1500-01-01', NULL) AS t(id, region, day, at)
    """
    with Spark(OLD, ZONE) as spark:
        spark.write(rows, folder, partition_by=("region",))
    return {path.parent.name.removeprefix("region="): path for path in folder.rglob("*.parquet")}


def create(catalog, schema, partition=None, version=2):
    table = catalog.create_table("db.t", schema, properties={"format-version": str(version)})
    if partition:
        with table.update_spec() as spec:
            spec.add_field(*partition)
    table.transaction().set_properties(
        {"schema.name-mapping.default": table.schema().name_mapping.model_dump_json()}
    ).commit_transaction()
    return table


def entry(table, path, *partition, content=DataFileContent.DATA, scheme="file://", **fields):
    rows = pq.read_metadata(path).num_rows
    file = DataFile.from_args(
        content=content,
        file_path=f"{scheme}{path}",
        file_format=FileFormat.PARQUET,
        partition=Record(*partition),
        record_count=rows,
        file_size_in_bytes=path.stat().st_size,
        **fields,
    )
    file.spec_id = table.spec().spec_id
    return file


def adopt(table, *files):
    """As Iceberg's `add_files` in Spark does. That of pyiceberg overflows on the year 0."""
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        for file in files:
            append.append_data_file(file)


def with_first_days(catalog, folder, files=2, version=2):
    table = create(catalog, DAYS, version=version)
    stored = {2: struct.pack("<i", HYBRID_YEAR_1)}
    for number in range(files):
        write_as_spark_2_4(first_days([number]), folder / f"{number}.parquet")
        adopt(table, entry(table, folder / f"{number}.parquet", lower_bounds=stored, upper_bounds=stored))
    return table


def ids(table, row_filter="true", **more):
    return sorted(table.scan(row_filter, selected_fields=("id",), **more).to_arrow()["id"].to_pylist())


def new_files(folder):
    return list(folder.glob("warehouse/**/data/*"))


@pytest.mark.parametrize(("zone", "on_workers"), [("UTC", True), (None, False)])
def test_a_partitioned_table_of_spark_2_4s_files(catalog, sparks_files, client, zone, on_workers):
    columns = {"id": pa.int32(), "day": pa.date32(), "at": pa.timestamp("us", zone), "days": pa.list_(pa.date32())}
    columns |= {"nested": pa.map_(pa.string(), pa.struct({"day": pa.date32()})), "region": pa.string()}
    table = create(catalog, pa.schema(columns), ("region", IdentityTransform()))
    adopt(table, *(entry(table, path, region) for region, path in sparks_files.items()))
    old_snapshot = table.current_snapshot().snapshot_id
    assert ids(table, "day = '0001-01-01'") == []
    workers = client if on_workers else None
    assert len(pr.inspect(table, affected_only=True, client=workers)) == 2

    with pytest.raises(pr.ConvertError, match="time_zone"):
        pr.convert(table, in_place=True, to="corrected")
    assert pr.convert(table, dry_run=True, **REPAIR).converted == 2
    assert len(table.snapshots()) == 1
    summary = pr.convert(table, client=workers, **REPAIR)
    assert (summary.converted, summary.unaffected, len(table.snapshots())) == (2, 1, 2)

    [row] = catalog.load_table("db.t").scan("day = '0001-01-01' AND region = 'eu'").to_arrow().to_pylist()
    # Los Angeles was 7:52:58 behind UTC.
    at = datetime(1001, 1, 1, 8, 55, 1, tzinfo=zone and UTC)
    assert row == {
        "id": 1,
        "day": YEAR_1,
        "at": at,
        "days": [YEAR_1],
        "nested": [("first", {"day": YEAR_1})],
        "region": "eu",
    }
    assert ids(table) == ids(table, snapshot_id=old_snapshot) == [1, 2, 3, 4]
    assert ids(table, "day = '0001-01-01'", snapshot_id=old_snapshot) == []

    # The bounds rule a repaired file out, and its ids outlast a change of names.
    assert len(list(table.scan("day = '2021-01-01'").plan_files())) == 1
    [task] = table.scan("region = 'eu'").plan_files()
    assert struct.unpack("<q", task.file.upper_bounds[3]) == (253402329599000000,)
    stored = pq.read_schema(task.file.file_path.removeprefix("file://"))
    assert stored.field("at").type == pa.timestamp("us", zone)
    ids_in_file = [stored.field("day"), stored.field("days").type.value_field, stored.field("nested").type.item_type[0]]
    expected = [table.schema().find_field(name).field_id for name in ("day", "days.element", "nested.value.day")]
    assert [int(field.metadata[b"PARQUET:field_id"]) for field in ids_in_file] == expected

    assert pr.inspect(table, affected_only=True) == []
    assert (pr.convert(table, **REPAIR).already_done, len(table.snapshots())) == (2, 2)


def test_a_file_gets_its_true_partition_unless_its_rows_would_part(catalog, tmp_path):
    table = create(catalog, DAYS, ("day", YearTransform()))
    write_as_spark_2_4(first_days([1]), tmp_path / "whole")
    adopt(table, entry(table, tmp_path / "whole", 0 - 1970))
    pr.convert(table, **REPAIR)
    assert [task.file.partition[0] for task in table.scan().plan_files()] == [1 - 1970]
    assert ids(table, "day = '0001-01-01'") == [1]

    # The Julian 1499-12-30 and 1500-01-05 are both stored as days of the proleptic year 1500.
    days = pa.array([date(1500, 1, 8), date(1500, 1, 14)])
    write_as_spark_2_4(pa.table({"id": [2, 3], "day": days}), tmp_path / "parting")
    adopt(table, entry(table, tmp_path / "parting", 1500 - 1970))
    with pytest.raises(pr.DataError, match="parting: its rows would move between the partitions"):
        pr.convert(table, **REPAIR)
    assert len(new_files(tmp_path)) == 1


def test_a_delete_file_that_applies_is_refused(catalog, tmp_path, monkeypatch):
    table = with_first_days(catalog, tmp_path)
    pq.write_table(pa.table({"file_path": [f"file://{tmp_path}/0.parquet"], "pos": [0]}), tmp_path / "deletes")
    with monkeypatch.context() as patch:
        # pyiceberg reads delete files, but has no call to write one.
        patch.setattr(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
        adopt(table, entry(table, tmp_path / "deletes", content=DataFileContent.POSITION_DELETES))
    assert ids(table) == [1]
    with pytest.raises(pr.DataError, match="the delete file .*deletes applies"):
        pr.convert(table, **REPAIR)
    assert new_files(tmp_path) == []


def test_nothing_is_committed_if_a_file_fails(catalog, tmp_path):
    table = with_first_days(catalog, tmp_path)
    (tmp_path / "1.parquet").write_bytes(b"damaged")
    with pytest.raises(pr.ConvertError, match="1.parquet") as failure:
        pr.convert(table, **REPAIR)
    assert (failure.value.summary.converted, len(table.refresh().snapshots()), new_files(tmp_path)) == (0, 2, [])


@pytest.mark.parametrize("removes", [False, True])
def test_a_rival_commits_first(catalog, tmp_path, monkeypatch, removes):
    table = with_first_days(catalog, tmp_path)
    commit = catalog.commit_table

    def after_a_rival(*arguments):
        monkeypatch.setattr(catalog, "commit_table", commit)
        rival = catalog.load_table("db.t")
        if removes:
            with rival.transaction() as transaction, transaction.update_snapshot().overwrite() as overwrite:
                overwrite.delete_data_file(next(iter(rival.scan().plan_files())).file)
        else:
            rival.append(pa.table({"id": [7], "day": [YEAR_1]}))
        return commit(*arguments)

    monkeypatch.setattr(catalog, "commit_table", after_a_rival)
    if removes:
        with pytest.raises(pr.DataError, match="another writer has removed it"):
            pr.convert(table, **REPAIR)
        assert (len(ids(table.refresh())), new_files(tmp_path)) == (1, [])
    else:
        pr.convert(table, **REPAIR)
        assert ids(table, "day = '0001-01-01'") == [0, 1, 7]


def test_a_commit_whose_answer_is_lost_keeps_its_files(catalog, tmp_path, monkeypatch):
    table = with_first_days(catalog, tmp_path)
    commit = catalog.commit_table

    def without_an_answer(*arguments):
        commit(*arguments)
        raise TimeoutError

    monkeypatch.setattr(catalog, "commit_table", without_an_answer)
    with pytest.raises(pr.StorageError, match="unknown whether the commit was made"):
        pr.convert(table, **REPAIR)
    assert ids(table.refresh(), "day = '0001-01-01'") == [0, 1]


def test_what_iceberg_wrote_itself_is_doubted_and_left_alone(catalog, tmp_path):
    table = create(catalog, DAYS)
    table.append(pa.table({"id": [1], "day": [date(1500, 1, 10)]}))
    with pytest.warns(pr.RebaseWarning, match="compaction"):
        [report] = pr.inspect(table)
    assert (report["table"], report["affected"], report["evidence_may_be_lost"]) == ("db.t", False, True)
    assert pr.convert(table, datetime_rebase_mode="legacy", **REPAIR).unaffected == 1
    assert len(table.snapshots()) == 1


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_version_1_of_the_format(catalog, tmp_path, is_upgraded):
    table = with_first_days(catalog, tmp_path, version=1)
    if is_upgraded:
        table.transaction().upgrade_table_version(2).commit_transaction()
    assert pr.convert(table, **REPAIR).converted == 2
    assert ids(catalog.load_table("db.t"), "day = '0001-01-01'") == ids(table) == [0, 1]


@pytest.mark.parametrize("scheme", ["file://", "file:"])
def test_a_file_that_is_live_twice_is_refused(catalog, tmp_path, scheme):
    table = with_first_days(catalog, tmp_path)
    stale = catalog.load_table("db.t")
    adopt(table, entry(table, tmp_path / "0.parquet", scheme=scheme))
    with pytest.raises(pr.DataError, match="0.parquet: the table has this file twice"):
        pr.convert(stale, **REPAIR)
    assert (ids(table.refresh()), new_files(tmp_path)) == ([0, 0, 1], [])


def test_the_audit_sees_new_files_and_those_that_were_repaired_behind_the_log(catalog, tmp_path):
    table = with_first_days(catalog, tmp_path)
    catalog.load_table("db.t").append(pa.table({"id": [7], "day": [date(2020, 1, 1)]}))
    assert len(pr.inspect(table)) == 3
    pr.convert(tmp_path / "0.parquet", no_backup=True, **REPAIR)
    with pytest.raises(pr.DataError, match="0.parquet: it has another size than its manifest"):
        pr.inspect(table)


def test_a_column_in_another_letter_case_gets_its_id(catalog, tmp_path):
    table = create(catalog, DAYS.append(pa.field("fullname", pa.string())))
    write_as_spark_2_4(first_days([1]).append_column("FullName", pa.array(["Ada"])), tmp_path / "f")
    adopt(table, entry(table, tmp_path / "f"))
    pr.convert(table, **REPAIR)
    assert table.scan().to_arrow().to_pylist() == [{"id": 1, "day": YEAR_1, "fullname": "Ada"}]


def test_int96_whose_only_extreme_is_9999_becomes_micros(catalog, tmp_path):
    rows = pa.table({"at": pa.array([datetime(9999, 12, 31)], pa.timestamp("us"))})
    table = create(catalog, rows.schema)
    write_as_spark_2_4(rows, tmp_path / "f", use_deprecated_int96_timestamps=True)
    adopt(table, entry(table, tmp_path / "f"))
    assert len(pr.inspect(table, affected_only=True)) == 1
    assert pr.convert(table, **REPAIR).converted == 1
    assert table.scan().to_arrow().to_pylist() == rows.to_pylist()


def test_an_equality_delete_under_a_spec_of_void_fields_is_global(catalog, tmp_path, monkeypatch):
    table = with_first_days(catalog, tmp_path)
    with table.update_spec() as spec:
        spec.add_field("id", VoidTransform(), "nothing")
    pq.write_table(pa.table({"id": [0]}), tmp_path / "deletes")
    with monkeypatch.context() as patch:
        patch.setattr(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
        adopt(
            table, entry(table, tmp_path / "deletes", None, content=DataFileContent.EQUALITY_DELETES, equality_ids=[1])
        )
    with pytest.raises(pr.DataError, match="the delete file .*deletes applies"):
        pr.convert(table, **REPAIR)


def test_a_partition_on_0000_12_30_and_a_file_of_an_earlier_spec(catalog, tmp_path, monkeypatch):
    table = with_first_days(catalog, tmp_path, files=1)
    with table.update_spec() as spec:
        spec.add_field("day", IdentityTransform())
    write_as_spark_2_4(first_days([7]), tmp_path / "f")
    with monkeypatch.context() as patch:
        # Unlike Iceberg's Java, pyiceberg cannot name that partition.
        patch.setattr(PartitionSpec, "partition_to_path", lambda *_: "")
        adopt(table, entry(table, tmp_path / "f", HYBRID_YEAR_1))
    assert pr.convert(table, **REPAIR).converted == 2

    table = catalog.load_table("db.t")
    assert ids(table, "day = '0001-01-01'") == [0, 7]
    files = sorted((task.file.spec_id, task.file.partition) for task in table.scan().plan_files())
    assert files == [(0, Record()), (1, Record((YEAR_1 - date(1970, 1, 1)).days))]
    summary = table.current_snapshot().summary
    assert [summary[key] for key in ("added-data-files", "deleted-data-files", "total-records")] == ["2"] * 3


@pytest.mark.parametrize("fault", ["orphans are removed", "the disk is full"])
def test_a_failure_before_the_commit_says_so_and_leaves_no_new_file(catalog, tmp_path, monkeypatch, fault):
    table = with_first_days(catalog, tmp_path)
    new_output = table.io.new_output

    def while_a_manifest_is_written(location):
        if fault == "the disk is full":
            raise OSError(fault)
        for file in sorted(new_files(tmp_path))[1:]:
            file.unlink(missing_ok=True)
        return new_output(location)

    monkeypatch.setattr(type(table.io), "new_output", lambda _, location: while_a_manifest_is_written(location))
    with pytest.raises(pr.StorageError, match="nothing was committed"):
        pr.convert(table, **REPAIR)
    assert (len(table.refresh().snapshots()), new_files(tmp_path)) == (2, [])


def test_a_table_on_s3_is_reached_by_its_own_keys_and_endpoint(s3, tmp_path):
    settings = {"s3.endpoint": s3.environment["AWS_ENDPOINT_URL"], "client.region": "us-east-1"}
    settings["client.access-key-id"] = s3.environment["AWS_ACCESS_KEY_ID"]
    settings["client.secret-access-key"] = s3.environment["AWS_SECRET_ACCESS_KEY"]
    catalog = SqlCatalog("test", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse="s3://lake/iceberg", **settings)
    catalog.create_namespace("db")
    table = create(catalog, DAYS)
    write_as_spark_2_4(first_days([1]), tmp_path / "f")
    s3.put(f"adopted{tmp_path}/f", (tmp_path / "f").read_bytes())
    adopt(table, entry(table, tmp_path / "f", scheme="s3://lake/adopted"))
    assert pr.convert(table, **REPAIR).converted == 1
    assert ids(table, "day = '0001-01-01'") == [1]
