"""Looks into the pyarrow expressions that DuckDB pushes down.

pyarrow has no public way to take one apart. Its pickle is an Arrow file with the constants as columns, and with the
nodes in the schema's metadata, in the order in which they would be written.
"""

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


class Expression:
    """A filter on a table with this schema."""

    def __init__(self, expression: Any, schema: Any) -> None:
        self._pa = require("pyarrow", "duckdb")
        self._schema = schema
        self._tested_columns: list[str] = []
        self._root: _Node | None
        try:
            (pickled,) = expression.__reduce__()[1]
            self._constants = self._pa.ipc.open_file(pickled).get_batch(0)
            tokens = iter(_native.ipc_schema_metadata(pickled.to_pybytes()) or [])
            self._root = self._parse(next(tokens), tokens)
        except Exception:
            # The form is private, and may change in any release of pyarrow.
            self._root = None

    def with_own_columns(self, columns: list[str] | None) -> list[str] | None:
        """`columns` and those that the filter tests. `None` stands for all."""
        if columns is None or self._root is None:
            return None
        return list(dict.fromkeys([*columns, *self._tested_columns]))

    def rows(self) -> Rows:
        return self._rows_of(self._root)

    def _parse(self, token: tuple[str, str], rest: Iterator[tuple[str, str]]) -> _Node:
        match token:
            case "literal", position:
                return _Constant(self._constants.column(int(position)))
            case "field_ref", name:
                self._tested_columns.append(name)
                return _Field((name,))
            case "nested_field_ref", depth:
                path = tuple(next(rest)[1] for _ in range(int(depth)))
                self._tested_columns.append(path[0])
                return _Field(path)
            case "call", function:
                arguments = []
                options = None
                while (token := next(rest))[0] != "end":
                    if token[0] == "options":
                        options = self._constants.column(int(token[1]))[0]
                    else:
                        arguments.append(self._parse(token, rest))
                return _Call(function, arguments, options)
        raise ValueError(f"unknown node {token}")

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
