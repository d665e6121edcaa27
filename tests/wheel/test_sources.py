"""Globs, lists of files, file systems, and what a scan offers beside its rows."""

import pickle
import shutil
import sys
from datetime import UTC, datetime

import duckdb
import fsspec
import parquet_rebase as pr
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.dirfs import DirFileSystem
from parquet_rebase import _expressions, _native
from samples import SPARK_2_4, YEAR_1, ZONE, damage_row_group, first_days, legacy_folder, write_as_spark_2_4


def put(folder, *names):
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_as_spark_2_4(first_days([number]), folder / name)


def test_a_glob_keeps_its_partitions_and_a_path_that_exists_wins(tmp_path):
    put(tmp_path, "t/y=2018/a", "t/y=2019/a", "t/y=2020/a", "odd[1]/a", "odd1/a")
    assert pr.read_table(tmp_path / "t" / "y=201?" / "*").to_pydict()["y"] == [2018, 2019]
    assert pr.read_table(tmp_path / "odd[1]")["id"].to_pylist() == [3]
    assert pr.read_table(tmp_path / "odd[0-9]")["id"].to_pylist() == [4]
    with pytest.raises(pr.NotFoundError, match="matches no data file"):
        pr.read_table(tmp_path / "t" / "*.csv")
    with pytest.raises(pr.OptionError, match="only to read.*include="):
        pr.convert(tmp_path / "t" / "y=201?", in_place=True, no_backup=True, to="corrected")


def test_a_glob_in_a_url(s3):
    url = "s3://lake/globbed"
    options = {"storage_options": s3.environment}
    for year in (2019, 2020):
        pr.write_table(pa.table({"id": [year]}), f"{url}/y={year}/a.parquet", **options)
    assert pr.read_table(f"{url}/y=201*/*.parquet", **options).to_pylist() == [{"id": 2019, "y": 2019}]


def test_a_list_of_files_keeps_its_partitions_and_names_each_file(tmp_path, client):
    put(tmp_path, "t/y=2018/a", "t/y=2019/a", "other/a")
    files = [str(tmp_path / "t" / f"y={year}" / "a") for year in (2019, 2018)]
    options = {"base_path": tmp_path / "t", "file_column": "file", "columns": ["y", "file"]}
    expected = {"y": [2019, 2018], "file": files}
    assert pr.read_table(files, **options).to_pydict() == expected
    assert pr.read_dask(files, **options).compute(scheduler=client).to_dict("list") == expected
    with pytest.raises(pr.OptionError, match="other/a.* does not lie below"):
        pr.read_table(tmp_path / "other", **options)
    with pytest.raises(pr.OptionError, match="file_column="):
        pr.read_table(files, file_column="ID")


def test_partitions_compare_by_value_and_have_the_writers_zone(tmp_path):
    put(tmp_path, "month=07/at=2020-01-01 00%3A00%3A00/a", "month=10/at=2020-07-01 00%3A00%3A00/a")
    assert pr.read_table(tmp_path, filters=[("month", ">", 8)])["id"].to_pylist() == [1]
    assert pr.read_table(tmp_path, filters=[("month", "<=", 7.5)])["id"].to_pylist() == [0]
    in_los_angeles = [datetime(2020, 1, 1, 8, tzinfo=UTC), datetime(2020, 7, 1, 7, tzinfo=UTC)]
    for types in "spark", {"at": pa.timestamp("us", "UTC")}:
        assert pr.read_table(tmp_path, partition_types=types, time_zone=ZONE)["at"].to_pylist() == in_los_angeles
    with pytest.raises(pr.CalendarError, match="time_zone="):
        pr.read_table(tmp_path, partition_types="spark")


class CountingFiles(DirFileSystem):
    bytes_read = 0

    def cat_file(self, path, *arguments, **keywords):
        contents = super().cat_file(path, *arguments, **keywords)
        self.bytes_read += len(contents)
        return contents


def test_a_file_system_is_read_in_ranges(tmp_path):
    bulk = pc.random(2_000_000, initializer=1)
    pq.write_table(pa.table({"zero": pa.repeat(0, len(bulk)), "bulk": bulk}), tmp_path / "big")
    files = CountingFiles(str(tmp_path))
    assert len(pr.read_table("big", columns=["zero"], filesystem=files)) == len(bulk)
    assert 0 < files.bytes_read < (tmp_path / "big").stat().st_size / 4
    with pytest.raises(pr.NotFoundError):
        pr.read_table("missing", filesystem=files)


def test_a_folder_that_a_file_system_cannot_list_is_an_error(tmp_path):
    class Guarded(DirFileSystem):
        def ls(self, path, **keywords):
            if "part=1" in path:
                raise PermissionError("no entry")
            return super().ls(path, **keywords)

    legacy_folder(tmp_path / "t", 3)
    with pytest.raises(pr.StorageError, match="no entry"):
        pr.read_table("t", filesystem=Guarded(str(tmp_path)))


