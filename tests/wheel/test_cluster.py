"""Two worker processes on loopback, with a table on S3."""

import os
import signal

import parquet_rebase as pr
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import get_task_stream
from files import assert_is_corrected, legacy_file
from samples import SPARK_2_4, YEAR_1, ZONE, first_days, legacy_folder, write_as_spark_2_4

FILES = 48
ORIGINAL = legacy_file(20_000)


def put_table(s3, table):
    keys = [f"part={number % 3}/{number:02}.parquet" for number in range(FILES)]
    for key in keys:
        s3.put(f"{table}/{key}", ORIGINAL)
    return sorted(keys)


class Killer:
    """A progress function that kills a worker in the middle of a task, once `is_due` says so."""

    def __init__(self, client, is_due):
        client.wait_for_workers(2)
        self.client = client
        self.is_due = is_due
        self.pids = client.run(os.getpid)
        self.has_killed = False

    def __call__(self, done, total):
        if self.has_killed or not 0 < done < total or not self.is_due():
            return
        busy = [worker for worker, tasks in self.client.processing().items() if tasks]
        if busy:
            os.kill(self.pids[busy[0]], signal.SIGKILL)
            self.has_killed = True


def test_a_migration_ends_right_though_a_worker_is_killed(client, s3):
    keys = put_table(s3, "cluster/old")
    killer = Killer(client, is_due=lambda: True)
    options = {"to": "corrected", "client": client, "storage_options": s3.environment}
    summary = pr.convert("s3://lake/cluster/old", "s3://lake/cluster/new", progress=killer, **options)

    assert killer.has_killed
    assert summary.converted + summary.already_done == FILES
    assert s3.keys("cluster/new") == ["_SUCCESS", *keys]
    for key in keys:
        assert_is_corrected(s3.get(f"cluster/new/{key}"), ORIGINAL)
    # A run in one process takes the workers' files for its own.
    options["client"] = None
    assert pr.convert("s3://lake/cluster/old", "s3://lake/cluster/new", **options).already_done == FILES


def test_a_repair_in_place_ends_right_though_a_worker_is_killed(client, s3):
    keys = put_table(s3, "cluster/live")
    killer = Killer(client, is_due=lambda: any(key.endswith(".parquet") for key in s3.keys("cluster/backup")))
    options = {"in_place": True, "backup": "s3://lake/cluster/backup", "storage_options": s3.environment}
    summary = pr.convert("s3://lake/cluster/live", to="corrected", client=client, progress=killer, **options)

    assert killer.has_killed
    assert summary.converted + summary.already_done == FILES
    assert s3.keys("cluster/live") == [key for key in s3.keys("cluster/backup") if "_journal/" not in key] == keys
    for key in keys:
        assert_is_corrected(s3.get(f"cluster/live/{key}"), ORIGINAL)
        assert s3.get(f"cluster/backup/{key}") == ORIGINAL

    on_cluster = {"client": client, "storage_options": s3.environment}
    assert pr.verify("s3://lake/cluster/backup", "s3://lake/cluster/live", **on_cluster).same == FILES
    assert pr.restore("s3://lake/cluster/live", backup="s3://lake/cluster/backup", **on_cluster).restored == FILES
    assert {s3.get(f"cluster/live/{key}") for key in keys} == {ORIGINAL}


def test_workers_inspect_many_files_in_few_tasks(client, tmp_path):
    folder = legacy_folder(tmp_path, files=200)
    client.wait_for_workers(2)
    with get_task_stream(client) as stream:
        reports = pr.inspect(folder, client=client)
    assert reports == pr.inspect(folder)
    assert [report["affected"] for report in reports] == [True] * 200
    assert 2 <= len(stream.data) <= 16


def test_a_workers_error_names_the_file_and_the_keyword(client, tmp_path):
    with pytest.raises(pr.ConvertError, match="time_zone=") as caught:
        pr.convert(SPARK_2_4, tmp_path / "out", to="corrected", client=client)
    (error,) = caught.value.errors
    assert (type(error), error.file, error.column) == (pr.CalendarError, str(SPARK_2_4), "at")
    with pytest.warns(pr.RebaseWarning, match="timestamp_type="):
        assert pr.convert(SPARK_2_4, tmp_path / "out", to="corrected", time_zone=ZONE, client=client).rows == 12


def test_an_interrupted_call_stops_its_tasks(client, tmp_path):
    folder = legacy_folder(tmp_path / "table", files=400)

    def interrupt(done, _total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pr.convert(folder, tmp_path / "out", to="corrected", client=client, progress=interrupt)
    assert not any(client.processing().values())
    summary = pr.convert(folder, tmp_path / "out", to="corrected", client=client)
    assert summary.converted > 0
    assert pq.read_table(tmp_path / "out")["day"].to_pylist() == [YEAR_1] * 4000


def test_a_data_frame_has_one_schema_in_all_partitions(client, s3, tmp_path):
    folder = legacy_folder(tmp_path, files=210)
    (folder / "part=last").mkdir()
    write_as_spark_2_4(
        first_days([-1]).append_column("added", pa.array(["new"])), folder / "part=last" / "file.parquet"
    )
    for path in folder.rglob("*.parquet"):
        s3.put(f"cluster/frame/{path.relative_to(folder)}", path.read_bytes())

    frame = pr.read_dask("s3://lake/cluster/frame", storage_options=s3.environment)
    assert frame.npartitions == 3
    counts = client.compute(frame.groupby(["day", "part"])["id"].count()).result()
    assert counts.to_dict() == {**{(YEAR_1, part): 700 for part in "012"}, (YEAR_1, "last"): 1}

    filtered = pr.read_dask("s3://lake/cluster/frame", filters="added = 'new'", storage_options=s3.environment)
    assert client.compute(filtered["id"]).result().tolist() == [-1]
