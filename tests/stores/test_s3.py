"""Long listings, a bad connection and killed runs, over real HTTP."""

import json
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import ours
import pytest
from files import assert_is_corrected, legacy_file

SHORT_LOCK = ["--storage-option", "lock_seconds=3"]


def test_a_listing_of_over_a_thousand_keys_is_paged_and_each_file_takes_one_request(s3, through):
    file = legacy_file(1)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: s3.put(f"many/p={number % 10}/{number:04}", file), range(1100)))
    with through() as proxy:
        reports = ours.command("inspect", "s3://lake/many", "--json").stdout.splitlines()
        assert len({json.loads(report)["path"] for report in reports}) == 1100
        assert sum("continuation-token" in path for _, path in proxy.requests) == 1
        # Besides the files, there are the listing and the looks for a table's log in the folders above.
        assert len(proxy.requests) <= 1100 + 4 + 8


@pytest.mark.parametrize(
    ("query", "count", "opened"),
    [
        ("FROM t WHERE p = 2", 2, {"2"}),
        ("FROM t u WHERE u.p > 1 AND day = '0001-01-01' AND (p < 3)", 2, {"2"}),
        ("FROM t WHERE p = 2 OR day > '2000-01-01'", 2, {"1", "2", "3"}),
        ("FROM t WHERE p = 1 AND noise IN (SELECT noise FROM t WHERE p = 3)", 1, {"1", "2", "3"}),
        ("FROM t WHERE p = 9", 0, {"1"}),
    ],
)
def test_a_query_on_one_partition_opens_no_other(s3, through, query, count, opened):
    for partition in [1, 2, 3]:
        s3.put(f"sql/p={partition}/a", legacy_file(partition))
    with through() as proxy:
        found = ours.command("sql", f"SELECT count(*) n {query}", "--table", "t=s3://lake/sql", "--format", "jsonl")
    assert json.loads(found.stdout) == {"n": count}
    assert sorted(path[-3] for _, path in proxy.requests if path.endswith("/a")) == sorted(opened)


def test_a_conversion_outlasts_503s_and_cut_connections(s3, through):
    original = legacy_file(2_500_000)
    s3.put("flaky/in/a", original)

    def fault(number, method, path):
        if number % 4 == 1:
            return "503"
        if number % 4 == 2 and method == "GET" and path.endswith("/a"):
            return "cut"

    with through(fault):
        ours.command("convert", "s3://lake/flaky/in", "s3://lake/flaky/out", "--to", "corrected", "--verify")
    assert s3.keys("flaky/out") == ["_SUCCESS", "a"]
    assert_is_corrected(s3.get("flaky/out/a"), original)


def test_throttling_without_end_is_named_and_the_upload_is_aborted(s3, through):
    s3.put("throttled/in/a", legacy_file(2_500_000))
    with through(lambda _, __, path: "503" if "partNumber=2" in path else None):
        urls = ["s3://lake/throttled/in", "s3://lake/throttled/out"]
        error = ours.command(
            "convert", *urls, "--to", "corrected", "--storage-option", "max_retries=1", status=1
        ).stderr
    assert b"out/a: the store is throttling requests (503 SlowDown)" in error and b"max_concurrent_requests" in error
    assert s3.keys("throttled/out") == [] and s3.open_uploads("throttled/out/a") == []


def test_an_input_that_is_replaced_during_a_read_is_an_error(s3, through):
    s3.put("replaced/a", legacy_file(100_000))
    gets = []

    def replace_after_the_footer(_, method, path):
        gets.extend([path] if method == "GET" and path.endswith("/a") else [])
        if len(gets) == 2:
            s3.put("replaced/a", legacy_file(100_001))

    with through(replace_after_the_footer):
        assert b"was replaced or removed" in ours.command("cat", "s3://lake/replaced", status=1).stderr


def test_a_run_keeps_another_out_until_it_is_killed(s3, through):
    original = legacy_file(2_500_000)
    s3.put("killed/in/a", original)
    convert = ["convert", "s3://lake/killed/in", "s3://lake/killed/out", "--to", "corrected", *SHORT_LOCK]
    is_uploading, is_killed = threading.Event(), threading.Event()

    def hold_up(_, __, path):
        if "partNumber=2" in path:
            is_uploading.set()
            is_killed.wait()

    with through(hold_up), subprocess.Popen([ours.program(), *convert]) as first:
        try:
            assert is_uploading.wait(120)
            assert b"another conversion is writing here" in ours.command(*convert, status=1).stderr
            # So is a run on a directory above or below.
            above = ["convert", "s3://lake/killed", "--in-place", "--no-backup", *convert[3:]]
            below = [*convert[:2], "s3://lake/killed/out/below", *convert[3:]]
            for other in above, below:
                assert b"another conversion is writing here" in ours.command(*other, status=1).stderr
        finally:
            first.kill()
            is_killed.set()
        assert "a" not in s3.keys("killed/out")
        ours.command(*convert)
    assert s3.keys("killed/out") == ["_SUCCESS", "a"]
    assert_is_corrected(s3.get("killed/out/a"), original)


def test_datafusion_reads_and_writes_and_leaves_no_parts(s3):
    environment = {**os.environ, "TEST_S3_ENDPOINT": s3.endpoint, "TEST_S3_KEY": s3.KEY, "TEST_S3_SECRET": s3.SECRET}
    command = ["cargo", "test", "--all-features", "--test", "integration", "--", "--ignored", "datafusion::s3"]
    done = subprocess.run(command, cwd=ours.ROOT, env=environment, capture_output=True, text=True, check=False)
    assert "2 passed; 0 failed" in done.stdout, done.stdout + done.stderr
    assert s3.open_uploads("failed.parquet") == []


def test_a_partition_with_its_own_location_takes_few_requests(s3, through, tmp_path):
    def requests_to_repair(count):
        root = f"apart-{count}"
        partitions = [{"values": {"n": n}, "location": f"s3://lake/{root}/archive/{n}"} for n in range(count)]
        for n in range(count):
            s3.put(f"{root}/archive/{n}/a", legacy_file(3))
        listed = tmp_path / "list"
        listed.write_text(json.dumps({"name": "t", "location": f"s3://lake/{root}/t", "partitions": partitions}))
        requests = []
        with through(lambda _, method, path: requests.append(f"{method} {path}")):
            backup = f"s3://lake/{root}/saved"
            ours.command("convert", "--tables", listed, "--in-place", "--backup", backup, "--to", "corrected")
        return requests

    few, more = requests_to_repair(1), requests_to_repair(11)
    assert (len(more) - len(few)) / 10 <= 31
    assert sum("list-type" in line for line in more) - sum("list-type" in line for line in few) <= 4 * 10


def test_a_listing_that_is_cut_off_is_repeated(s3, through):
    s3.put("cut/a", legacy_file(3))
    with through(lambda number, _, path: "cut" if "list-type" in path and number % 3 else None) as proxy:
        assert ours.cat("s3://lake/cut").num_rows == 3
    assert sum("list-type" in path for _, path in proxy.requests) > 2


def test_an_archived_object_is_named_as_such(s3, through):
    s3.put("archive/a", legacy_file(3))
    archived = (403, b"<Error><Code>InvalidObjectState</Code></Error>")
    with through(lambda _, method, path: archived if method == "GET" and path.endswith("/a") else None):
        error = ours.command("cat", "s3://lake/archive", status=1).stderr
    assert b"archive/a: the object is archived" in error and b"restore it" in error and b"AWS_" not in error