def test_every_engine_reads_through_a_file_system():
    memory = fsspec.filesystem("memory")
    memory.pipe("/engines/p=1/a", SPARK_2_4.read_bytes())
    options = {"filesystem": memory, "columns": ["id", "p"], "filters": pc.field("day") == YEAR_1}
    connection = duckdb.connect()
    pr.register_duckdb(connection, "t", "memory://engines", **options)
    assert connection.sql("FROM t").fetchall() == [(1, 1)]
    assert pr.scan_polars("/engines", **options).collect().rows() == [(1, 1)]
    assert len(pr.read_dask("/engines/*/a", **options)) == 1
    # Polars holds the GIL while it pulls.
    assert len(pl.DataFrame(pr.scan("/engines", filesystem=memory, columns=["id"]))) == 12


def test_engines_filter_a_field_that_has_the_name_of_a_column(tmp_path):
    pq.write_table(pa.table({"id": [1, 2], "inner": [{"id": 2}, {"id": 1}]}), tmp_path / "f")
    options = {"columns": ["inner.id"], "filters": [("id", "=", 1)]}
    assert pr.scan_polars(tmp_path, **options).filter(pl.col("id") == 2).collect().rows() == [(2,)]
    connection = duckdb.connect()
    pr.register_duckdb(connection, "t", tmp_path, **options)
    assert connection.sql("FROM t WHERE id = 2").fetchall() == [(2,)]
    assert pr.read_dask(tmp_path, **options)["id"].compute().tolist() == [2]


def test_a_pickled_scan_keeps_its_files(tmp_path):
    folder = legacy_folder(tmp_path, 3)
    with open(SPARK_2_4, "rb") as file:
        in_memory = pa.BufferReader(file.read())
    pickled = [pickle.dumps(pr.scan(source, columns=["day"])) for source in (folder, in_memory)]
    shutil.copy(SPARK_2_4, folder / "part=0" / "later")
    of_folder, of_memory = map(pickle.loads, pickled)
    assert [len(batch) for batch in of_folder.iter_batches(batch_size=12)] == [12, 12, 6]
    assert pa.table(of_memory)["day"][1].as_py() == YEAR_1


def test_reads_show_their_progress(tmp_path):
    folder = legacy_folder(tmp_path, 3)
    total = sum(file.stat().st_size for file in folder.rglob("*.parquet"))
    for read in (
        lambda progress: pr.read_table(folder, progress=progress),
        lambda progress: pr.read_pandas(folder, filters=pc.field("id") > 3, progress=progress),
        lambda progress: list(pr.scan(folder).iter_batches(progress=progress)),
    ):
        calls = []
        read(lambda *call, calls=calls: calls.append(call))
        assert calls == sorted(calls) and calls[-1] == (total, total)


def swap_arguments(tokens):
    position = next(position for position, token in enumerate(tokens) if token[1] in ("less", "greater"))
    tokens[position + 1], tokens[position + 2] = tokens[position + 2], tokens[position + 1]
    return tokens


@pytest.mark.parametrize(
    "change",
    [
        swap_arguments,
        lambda tokens: [(kind, "greater" if value == "less" else value) for kind, value in tokens],
        lambda tokens: [token for token in tokens if token[1] != "invert"],
        lambda tokens: [("node", value) for _, value in tokens],
        lambda tokens: None,
    ],
)
def test_another_form_of_pyarrows_pickle_costs_pruning_and_no_row(tmp_path, monkeypatch, request, change):
    for name in "whole", "damaged":
        write_as_spark_2_4(first_days(range(200)), tmp_path / name)
    damage_row_group(tmp_path / "damaged", 1)
    wanted = {"filters": pc.field("id") < 5, "columns": ["day"]}
    assert len(pr.read_table(tmp_path / "damaged", **wanted)) == 5

    real = _native.ipc_schema_metadata
    monkeypatch.setattr(_native, "ipc_schema_metadata", lambda file: change(real(file)))
    _expressions._has_the_known_form.cache_clear()
    request.addfinalizer(_expressions._has_the_known_form.cache_clear)
    assert len(pr.read_table(tmp_path / "whole", **wanted)) == 5
    connection = duckdb.connect()
    pr.register_duckdb(connection, "t", tmp_path / "whole")
    assert connection.sql("SELECT count(day) FROM t WHERE id < 5").fetchall() == [(5,)]
    with pytest.raises(pr.DataError):
        pr.read_table(tmp_path / "damaged", **wanted)


def test_an_engine_that_is_too_old_is_named(monkeypatch):
    monkeypatch.setattr(sys.modules["polars"], "__version__", "1.9.0")
    with pytest.raises(ImportError, match="needs polars 1.44 or later, not 1.9.0"):
        pr.scan_polars(SPARK_2_4)
