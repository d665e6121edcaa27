"""The record of a run, and the page that shows it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from . import _native
from ._options import Location, location_of


@dataclass(frozen=True)
class Reporting:
    """What a caller wants to know about a run beyond its totals."""

    title: str = ""
    command: str | None = None
    """Set if the run keeps a record."""
    file: _native.ReportFile | None = None

    @classmethod
    def of(cls, title: str, command: str, record: bool, report: Location | None) -> "Reporting":
        file = None if report is None else _native.ReportFile(location_of(report))
        return cls(title, command if record or file else None, file)


def call_as_text(function: str, arguments: Mapping[str, object]) -> str:
    """How a run was started, without secrets. The arguments that are not set are left out."""
    given = [f"{name}={_as_text(name, value)}" for name, value in arguments.items() if value not in (None, False)]
    return f"parquet_rebase.{function}({', '.join(given)})"


def _as_text(name: str, value: object) -> str:
    if isinstance(value, str | os.PathLike):
        text = os.fsdecode(value)
        return "URL" if _native.may_be_a_secret_url(text) else repr(text)
    if isinstance(value, int):
        return repr(value)
    if isinstance(value, Mapping) and name == "storage_options":
        return f"{{{', '.join(f'{key!r}: ...' for key in value)}}}"
    if isinstance(value, list | tuple) and all(isinstance(part, str | os.PathLike) for part in value):
        return f"[{', '.join(_as_text(name, part) for part in value)}]"
    return f"<{value if name.endswith('zone') else type(value).__name__}>"
