"""The exceptions and the warning of this package."""

import functools
import importlib
import os
import re
import sys
import warnings
from collections.abc import Iterable
from typing import Any

from ._summary import ConvertSummary


class Error(Exception):
    """The base of this package's exceptions. The message names the file, the column and the way out."""

    file: str | None = None
    """The path or URL at fault, if one is."""
    column: str | None = None
    """The dotted path of the column at fault, if one is."""
    record: tuple[dict[str, Any], ...] = ()
    """The record of the `convert` or `verify` that failed, if it was asked for."""


class CalendarError(Error):
    """A value is ancient, and its calendar or time zone is unknown, or is contradicted by the data."""


class OptionError(Error, ValueError):
    """A keyword or a filter cannot be understood, or does not fit the files."""


class DataError(Error):
    """A file is damaged or not supported, files do not fit together, or a value does not fit its type."""


class StorageError(Error, OSError):
    """The disk or a store failed, or refused."""


class NotFoundError(StorageError, FileNotFoundError):
    """There is no such file, directory or bucket."""


class ConvertError(Error):
    """Some files failed in `convert` or `restore`, or differ in `verify`. The others are done."""

    errors: list[Error]
    """One for each file that failed or differs, and each table that was refused."""
    summary: ConvertSummary
    """The totals of the run."""


class RebaseWarning(UserWarning):
    """Something that only you can judge, such as a skipped file. The work goes on."""


_CLASS_OF_KIND: dict[str, type[Error]] = {
    **dict.fromkeys(["AncientValue", "Contradicted", "MissingTimeZone"], CalendarError),
    **dict.fromkeys(["InvalidOption", "InvalidPredicate"], OptionError),
    **dict.fromkeys(["InvalidFile", "InvalidText", "Lossy", "Overflow", "SchemaMismatch", "Unsupported"], DataError),
    **dict.fromkeys(["Changed", "Denied", "Io", "Throttled", "Unreachable"], StorageError),
    "NotFound": NotFoundError,
}

# Tracebacks and pickles should show the names under which users find them.
for _class in [Error, ConvertError, RebaseWarning, *_CLASS_OF_KIND.values()]:
    _class.__module__ = __package__


def from_native(kind: str, message: str, file: str | None, column: str | None) -> Error:
    """The exception for an error of the Rust library. The native module calls this."""
    error = _CLASS_OF_KIND.get(kind, Error)(message)
    error.file = file
    error.column = column
    return error


def warn(messages: Iterable[str]) -> None:
    """Gives each message as a warning about the line that called this package."""
    level = 1
    frame = sys._getframe()
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame = frame.f_back
        level += 1
    for message in messages:
        warnings.warn(message, RebaseWarning, stacklevel=level)


def warn_of_moved_labels(count: int) -> None:
    if count:
        values = "1 value" if count == 1 else f"{count} values"
        moves = "a Julian leap day became 1 March, and 1582-10-05 to 1582-10-14 became 1582-10-15"
        warn([f"{values} fell on a day that the output's calendar lacks: {moves}"])


# The same stand in pyproject.toml, which pip heeds only for the extras that it is asked for.
OLDEST_VERSIONS = {
    "dask": "2026.1",
    "duckdb": "2",
    "pandas": "2.2",
    "polars": "1.44",
    "pyarrow": "16",
    "pyiceberg": "0.12",
}


def require(module: str, extra: str) -> Any:
    """Imports an optional engine, or says how to get it."""
    advice = f"install parquet-rebase with its extra [{extra}]"
    package = module.partition(".")[0]
    try:
        version = importlib.import_module(package).__version__
        oldest = OLDEST_VERSIONS.get(package, "0")
        # A build from a checkout may call itself 0+unknown.
        if (0,) < _numbers_of(version) < _numbers_of(oldest):
            message = f"this function needs {package} {oldest} or later, not {version}; {advice}"
            raise ImportError(message, name=package)
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"this function needs {module}; {advice}", name=error.name) from error


@functools.cache
def _numbers_of(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version.partition("+")[0])[:2])
