"""Runs shards and tasks on the workers of a Dask client."""

import contextlib
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ._errors import Error, require
from ._options import Pairs

Result = TypeVar("Result")
OnTick = Callable[[int, int], None]

# With several tasks for each thread, they all end at about the same time, and a lost worker costs little.
_TASKS_PER_THREAD = 8
_MOST_FILES_PER_TASK = 1000
_SECONDS_BETWEEN_LOOKS = 1
_SECONDS_TO_STOP = 60


def task_count(client: Any, files: int) -> int:
    threads = sum(client.nthreads().values())
    return max(_TASKS_PER_THREAD * max(threads, 1), files // _MOST_FILES_PER_TASK)


@dataclass(frozen=True)
class _Job:
    """What a worker does with each piece of text. Dask cannot stop a task that runs, so it watches an event."""

    work: Callable[[str, Pairs, OnTick], Any]
    storage_options: Pairs = field(repr=False)
    stop_event: str

    def __call__(self, piece: str) -> Any:
        stop = require("distributed", "dask").Event(self.stop_event)
        next_look = 0.0

        def raise_if_stopped(_done: int, _total: int) -> None:
            nonlocal next_look
            if time.monotonic() >= next_look:
                next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
                if stop.is_set():
                    raise Error("the call that began this task has ended")

        raise_if_stopped(0, 0)
        return self.work(piece, self.storage_options, raise_if_stopped)


def run_all(
    client: Any,
    work: Callable[[str, Pairs, OnTick], Result],
    pieces: list[str],
    storage_options: Pairs,
    take: Callable[[int, Result], None],
) -> None:
    """Runs `work` on each piece, and gives `take` each one's position and result as soon as it has one."""
    distributed = require("distributed", "dask")
    name = f"parquet-rebase-{uuid.uuid4().hex}"
    keys = [f"{name}-{position}" for position in range(len(pieces))]
    futures = client.map(_Job(work, storage_options, stop_event=name), pieces, key=keys)
    unfinished = {future: position for position, future in enumerate(futures)}
    try:
        for future in distributed.as_completed(futures, loop=client.loop):
            take(unfinished[future], future.result())
            # Otherwise Dask would run it again if the worker with its result died.
            future.release()
            del unfinished[future]
    except BaseException:
        # No task should go on writing once the caller has given up its lock. The first error is the one to report.
        with contextlib.suppress(Exception), client.as_current():
            distributed.Event(name).set()
            distributed.wait(list(unfinished), timeout=_SECONDS_TO_STOP)
        raise
    finally:
        for future in unfinished:
            future.release()
