"""Repairs on S3 that meet another writer, a lost answer or a kill. A proxy gives each its moment."""

import itertools
import subprocess

import ours
import pytest
import tables
from deltalake import DeltaTable
from proxy import Proxy
from tables import MICROS, REPAIR, WITH_VECTORS, ZONE, rows_of, sparks_rows

BOTH = [*sparks_rows("a"), *sparks_rows("b")]
NUMBERS = itertools.count()


class Table:
    """A copy on S3 of the table in `directory`."""

    def __init__(self, s3, folder):
        self.s3 = s3
        self.key = f"delta/{next(NUMBERS)}"
        self.url = f"s3://lake/{self.key}"
        self.options = {"storage_options": {**s3.environment, "AWS_REGION": "us-east-1"}}
        for path, contents in tables.tree(folder).items():
            s3.put(f"{self.key}/{path.relative_to(folder)}", contents)

    def in_deltalake(self):
        return DeltaTable(self.url, **self.options)

    def rows(self):
        return rows_of(tables.query(self.url, **self.options))

    def new_files(self):
        return [key for key in self.s3.keys(self.key) if key.endswith("-rebased.parquet")]

    def repair(self, fault, status=0, flags=()):
        with Proxy(self.s3.port, fault) as proxy:
            endpoint = ["--storage-option", f"aws_endpoint={proxy.endpoint}"]
            return ours.command("convert", self.url, *REPAIR, *endpoint, *flags, status=status).stderr.decode()

    def repair_until_killed(self, writes_allowed):
        """Kills the command when it sends one write more, and returns its exit status."""
        writes = itertools.count()

        def kill(_number, method, _path):
            if method not in ("GET", "HEAD") and next(writes) >= writes_allowed:
                process.kill()
                return "503"

        with Proxy(self.s3.port, kill) as proxy:
            endpoint = ["--storage-option", f"aws_endpoint={proxy.endpoint}"]
            process = subprocess.Popen([ours.program(), "convert", self.url, *REPAIR, *endpoint])
            return process.wait()


@pytest.fixture
def table(s3, use, tmp_path):
    use(s3.environment)
    return Table(s3, tables.of_sparks_files(tmp_path, {"a": MICROS, "b": MICROS}))


def is_commit(method, path):
    return method == "PUT" and "/_delta_log/" in path


def before_our_commit(act):
    """A fault that lets another writer take the version that we are about to write."""
    acts = [act]

    def fault(_number, method, path):
        if is_commit(method, path) and acts:
            acts.pop()()

    return fault


def test_a_table_is_read_repaired_and_exported_on_every_store(store, tmp_path):
    tables.with_vectors(tmp_path / "t")
    for path, contents in tables.tree(tmp_path / "t").items():
        store.put(f"delta-everywhere/{path.relative_to(tmp_path / 't')}", contents)
    url = f"{store.root}/delta-everywhere"
    assert rows_of(ours.cat(url, *ZONE)) == WITH_VECTORS
    ours.command("convert", url, *REPAIR)

    for key in store.keys("delta-everywhere"):
        if not (tmp_path / "t" / key).exists():
            (tmp_path / "t" / key).write_bytes(store.get(f"delta-everywhere/{key}"))
    assert rows_of(tables.query(tmp_path / "t")) == WITH_VECTORS
    ours.command("convert", url, tmp_path / "out", "--to", "corrected")
    assert rows_of(ours.cat(tmp_path / "out")) == WITH_VECTORS


def test_a_commit_that_touched_other_files_is_kept_and_ours_follows(table):
    table.repair(before_our_commit(lambda: tables.append_modern(table.url, "new", [7], **table.options)))
    assert table.in_deltalake().version() == 2
    assert table.rows() == [*BOTH, ("new", 7, 7, 0)]


def test_a_commit_that_removed_one_of_our_files_wins(table):
    printed = table.repair(before_our_commit(lambda: table.in_deltalake().delete("p = 'a'")), status=1)
    assert "another writer has removed" in printed
    assert (table.in_deltalake().version(), table.new_files()) == (1, [])
    ours.command("convert", table.url, *REPAIR)
    assert table.rows() == sparks_rows("b")


