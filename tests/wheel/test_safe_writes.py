"""A write fits its table, or is refused and leaves the table as it was."""

import os
import threading
from datetime import UTC, date, datetime

import dask.dataframe as dd
import pandas as pd
import parquet_rebase as pr
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

LEGACY = {"for_spark_2_4": True, "output_time_zone": "UTC"}
ROWS = pa.table({"day": [date(1, 1, 1)], "at": [datetime(2020, 1, 1, tzinfo=UTC)], "n": [1], "k": ["a"]})


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def replaced(name, values):
    return ROWS.set_column(ROWS.schema.get_field_index(name), name, pa.array(values))


@pytest.mark.parametrize(
    ("rows", "keywords", "named"),
    [
        (ROWS, {"partition_cols": ["k"]}, "hybrid"),
        (ROWS, {"partition_cols": ["k"], **LEGACY, "output_time_zone": "Asia/Tokyo"}, "Asia/Tokyo"),
        (ROWS, {"partition_cols": ["n"], **LEGACY}, "partitioned by"),
        (replaced("n", ["one"]), {"partition_cols": ["k"], **LEGACY}, "Utf8"),
        (ROWS.drop_columns("n"), {"partition_cols": ["k"], **LEGACY}, "new rows do not"),
        (replaced("k", [""]), {"partition_cols": ["k"], **LEGACY}, "empty text"),
        (
            pa.concat_tables([ROWS, replaced("k", ["b"]).set_column(0, "day", [[date(1582, 10, 10)]])]),
            {"partition_cols": ["k"], **LEGACY},
            "allow_moved_labels",
        ),
    ],
)
def test_a_refused_append_leaves_the_table_as_it_was(tmp_path, rows, keywords, named):
    pr.write_table(ROWS, tmp_path, partition_cols=["k"], **LEGACY)
    before = contents(tmp_path)
    with pytest.raises(pr.Error, match=named):
        pr.write_table(rows, tmp_path, append=True, **keywords)
    assert contents(tmp_path) == before


def test_an_append_may_add_a_column(tmp_path):
    for rows in (ROWS, ROWS.append_column("new", [[2]])):
        pr.write_table(rows, tmp_path, partition_cols=["k"], append=True, **LEGACY)
    assert sorted(pr.read_table(tmp_path)["new"].to_pylist(), key=str) == [2, None]


def test_no_partition_gets_a_name_that_readers_skip(tmp_path):
    rows = pa.table({"n": [1, 2], "_k": ["a._COPYING_", "b_$folder$"]})
    pr.write_table(rows, tmp_path, partition_cols=["_k"])
    assert pr.read_table(tmp_path).to_pylist() == pq.read_table(tmp_path).to_pylist() == rows.to_pylist()


def test_a_partition_on_a_missing_day_moves_only_with_leave(tmp_path):
    rows = replaced("day", [date(1582, 10, 10)])
    with pytest.raises(pr.DataError, match="allow_moved_labels"):
        pr.write_table(rows, tmp_path, partition_cols=["day"], **LEGACY)
    with pytest.warns(pr.RebaseWarning, match="1 value"):
        pr.write_table(rows, tmp_path, partition_cols=["day"], allow_moved_labels=True, **LEGACY)
    assert (tmp_path / "day=1582-10-15").is_dir()


def test_an_original_in_a_backup_is_not_replaced(tmp_path):
    pr.write_table(ROWS, tmp_path / "t/a", **LEGACY)
    pr.convert(tmp_path / "t", to="corrected", in_place=True, backup=tmp_path / "saved")
    with pytest.raises(pr.OptionError, match="backup"):
        pr.write_table(ROWS, tmp_path / "saved/a")


def test_a_pipe_that_does_not_block_gets_every_byte():
    rows = pa.table({"n": range(200_000)})
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)
    received = []
    with open(read_end, "rb") as source:
        reader = threading.Timer(0.2, lambda: received.append(source.read()))
        reader.start()
        with open(write_end, "wb", buffering=0) as sink:
            pr.write_table(rows, sink)
        reader.join()
    assert pq.read_table(pa.BufferReader(received[0])) == rows


def test_dask_keeps_an_index_without_a_name(tmp_path):
    days = pd.to_datetime(["2020-01-01", "2020-01-02"])
    pr.write_dask(dd.from_pandas(pd.DataFrame({"v": [1, 2]}, index=days), 1), tmp_path)
    assert list(pq.read_table(tmp_path)["__index_level_0__"].to_pandas()) == list(days)


def test_dask_compares_as_with_its_own_reader_and_rounds_no_integer(tmp_path):
    times = [datetime(2020, 1, 1), datetime(2021, 1, 1), None]
    pq.write_table(pa.table({"m": [2, 0, None], "at": times, "big": [2**53 + 1, 0, None]}), tmp_path / "a.parquet")
    ours, theirs = pr.read_dask(tmp_path), dd.read_parquet(tmp_path)
    for test in (lambda frame: frame.m != 2, lambda frame: frame["at"] == "2020-01-01"):
        assert test(ours).compute().tolist() == test(theirs).compute().tolist()
    assert ours["big"].compute()[0] == 2**53 + 1
