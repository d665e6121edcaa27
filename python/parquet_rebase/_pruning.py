"""Turns the parts of an engine's predicate that we understand into a filter that keeps at least the engine's rows.

The engine then applies its whole predicate to what is left. So a part that is not understood costs speed, never rows.
Floats count as not understood, since engines differ on NaN.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from . import _filters
from ._filters import NULL, Filter, Path, Value


@dataclass(frozen=True)
class Rows:
    """Filters that keep every row for which a condition is true, and every row for which it is false.

    `None` keeps all rows.
    """

    may_be_true: Filter | None
    may_be_false: Filter | None

    def __invert__(self) -> "Rows":
        return Rows(self.may_be_false, self.may_be_true)

    def __and__(self, other: "Rows") -> "Rows":
        return Rows(_in_both(self.may_be_true, other.may_be_true), _in_either(self.may_be_false, other.may_be_false))

    def __or__(self, other: "Rows") -> "Rows":
        return ~(~self & ~other)


NOT_UNDERSTOOD = Rows(None, None)


def _in_both(left: Filter | None, right: Filter | None) -> Filter | None:
    return _filters.all_of([left, right]) if left and right else left or right


def _in_either(left: Filter | None, right: Filter | None) -> Filter | None:
    return _filters.any_of([left, right]) if left and right else None


def is_null(column: Path) -> Rows:
    test = _filters.is_null(column)
    return Rows(test, _filters.negated(test))


def compared(column: Path, operator: str, value: Value) -> Rows:
    test = _filters.compared(column, operator, value)
    return Rows(test, _filters.negated(test))


def is_in(column: Path, values: Iterable[Value]) -> Rows:
    """Engines differ on a null in the column: it may match a null in the list, and may count as not listed."""
    values = list(values)
    listed = _filters.is_in(column, values)
    null = _filters.is_null(column)
    may_be_true = _filters.any_of([listed, null]) if NULL in values else listed
    return Rows(may_be_true, _filters.any_of([_filters.negated(listed), null]))


def may_pass(translate: Callable[[], Rows]) -> Filter | None:
    """A filter that keeps at least the rows that pass the predicate which `translate` looks at."""
    try:
        return translate().may_be_true
    except Exception:
        # The form of a predicate is an engine's private matter, and may change in any of its releases.
        return None
