"""Sources, keywords, errors, warnings and Ctrl-C."""

import gzip
import io
import json
import multiprocessing
import pickle
import signal
import socket
import subprocess
import sys
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import parquet_rebase as pr
import pyarrow as pa
import pytest
from samples import SPARK_2_4, TESTDATA, YEAR_1, ZONE, assert_has_sparks_answers, legacy_folder


def test_every_kind_of_source_is_read(tmp_path, s3):
    contents = SPARK_2_4.read_bytes()
    s3.put("kinds/file", contents)
    (tmp_path / "file.gz").write_bytes(gzip.compress(contents))
    with open(SPARK_2_4, "rb") as plain, gzip.open(tmp_path / "file.gz") as packed:
        plain.read(10)
        sources = [str(SPARK_2_4), SPARK_2_4.as_uri(), "s3://lake/kinds", plain, packed, io.BytesIO(contents)]
        options = {"time_zone": ZoneInfo(ZONE), "storage_options": s3.environment}
        for source in sources:
            assert_has_sparks_answers(pr.read_table(source, **options), SPARK_2_4.name)
        assert pr.read_table(sources, columns=["id"], filters=[("day", "=", YEAR_1)], **options).num_rows == 6


def count_rows(url, storage_options):
    return pr.read_table(url, columns=["id"], storage_options=storage_options).num_rows


def test_a_forked_process_reaches_a_store(s3):
    s3.put("fork/file", SPARK_2_4.read_bytes())
    arguments = ("s3://lake/fork", s3.environment)
    assert count_rows(*arguments) == 12
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_rows, arguments).get(timeout=60) == 12


@pytest.mark.parametrize(
    "filters",
    [
        "at = '0001-01-01 00:00:00'",
        [("at", "=", datetime(1, 1, 1))],
        [("at", "=", datetime(1, 1, 1, 7, 52, 58, tzinfo=UTC))],
        [("at", "=", np.datetime64("0001-01-01T00:00:00"))],
        [("day", "in", {pa.scalar(YEAR_1)}), ("id", "<", np.int64(5))],
        [[("day", "=", "0001-01-01")], [("id", "<", 0)]],
    ],
    ids=str,
)
def test_each_form_of_a_filter_finds_the_first_day(filters):
    assert pr.read_table(SPARK_2_4, columns=["day"], filters=filters, time_zone=ZONE)["day"].to_pylist() == [YEAR_1]


def test_keywords_reach_the_dataset(tmp_path):
    folder = legacy_folder(tmp_path, files=6)
    types = {"part": pa.string()}
    table = pr.read_table(folder, include="part=1", exclude=["00001*"], partition_types=types, limit=3, threads=1)
    assert table.to_pylist() == [{"id": number, "day": YEAR_1, "part": "1"} for number in [40, 41, 42]]


def test_an_error_has_its_file_and_column_and_survives_pickling():
    with pytest.raises(pr.CalendarError, match="set time_zone=") as caught:
        pr.read_table(SPARK_2_4)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), error.file, error.column) == (pr.CalendarError, str(SPARK_2_4), "at")


