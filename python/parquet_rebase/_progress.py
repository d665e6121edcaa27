"""Shows how far a long call has come."""

import sys
from collections.abc import Callable

OnTick = Callable[[int, int], object]
Progress = bool | OnTick


class Meter:
    """Is called with the bytes that are done and their total, and passes on each change."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._last = (0, 0)
        self._line = ""

    def __call__(self, done: int, total: int) -> None:
        if (done, total) == self._last or not total:
            return
        self._last = (done, total)
        if callable(self._progress):
            self._progress(done, total)
        elif self._progress:
            self._show(f"{100 * done // total:3}% of {total / 2**20:,.1f} MiB")

    def _show(self, line: str) -> None:
        if line != self._line:
            print(f"\r{line:{len(self._line)}}", end="", file=sys.stderr, flush=True)
            self._line = line

    def __enter__(self) -> "Meter":
        return self

    def __exit__(self, *_exception: object) -> None:
        if self._line:
            print(file=sys.stderr)