def test_a_commit_that_deleted_rows_of_one_of_our_files_wins(s3, use, tmp_path):
    use(s3.environment)
    add = tables.with_vectors(tmp_path)
    table = Table(s3, tmp_path)
    tables.delete_by_vector(tmp_path, add, [0, 1, 2, 11], kind="i")
    late = f"_delta_log/{2:020}.json"
    fault = before_our_commit(lambda: s3.put(f"{table.key}/{late}", (tmp_path / late).read_bytes()))
    assert "rows of it" in table.repair(fault, status=1)
    assert (table.in_deltalake().version(), table.new_files()) == (2, [])


def test_a_commit_that_changed_the_tables_properties_wins(table):
    change = {"delta.appendOnly": "true"}
    printed = table.repair(before_our_commit(lambda: table.in_deltalake().alter.set_table_properties(change)), status=1)
    assert "properties" in printed
    assert (table.in_deltalake().version(), table.new_files()) == (1, [])


@pytest.mark.parametrize(("retries", "status"), [(3, 0), (0, 1)])
def test_a_commit_whose_answer_is_lost_keeps_its_files(table, retries, status):
    faults = ["lose"]

    def lose_the_answer(_number, method, path):
        if is_commit(method, path) and faults:
            return faults.pop()

    printed = table.repair(lose_the_answer, status, ["--storage-option", f"max_retries={retries}"])
    assert ("unknown whether" in printed) == bool(status)
    assert (table.in_deltalake().version(), table.rows()) == (1, BOTH)


def test_a_store_that_cannot_keep_a_commit_exclusive_is_refused(table):
    def make_room(_number, method, path):
        """A store that ignores the condition of a write acts as if the key were free."""
        if method == "PUT" and path.endswith(".tmp"):
            table.s3.remove(path.removeprefix("/lake/"))

    ignored = table.repair(make_room, status=1)
    switched_off = table.repair(lambda *_: None, 1, ["--storage-option", "aws_conditional_put=disabled"])
    assert "overwrite that of another writer" in ignored
    assert "overwrite that of another writer" in switched_off
    assert (table.in_deltalake().version(), len(table.s3.keys(table.key))) == (0, 3)


def test_a_kill_before_any_write_leaves_the_old_version_or_the_new(s3, use, tmp_path):
    use(s3.environment)
    folder = tables.of_sparks_files(tmp_path, {"a": MICROS, "b": MICROS})
    short_lock = ["--storage-option", "lock_seconds=2"]
    versions = []
    for writes_allowed in itertools.count():
        table = Table(s3, folder)
        if table.repair_until_killed(writes_allowed) == 0:
            break
        versions.append(table.in_deltalake().version())
        assert rows_of(ours.cat(table.url, *ZONE)) == BOTH
        ours.command("convert", table.url, *REPAIR, *short_lock)
        assert (table.in_deltalake().version(), table.rows()) == (1, BOTH)
    assert versions.count(0) >= 6 and versions[-1] == 1


def test_files_that_a_vacuum_has_removed_are_not_committed(table):
    listings = []

    def vacuum(_number, method, path):
        # The log is listed once more when both new files are there.
        if method == "GET" and "_delta_log" in path and "list-type" in path and len(table.new_files()) == 2:
            listings.append(path)
            table.s3.remove(f"{table.key}/{table.new_files()[0]}")

    assert "perhaps by a VACUUM" in table.repair(vacuum, status=1)
    assert listings and table.in_deltalake().version() == 0 and table.new_files() == []


def test_a_vacuum_that_takes_our_version_is_checked_too(table):
    def vacuum():
        table.s3.remove(f"{table.key}/{table.new_files()[0]}")
        table.s3.put(f"{table.key}/_delta_log/{1:020}.json", b'{"commitInfo": {"operation": "VACUUM END"}}')

    assert "VACUUM" in table.repair(before_our_commit(vacuum), status=1)
    assert table.in_deltalake().version() == 1


def test_a_second_list_of_files_that_appears_meanwhile_stops_the_commit(table):
    def add_manifest(_number, method, path):
        if method == "PUT" and "-rebased.parquet" in path:
            table.s3.put(f"{table.key}/_symlink_format_manifest/manifest", b"s3://lake/file")

    assert "manifest" in table.repair(add_manifest, status=1)
    assert (table.in_deltalake().version(), table.new_files()) == (0, [])