@pytest.mark.parametrize(
    ("source", "keywords", "kind", "words"),
    [
        (TESTDATA / "missing", {}, FileNotFoundError, "missing"),
        (TESTDATA / "catalogue.json", {}, pr.DataError, "neither a Parquet nor an Avro file"),
        (TESTDATA / "field" / "5000-levels.parquet", {}, pr.DataError, "5000-levels"),
        (TESTDATA / "field" / "huge-dictionary-count.parquet", {}, pr.DataError, "huge-dictionary"),
        (TESTDATA / "field" / "not-utf8.parquet", {}, pr.DataError, "replace_invalid_utf8="),
        (io.BytesIO(b"PAR1"), {}, pr.DataError, "open-file"),
        (io.StringIO(), {}, TypeError, '"rb"'),
        (7, {}, TypeError, "not int"),
        ([], {}, pr.OptionError, "empty"),
        (SPARK_2_4, {"timezone": "UTC"}, TypeError, "did you mean time_zone="),
        (SPARK_2_4, {"where": "id = 1"}, TypeError, "did you mean filters="),
        (SPARK_2_4, {"time_zone": "Mars"}, ValueError, "time_zone"),
        (SPARK_2_4, {"threads": 0}, pr.OptionError, "threads="),
        (SPARK_2_4, {"columns": ["nope"]}, pr.OptionError, '"nope"'),
        (SPARK_2_4, {"filters": ("id", "=", 1)}, pr.OptionError, "list of tuples"),
        (SPARK_2_4, {"filters": [("id", "like", 1)]}, pr.OptionError, "no operator"),
        (SPARK_2_4, {"filters": [("id", "in", "12")]}, pr.OptionError, "list of values"),
        (SPARK_2_4, {"filters": [("at", "<", datetime(1, 1, 1))]}, pr.OptionError, "no UTC offset.*time_zone="),
        (SPARK_2_4, {"storage_options": {"aws_secret": "x"}}, pr.OptionError, "aws_secret"),
    ],
)
def test_bad_input_gets_a_clear_error(source, keywords, kind, words):
    with pytest.raises(kind, match=words):
        pr.read_table(source, **keywords)


def test_a_warning_points_at_the_callers_line(tmp_path):
    (legacy_folder(tmp_path, files=1) / "part=0" / "empty").touch()
    with pytest.warns(pr.RebaseWarning, match="empty") as caught:
        pr.read_pandas(tmp_path)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_zone_that_is_not_the_writers_is_an_error():
    with pytest.raises(pr.CalendarError, match="-08:00"):
        pr.read_table(SPARK_2_4, time_zone="Asia/Tokyo")
    with pytest.raises(Exception, match="Asia/Tokyo was not the writer's zone"):
        pr.scan_polars(SPARK_2_4, time_zone="Asia/Tokyo").collect()
    assert pr.read_table(SPARK_2_4, time_zone="Asia/Tokyo", trust_time_zone=True).num_rows == 12


def test_inspect_gives_the_commands_reports(tmp_path):
    (legacy_folder(tmp_path, files=2) / "part=0" / "broken").write_text("text")
    printed = subprocess.run(["parquet-rebase", "inspect", "--json", tmp_path], capture_output=True, text=True)
    assert printed.returncode == 1

    with pytest.warns(pr.RebaseWarning, match="broken"):
        reports = pr.inspect(tmp_path)
    assert [report.get("affected") for report in reports] == [True, None, True]
    assert reports[::2] == [json.loads(line) for line in printed.stdout.splitlines()][::2]
    assert "exclude=" in reports[1]["error"]


CALLS = {
    "read_table": ["-c", "import parquet_rebase as pr; pr.read_table('s3://lake/t')"],
    "inspect": ["-c", "import parquet_rebase as pr; pr.inspect('s3://lake/t')"],
    "command": ["-m", "parquet_rebase", "cat", "s3://lake/t"],
}


@pytest.mark.parametrize("call", CALLS)
def test_ctrl_c_ends_a_call_that_waits_for_a_store(call, use):
    with socket.create_server(("127.0.0.1", 0)) as silent_store:
        endpoint = f"http://127.0.0.1:{silent_store.getsockname()[1]}"
        use({"AWS_ENDPOINT_URL": endpoint, "AWS_ALLOW_HTTP": "true", "AWS_REGION": "us-east-1"})
        use({"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret"})
        silent_store.settimeout(60)
        # A test run in the background would hand down that Ctrl-C is ignored.
        heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
        process = subprocess.Popen([sys.executable, *CALLS[call]], stderr=subprocess.DEVNULL, preexec_fn=heed)
        with silent_store.accept()[0]:
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == -signal.SIGINT
