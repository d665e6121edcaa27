"""Data frames of pandas, Polars and Dask: what they compute, and what is written from them."""

import random
import re
import subprocess
import sys
import tomllib
from datetime import UTC, date, datetime

import dask
import dask.dataframe as dd
import pandas as pd
import parquet_rebase as pr
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from ours import ROOT
from parquet_rebase._errors import OLDEST_VERSIONS
from samples import YEAR_1, ZONE, damage_row_group, legacy_folder

FOR_SPARK = {"for_spark_2_4": True, "output_time_zone": ZONE}


def test_dask_sums_partitions_with_nan(tmp_path):
    for number in range(201):
        pq.write_table(pa.table({"x": [1.0, float("nan") if number == 0 else 1.0]}), tmp_path / f"{number}.parquet")
    assert pr.read_dask(tmp_path)["x"].sum().compute() == 401


def test_dask_sorts_and_divides_as_with_its_own_reader(tmp_path):
    draw = random.Random(1)
    for number in range(101):
        days = [date(2020, 1, draw.randint(1, 28)) for _ in range(2)]
        times = [datetime(2020, 1, 1, draw.randrange(24), tzinfo=UTC) for _ in range(2)]
        columns = {"id": [number, number + 500], "x": [draw.random(), None], "day": days, "at": times, "s": ["b", "a"]}
        pq.write_table(pa.table(columns), tmp_path / f"{number}.parquet")
    theirs = pd.read_parquet(tmp_path)
    for backend in None, "numpy":
        ours = pr.read_dask(tmp_path, dtype_backend=backend)
        assert ours.npartitions > 1
        # Dask cannot sort Arrow's timestamps.
        for name in theirs.columns.drop([] if backend else ["at"]):
            in_order = ours.sort_values(name)[name].dropna().compute().tolist()
            # With pandas 2, Dask turns columns of objects into text.
            assert list(map(str, in_order)) == list(map(str, sorted(theirs[name].dropna())))
    # pandas has no % for Arrow's integers.
    assert (ours["id"] % 7).sum().compute() == (theirs["id"] % 7).sum()


def test_dask_counts_rows_without_reading_them(tmp_path, client):
    folder = legacy_folder(tmp_path, 3)
    for file in folder.rglob("*.parquet"):
        damage_row_group(file, 0)
    frame = pr.read_dask(folder)
    with client.as_current():
        assert len(frame) == len(frame["id"]) == frame.shape[0].compute(scheduler=client) == 30
    assert len(pr.read_dask(folder, filters=[("part", "=", 1)])) == 10


def test_a_year_that_python_lacks_is_found_in_nested_columns(tmp_path):
    late = pa.array([253402300800], pa.timestamp("s", "UTC")).cast(pa.timestamp("us", "UTC"))
    nested = {
        "order": pa.StructArray.from_arrays([pa.ListArray.from_arrays([0, 1], late)], ["times"]),
        "by_name": pa.MapArray.from_arrays([0, 1], ["a"], late),
    }
    pq.write_table(pa.table(nested), tmp_path / "f")
    with pytest.warns(pr.RebaseWarning, match="wall_clock=True") as warnings:
        pr.read_pandas(tmp_path / "f", dtype_backend="pyarrow")
    assert [str(warning.message).split("'")[1] for warning in warnings] == ["order.times", "by_name.value"]


@pytest.mark.parametrize(("index", "names"), [(None, ["a", "__index_level_0__"]), (False, ["a"])])
def test_the_index_is_written_as_pandas_does(tmp_path, index, names):
    frame = pd.DataFrame({"a": [1, 2, 3, 4]})
    pr.write_table(frame[frame["a"] != 2], tmp_path / "f", index=index, **FOR_SPARK)
    assert pq.read_schema(tmp_path / "f").names == names


def test_pandas_reads_a_file_whose_types_were_changed_for_spark(tmp_path):
    columns = {
        "big": pd.array([2**64 - 1, None], "UInt64"),
        "small": pd.array([255, None], "UInt8"),
        "at": pd.to_datetime(["2020-01-01", "2020-07-01"]),
    }
    frame = pd.DataFrame(columns, index=pd.Index(["x", "y"], name="key"))
    pr.write_table(frame, tmp_path / "f", zoneless_as_wall_clock=True, **FOR_SPARK)
    back = pd.read_parquet(tmp_path / "f")
    assert back.index.tolist() == ["x", "y"]
    assert (back["big"].tolist(), back["small"].dtype) == ([2**64 - 1, None], "Int16")
    assert back["at"].iloc[0] == datetime(2020, 1, 1, 8, tzinfo=UTC)
    described = {
        column["name"]: column["pandas_type"] for column in pq.read_schema(tmp_path / "f").pandas_metadata["columns"]
    }
    assert (described["big"], described["at"]) == ("decimal", "datetimetz")


