"""A repair beside stray answers, stalls and other writers, over real HTTP."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import ours
import pytest
from files import assert_is_corrected, legacy_file

# One object goes up in one request, and the other in parts.
SIZES = pytest.mark.parametrize("rows", [125_000, 1_250_000])


def repair(root):
    return ["convert", f"{root}/t", "--in-place", "--backup", f"{root}/saved", "--to", "corrected"]


def ends_an_upload(method, path, name):
    is_whole = method == "PUT" and (path.endswith(name) or f"{name}?comp=blocklist" in path)
    return is_whole or (method == "POST" and f"{name}?uploadId" in path)


def test_a_stray_404_for_the_live_object_loses_nothing(s3, through):
    original = legacy_file(125_000)
    for stray in range(100):
        folder = f"stray-{stray}"
        s3.put(f"{folder}/t/a", original)
        looks = []

        def fault(_, method, path, looks=looks, stray=stray):
            if method == "HEAD" and path.endswith("/t/a"):
                looks.append(path)
                return (404, b"") if len(looks) == stray + 1 else None

        with through(fault):
            subprocess.run([ours.program(), *repair(f"s3://lake/{folder}")], capture_output=True, check=False)
        assert s3.get(f"{folder}/t/a") == original or s3.get(f"{folder}/saved/a") == original
        if len(looks) <= stray:
            break
    assert stray > 2
    assert_is_corrected(s3.get(f"{folder}/t/a"), original)


@SIZES
def test_a_run_that_stalls_at_its_backup_leaves_that_of_the_next(s3, through, rows):
    folder, original = f"stall-{rows}", legacy_file(rows)
    s3.put(f"{folder}/t/a", original)
    command = [*repair(f"s3://lake/{folder}"), "--storage-option", "lock_seconds=2"]
    has_stalled, may_go_on = threading.Event(), threading.Event()

    def stall(_, method, path):
        if ends_an_upload(method, path, "/saved/a"):
            has_stalled.set()
        if has_stalled.is_set():
            may_go_on.wait()

    with through(stall), ThreadPoolExecutor() as pool:
        first = pool.submit(ours.command, *command)
        try:
            assert has_stalled.wait(120)
            with through():
                ours.command(*command)
        finally:
            may_go_on.set()
        assert b"1 already done" in first.result().stderr
    assert s3.get(f"{folder}/saved/a") == original
    assert_is_corrected(s3.get(f"{folder}/t/a"), original)


@SIZES
@pytest.mark.parametrize(("kind", "proxy"), [("s3", "through"), ("azure", "through_to_azure")])
def test_a_file_that_another_writer_replaces_at_the_last_moment_stays(request, kind, proxy, rows):
    store, folder = request.getfixturevalue(kind), f"rival-{rows}"
    store.put(f"{folder}/t/a", legacy_file(rows))

    def rival(_, method, path):
        if ends_an_upload(method, path, "/t/a"):
            store.put(f"{folder}/t/a", b"the rival's data")

    with request.getfixturevalue(proxy)(rival):
        error = ours.command(*repair(f"{store.root}/{folder}"), status=1).stderr
    assert b"t/a: the file changed" in error
    assert store.get(f"{folder}/t/a") == b"the rival's data"


@SIZES
def test_a_lost_answer_to_an_upload_is_no_failure(s3, through, rows):
    folder, original = f"lost-{rows}", legacy_file(rows)
    s3.put(f"{folder}/t/a", original)
    lost = set()

    def lose(_, method, path):
        if ends_an_upload(method, path, "/a") and path not in lost:
            lost.add(path)
            return "lose"

    with through(lose):
        assert b"converted 1 file" in ours.command(*repair(f"s3://lake/{folder}")).stderr
    assert len(lost) == 2
    assert s3.get(f"{folder}/saved/a") == original
    assert_is_corrected(s3.get(f"{folder}/t/a"), original)
