"""Turns the keyword `filters` into the nested tuples from which the native module builds a predicate."""

import math
import numbers
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypeAlias

from ._errors import OptionError

if TYPE_CHECKING:
    import pyarrow.compute

Filter = tuple[str, Any]
"""The kind of a node, and its operands."""
Value = tuple[str, Any]
"""The kind of a constant, and the constant. Dates are days since 1970, and times are nanoseconds."""
Path = tuple[str, ...]
"""A top-level column, and the names of the struct fields inside it."""

Test = tuple[str | Path, str, Any]
Filters: TypeAlias = "str | Sequence[Test] | Sequence[Sequence[Test]] | pyarrow.compute.Expression | None"

NULL: Value = ("null", None)
NANOS_PER_TICK = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_SHAPE = (
    "filters= takes SQL text, an expression of pyarrow, a list of tuples such as "
    '[("day", "<", date(1582, 10, 15))], or a list of such lists'
)


def all_of(terms: Iterable[Filter]) -> Filter:
    return ("and", list(terms))


def any_of(terms: Iterable[Filter]) -> Filter:
    return ("or", list(terms))


def negated(term: Filter) -> Filter:
    return ("not", term)


def is_null(column: Path) -> Filter:
    return ("is null", (column, []))


def is_in(column: Path, values: Iterable[Value]) -> Filter:
    return ("in", (column, [value for value in values if value != NULL]))


def compared(column: Path, operator: str, value: Value) -> Filter:
    """`operator` is `=`, `!=`, `<`, `<=`, `>` or `>=`."""
    if operator in ("=", "!="):
        equal: Filter = ("in", (column, [value]))
        return equal if operator == "=" else negated(equal)
    return (operator, (column, [value]))


def time_value(ticks: int, unit: str, is_instant: bool) -> Value:
    return ("instant" if is_instant else "wall clock", ticks * NANOS_PER_TICK[unit])


def value_of(constant: object) -> Value:
    if type(constant).__module__ == "numpy":
        constant = _from_numpy(constant)
    elif hasattr(constant, "as_py"):
        constant = constant.as_py()

    match constant:
        case None:
            return NULL
        case bool():
            return ("boolean", constant)
        case numbers.Integral():
            return ("number", str(int(constant)))
        case Decimal() if constant.is_finite():
            return ("number", str(constant))
        case float() | Decimal():
            return ("float", float(constant))
        case str():
            return ("text", constant)
        case bytes():
            return ("bytes", constant)
        case datetime():
            return _of_datetime(constant)
        case date():
            return ("date", (constant - date(1970, 1, 1)).days)
    raise OptionError(f"filters= cannot compare a column with {constant!r}, which is a {type(constant).__name__}")


def _from_numpy(scalar: Any) -> object:
    # `item` would turn nanoseconds and the year 0 into bare integers.
    if scalar.dtype.kind == "M":
        return None if scalar != scalar else str(scalar)
    return scalar.item()


def _of_datetime(time: datetime) -> Value:
    # pandas' NaT is a datetime too.
    if time != time:
        return NULL
    is_instant = time.utcoffset() is not None
    epoch = datetime(1970, 1, 1, tzinfo=UTC if is_instant else None)
    micros = (time - epoch) // timedelta(microseconds=1)
    return time_value(micros * 1000 + getattr(time, "nanosecond", 0), "ns", is_instant)


def filter_of(filters: Filters) -> Filter | None:
    """The tests of a list are joined by AND, and the lists of a list by OR."""
    if filters is None:
        return None
    if isinstance(filters, str):
        return ("sql", filters)
    if not isinstance(filters, list | tuple) or not filters:
        raise OptionError(_SHAPE)
    alternatives: Sequence[Any] = [filters] if _is_test(filters[0]) else filters
    for tests in alternatives:
        if not isinstance(tests, list | tuple) or not tests or not all(map(_is_test, tests)):
            raise OptionError(_SHAPE)
    return any_of(all_of(_of_test(*test) for test in tests) for tests in alternatives)


def _is_test(test: object) -> bool:
    return isinstance(test, list | tuple) and len(test) == 3 and isinstance(test[1], str)


def _of_test(name: str | Path, operator: str, operand: Any) -> Filter:
    """It keeps the rows that pyarrow keeps, whose rules for nulls and NaN are not those of SQL."""
    column = (name,) if isinstance(name, str) else tuple(name)
    if operator in ("in", "not in"):
        if isinstance(operand, str | bytes) or not isinstance(operand, Iterable):
            raise OptionError(f"in filters=, {operator!r} takes a list of values, not {operand!r}")
        values = [value_of(constant) for constant in operand]
        if NULL in values:
            listed = any_of([is_in(column, values), is_null(column)])
        else:
            listed = all_of([is_in(column, values), negated(is_null(column))])
        return listed if operator == "in" else negated(listed)

    operator = "=" if operator == "==" else operator
    if operator not in ("=", "!=", "<", "<=", ">", ">="):
        raise OptionError(f"in filters=, {operator!r} is no operator; use =, !=, <, <=, >, >=, in or not in")
    value = value_of(operand)
    if value[0] == "float" and math.isnan(value[1]):
        return negated(is_null(column)) if operator == "!=" else any_of([])
    test = compared(column, operator, value)
    if operator in (">", ">=") and value[0] in ("number", "float"):
        # To the library, NaN is greater than every number.
        return all_of([test, compared(column, "<=", ("float", math.inf))])
    return test
