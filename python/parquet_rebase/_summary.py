"""The totals of a conversion."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class ConvertSummary:
    """What `convert`, `verify` or `restore` did, or in a dry run would do."""

    converted: int
    """Files converted."""
    already_done: int
    """Files that an earlier run had finished."""
    unaffected: int
    """Files that a conversion in place left as they are."""
    removed: int
    """Outputs that `sync` removed, because their input is gone."""
    failed: int
    """Files that failed, and tables that were refused."""
    rows: int
    """Rows in the files that were converted, or found to be the same."""
    bytes: int
    """The size of the inputs that were converted."""
    moved_labels: int
    """Values from 1582-10-05 to 1582-10-14 that became 1582-10-15."""
    skipped: int = 0
    """Files that a conversion did not get to, since their table was held back."""
    same: int = 0
    """Files in which `verify` found the same rows on both sides."""
    different: int = 0
    """Files that `verify` found to differ, to be missing or to be extra."""
    restored: int = 0
    """Originals that `restore` gave back."""
    kept: int = 0
    """Files that `restore` left, as they were changed or removed since the repair."""
    refresh: tuple[str, ...] = ()
    """For a list of tables, Spark's `REFRESH TABLE` statement for each one that changed."""
    fingerprints: tuple[str, ...] = ()
    """With `any_order`, what the rows of the old and of the new side come to."""
    unmatched_rows: tuple[tuple[str, str], ...] = ()
    """With `any_order`, a few rows that only one side has, each after its file."""
    record: tuple[dict[str, Any], ...] = field(default=(), repr=False, compare=False)
    """With `record` or `report`, the lines that the command prints for `--json`."""