@pytest.mark.parametrize("frame_of", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_of_nulls_gets_a_warning_or_its_type(tmp_path, frame_of):
    frame = frame_of({"id": [1], "day": [None]})
    with pytest.warns(pr.RebaseWarning, match='"day".*schema='):
        pr.write_table(frame, tmp_path / "f", **FOR_SPARK)
    schema = pa.schema([("day", pa.date32()), ("id", pa.int8())])
    pr.write_table(frame, tmp_path / "f", schema=schema, **FOR_SPARK)
    assert pq.read_schema(tmp_path / "f") == schema
    with pytest.raises(pr.Error, match="schema="):
        pr.write_table(frame_of({"id": [300], "day": [None]}), tmp_path / "f", schema=schema)
    with pytest.raises(pr.OptionError, match="day"):
        pr.write_table(frame_of({"id": [1]}), tmp_path / "f", schema=schema)


def test_writes_that_others_would_misread_are_refused(tmp_path):
    months = pd.DataFrame({"month": pd.period_range("2020-01", periods=2, freq="M")})
    with pytest.raises(pr.Error, match='"month"'):
        pr.write_table(months, tmp_path / "f", **FOR_SPARK)
    with pytest.raises(pr.OptionError, match="for_spark_2_4"):
        pr.write_table(pa.table({"day": [YEAR_1]}), tmp_path / "f", output_time_zone=ZONE)
    with pytest.raises(pr.Error, match='"k".*empty text'):
        pr.write_table(pa.table({"id": [1], "k": [""]}), tmp_path / "t", partition_cols="k")


def test_a_table_never_replaces_data_and_is_marked_last(tmp_path):
    rows = pa.table({"id": [1, 2], "day": [YEAR_1, date(2020, 1, 1)]})
    pr.write_table(rows, tmp_path, partition_cols=["day"], **FOR_SPARK)
    with pytest.raises(pr.OptionError, match="append="):
        pr.write_table(rows, tmp_path, partition_cols=["day"])
    assert (tmp_path / "_SUCCESS").exists()
    with pytest.raises(pr.DataError, match="1582-10-10"):
        missing_day = pa.table({"id": [3], "day": [date(1582, 10, 10)]})
        pr.write_table(missing_day, tmp_path, partition_cols=["day"], append=True, **FOR_SPARK)
    assert (tmp_path / "_SUCCESS").exists()
    pr.write_table(rows, tmp_path, partition_cols=["day"], append=True)
    assert pr.read_table(tmp_path)["id"].to_pylist() == [1, 1, 2, 2]

    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(pr.DataError, match="Delta"):
        pr.write_table(rows, tmp_path, partition_cols=["day"], append=True)


def test_many_partitions_need_few_open_files_and_no_more_memory_than_one_turn(tmp_path):
    script = """
import resource, sys, pyarrow as pa, parquet_rebase as pr
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
schema = pa.schema([("k", pa.int64()), ("bulk", pa.binary())])
def batches():
    for turn in range(30):
        if turn == 20:
            assert list(__import__("pathlib").Path(sys.argv[1]).glob("k=0/*"))
        yield pa.record_batch([range(200), [bytes(40_000)] * 200], schema=schema)
pr.write_table(pa.RecordBatchReader.from_batches(schema, batches()), sys.argv[1], partition_cols="k", compression=None)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert sorted(pr.read_table(tmp_path, columns=["k"])["k"].to_pylist()) == sorted([*range(200)] * 30)


def test_workers_write_a_table_with_one_schema(tmp_path, client):
    frame = pd.DataFrame({"id": range(4), "day": [None, None, YEAR_1, YEAR_1], "k": [1, 2, 1, 2]})
    with dask.config.set({"dataframe.convert-string": False}), client.as_current(), dask.config.set(scheduler=client):
        pr.write_dask(dd.from_pandas(frame, npartitions=2), tmp_path, partition_on="k", **FOR_SPARK)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["_SUCCESS", "k=1", "k=2"]
    assert {str(pq.read_schema(file).types) for file in tmp_path.rglob("part-*")} == {str([pa.int64(), pa.date32()])}
    assert pr.read_table(tmp_path).sort_by("id").to_pydict() == frame.to_dict("list")


def test_the_oldest_versions_are_declared_alike_everywhere():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    declared = dict(re.sub(r"\[.*\]", "", line).split(">=") for lines in extras.values() for line in lines)
    # What oldest.txt lacks has to be at its oldest in the usual tests.
    pins = (ROOT / "tests/requirements.txt").read_text() + (ROOT / "tests/wheel/oldest.txt").read_text()
    tested = dict(re.findall(r"^(\w+)\S*==(.*)", pins, re.MULTILINE))
    for package, version in OLDEST_VERSIONS.items():
        assert declared[package] == version
        assert re.fullmatch(rf"{version}(\.0)?\.\d+", tested[package])
