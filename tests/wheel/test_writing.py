"""`write_table` and `convert`, with pyarrow as the reader of what they write."""

import io
from datetime import date

import duckdb
import parquet_rebase as pr
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import SPARK_2_4, YEAR_1, ZONE, assert_has_sparks_answers, first_days, legacy_folder

FOR_SPARK = {"for_spark_2_4": True, "output_time_zone": ZONE}
TABLE = pa.table({"id": [0, 1], "day": [YEAR_1] * 2})


def test_a_file_for_spark_2_4_has_the_numbers_that_spark_2_4_stored(tmp_path):
    rows = pr.scan(SPARK_2_4, time_zone=ZONE)
    pr.write_table(rows, tmp_path / "file", timestamp_type="int96", **FOR_SPARK)

    ours, sparks = (pq.read_table(path, coerce_int96_timestamp_unit="us") for path in [tmp_path / "file", SPARK_2_4])
    assert pq.read_metadata(tmp_path / "file").schema.column(2).physical_type == "INT96"
    for name in ["day", "at"]:
        assert ours[name].cast(sparks[name].type).equals(sparks[name])


@pytest.mark.parametrize(
    "make",
    [pa.Table.to_reader, lambda table: table.to_batches()[0], pa.Table.to_pandas, pl.DataFrame, duckdb.from_arrow],
)
def test_anything_that_gives_arrow_is_written(make):
    file = io.BytesIO()
    pr.write_table(make(TABLE), file, **FOR_SPARK)
    assert pq.read_table(file).equals(first_days([0, 1]))


def test_data_is_streamed():
    file = io.BytesIO()
    sizes = []

    def batches():
        for start in range(0, 30_000, 10_000):
            sizes.append(file.tell())
            yield pa.record_batch({"id": range(start, start + 10_000)})

    reader = pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches())
    pr.write_table(reader, file, row_group_size=10_000, compression="zstd")
    assert sizes[0] < sizes[1] < sizes[2]
    assert pq.read_table(file)["id"].to_pylist() == list(range(30_000))
    assert pq.read_metadata(file).row_group(2).column(0).compression == "ZSTD"


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    path = tmp_path / "file"
    pr.write_table(TABLE, path)
    lost_day = pa.table({"day": [date(1582, 10, 10)]})
    with pytest.raises(pr.DataError) as caught:
        pr.write_table(lost_day, path, **FOR_SPARK)
    assert (caught.value.file, caught.value.column) == (str(path), "day")
    with pytest.raises(pr.OptionError, match="overwrite="):
        pr.write_table(lost_day, path, overwrite=False)
    assert list(tmp_path.iterdir()) == [path]
    assert pq.read_table(path).equals(TABLE)

    with pytest.warns(pr.RebaseWarning, match="1 value fell on a day"):
        pr.write_table(lost_day, path, allow_moved_labels=True, **FOR_SPARK)
    assert pq.read_table(path)["day"].to_pylist() == [date(1582, 10, 15)]


def test_a_file_is_written_to_a_store(s3):
    pr.write_table(TABLE, "s3://lake/written/file", storage_options=s3.environment)
    assert pq.read_table(pa.BufferReader(s3.get("written/file"))).equals(TABLE)


def test_convert_gives_pyarrow_sparks_answers(tmp_path):
    with pytest.warns(pr.RebaseWarning, match="timestamp_type="):
        summary = pr.convert(SPARK_2_4, tmp_path / "file", to="corrected", time_zone=ZONE)
    assert (summary.converted, summary.rows) == (1, 12)
    assert_has_sparks_answers(pq.read_table(tmp_path / "file"), SPARK_2_4.name)


def test_convert_in_place_keeps_the_originals_and_shows_progress(tmp_path, capsys):
    folder = legacy_folder(tmp_path / "table", files=3)
    assert pr.convert(folder, in_place=True, backup=tmp_path / "backup", to="corrected", progress=True).converted == 3
    assert "100%" in capsys.readouterr().err
    assert pq.read_table(folder)["day"].to_pylist() == [YEAR_1] * 30
    assert pq.read_table(tmp_path / "backup").select(["id", "day"]).equals(first_days(range(30)))


def test_a_file_that_fails_raises_after_the_others_are_done(tmp_path):
    folder = legacy_folder(tmp_path / "table", files=3)
    (folder / "part=0" / "broken").write_text("text")
    with pytest.raises(pr.ConvertError, match="broken") as caught:
        pr.convert(folder, tmp_path / "out", to="corrected")
    assert (caught.value.summary.converted, [type(error) for error in caught.value.errors]) == (3, [pr.DataError])
    assert not (tmp_path / "out" / "_SUCCESS").exists()
    assert pr.convert(folder, tmp_path / "out", to="corrected", exclude="broken").already_done == 3


def test_an_interrupted_conversion_gives_up_its_lock_and_can_be_finished(tmp_path):
    folder = legacy_folder(tmp_path / "table", files=300)

    def interrupt(_done, _total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as kept_alive:
        pr.convert(folder, tmp_path / "out", to="corrected", progress=interrupt)
    assert not list((tmp_path / "out").rglob("*.tmp"))
    summary = pr.convert(folder, tmp_path / "out", to="corrected")
    assert summary.converted + summary.already_done == 300, kept_alive
    assert pq.read_table(tmp_path / "out")["day"].to_pylist() == [YEAR_1] * 3000


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({}, "target or in_place"),
        ({"in_place": True}, "backup="),
        ({"in_place": True, "no_backup": True, "sync": True}, "sync="),
        ({"target": "out", "backup": "backup"}, "backup= needs in_place"),
        ({"target": "out", "to": "julian"}, "to="),
    ],
)
def test_keywords_that_do_not_go_together_are_refused(keywords, words, tmp_path):
    with pytest.raises(pr.OptionError, match=words):
        pr.convert(legacy_folder(tmp_path, files=1), **{"to": "corrected", **keywords})


def test_a_repair_is_verified_and_restored(tmp_path):
    folder, backup = legacy_folder(tmp_path / "table", files=3), tmp_path / "backup"
    first, second, _ = sorted(folder.rglob("*.parquet"))
    original = first.read_bytes()
    pr.convert(folder, in_place=True, backup=backup, to="corrected")
    assert pr.verify(backup, folder).same == 3

    pq.write_table(first_days(range(100, 110)), second)
    with pytest.raises(pr.ConvertError, match="row 1 has 100") as caught:
        pr.verify(backup, folder)
    assert (caught.value.file, caught.value.column, caught.value.summary.different) == (str(second), "id", 1)
    with pytest.warns(pr.RebaseWarning, match=second.name):
        summary = pr.restore(folder, backup=backup)
    assert (summary.restored, summary.kept, first.read_bytes()) == (2, 1, original)
