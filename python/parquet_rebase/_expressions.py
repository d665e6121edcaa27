"""Looks into pyarrow's expressions, to skip the rows that they rule out.

pyarrow has no public way to take one apart. Its pickle is an Arrow file with the constants as columns, and with the
nodes in the schema's metadata, in the order in which they would be written. That form is private, so it is trusted
only while it gives the right tree for an expression that we know.
"""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from . import _native, _pruning
from ._errors import require
from ._filters import NULL, Path, Value, time_value, value_of
from ._pruning import NOT_UNDERSTOOD, Rows

_OPERATORS = {"equal": "=", "not_equal": "!=", "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}


@dataclass(frozen=True)
class _Field:
    path: Path


@dataclass(frozen=True)
class _Constant:
    array: Any
    """It has one row."""


@dataclass(frozen=True)
class _Call:
    function: str
    arguments: list["_Field | _Constant | _Call"]
    options: Any


_Node = _Field | _Constant | _Call


def _tree_of(expression: Any) -> _Node:
    (pickled,) = expression.__reduce__()[1]
    constants = require("pyarrow", "pyarrow").ipc.open_file(pickled).get_batch(0)
    tokens = iter(_native.ipc_schema_metadata(pickled.to_pybytes()) or [])
    root = _parse(next(tokens), tokens, constants)
    if next(tokens, None):
        raise ValueError("more follows the root")
    return root


def _parse(token: tuple[str, str], rest: Iterator[tuple[str, str]], constants: Any) -> _Node:
    match token:
        case "literal", position:
            return _Constant(constants.column(int(position)))
        case "field_ref", name:
            return _Field((name,))
        case "nested_field_ref", depth:
            return _Field(tuple(next(rest)[1] for _ in range(int(depth))))
        case "call", function:
            arguments = []
            options = None
            while (token := next(rest))[0] != "end":
                if token[0] == "options":
                    options = constants.column(int(token[1]))[0]
                else:
                    arguments.append(_parse(token, rest, constants))
            return _Call(function, arguments, options)
    raise ValueError(f"unknown node {token}")


@functools.cache
def _has_the_known_form() -> bool:
    field = require("pyarrow.compute", "pyarrow").field
    match _tree_of((field("a") < field("b", "c")) & ~((field("d") >= 1) | (field("e") == 2) | field("f").isin([3]))):
        case _Call(
            "and_kleene",
            [
                _Call("less", [_Field(("a",)), _Field(("b", "c"))]),
                _Call("invert", [_Call("or_kleene", [_Call("or_kleene", [first, second]), third])]),
            ],
        ):
            pass
        case _:
            return False
    match first, second, third:
        case (
            _Call("greater_equal", [_Field(("d",)), _Constant(one)]),
            _Call("equal", [_Field(("e",)), _Constant(two)]),
            _Call("is_in", [_Field(("f",))], options),
        ):
            return bool([*one.to_pylist(), *two.to_pylist(), *options["value_set"].as_py()] == [1, 2, 3])
    return False


def _columns_in(node: _Node) -> Iterator[str]:
    match node:
        case _Field(path):
            yield path[0]
        case _Call(_, arguments):
            for argument in arguments:
                yield from _columns_in(argument)


class Expression:
    """A filter on a table with this schema."""

    def __init__(self, expression: Any, schema: Any) -> None:
        self._pa = require("pyarrow", "pyarrow")
        self._schema = schema
        self._root: _Node | None = None
        with contextlib.suppress(Exception):
            if _has_the_known_form():
                self._root = _tree_of(expression)

    def tested_columns(self) -> list[str]:
        """At least those that the filter tests."""
        if self._root is None:
            return list(self._schema.names)
        return list(dict.fromkeys(_columns_in(self._root)))

    def rows(self) -> Rows:
        return self._rows_of(self._root)

    def _rows_of(self, node: _Node | None) -> Rows:
        match node:
            case _Call("and_kleene", [left, right]):
                return self._rows_of(left) & self._rows_of(right)
            case _Call("or_kleene", [left, right]):
                return self._rows_of(left) | self._rows_of(right)
            case _Call("invert", [operand]):
                return ~self._rows_of(operand)
            # DuckDB writes IN so. The result is that of `then`, or else neither true nor false.
            case _Call("if_else", [_, then, _Constant(otherwise)]) if otherwise.null_count == 1:
                return self._rows_of(then)
            case _Call("is_null" | "is_valid" as function, [_Field(path)]) if self._kind(self._type_of(path)):
                return _pruning.is_null(path) if function == "is_null" else ~_pruning.is_null(path)
            case _Call("is_in", [_Field(path)], options):
                values = self._values(options["value_set"].values, path)
                if values is not None:
                    return _pruning.is_in(path, values)
            case _Call(function, [_Field(path), _Constant(array)]) if function in _OPERATORS:
                if values := self._values(array, path):
                    return _pruning.compared(path, _OPERATORS[function], values[0])
        return NOT_UNDERSTOOD

    def _type_of(self, path: Path) -> Any:
        data_type = self._schema.field(path[0]).type
        for name in path[1:]:
            data_type = data_type.field(name).type
        return data_type

    def _kind(self, data_type: Any) -> str | None:
        """pyarrow compares two types of one kind exactly. `None` for a type that we leave to it."""
        types = self._pa.types
        if types.is_timestamp(data_type):
            return f"{'instant' if data_type.tz else 'wall clock'} in {data_type.unit}"
        tests = {
            "integer": [types.is_integer],
            "decimal": [types.is_decimal],
            "date": [types.is_date32],
            "boolean": [types.is_boolean],
            "text": [types.is_string, types.is_large_string, types.is_string_view],
            "bytes": [types.is_binary, types.is_large_binary, types.is_binary_view],
        }
        for kind, tests_of_kind in tests.items():
            if any(test(data_type) for test in tests_of_kind):
                return kind
        return None

    def _values(self, array: Any, column: Path) -> list[Value] | None:
        kind = self._kind(array.type)
        if kind is None or kind != self._kind(self._type_of(column)):
            return None
        # Python's own dates cannot hold every year, so these go by their numbers.
        if kind == "date":
            return [NULL if day.value is None else ("date", day.value) for day in array]
        if self._pa.types.is_timestamp(array.type):
            is_instant = array.type.tz is not None
            return [
                NULL if time.value is None else time_value(time.value, array.type.unit, is_instant) for time in array
            ]
        return [value_of(constant) for constant in array]
