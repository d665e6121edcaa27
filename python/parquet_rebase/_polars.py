"""A lazy Polars frame, into which Polars pushes columns, predicates and limits."""

import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

from . import _pruning
from ._errors import require
from ._filters import NULL, Filters, Path, Value, time_value, value_of
from ._options import Opening, ReadOptions, Source
from ._pruning import NOT_UNDERSTOOD, Rows
from ._request import Request

if TYPE_CHECKING:
    import polars

_OPERATORS = {"Eq": "=", "NotEq": "!=", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_MIRRORED = {"Lt": "Gt", "LtEq": "GtEq", "Gt": "Lt", "GtEq": "LtEq"}


def scan_polars(
    source: Source, *, columns: Iterable[str] | None = None, filters: Filters = None, **options: Unpack[ReadOptions]
) -> "polars.LazyFrame":
    """A lazy Polars frame of `source`. The arguments are those of `read_table`.

    A query reads only the columns that it uses, and skips the partitions, row groups and pages that its filter
    rules out. The footers are read now, and the rows each time that the frame is collected.
    """
    pl = require("polars", "polars")
    opening = Opening.of(options)
    request = Request.of(columns, filters, None, opening)
    dataset = opening.open(source).with_fixed_schema()
    schema = pl.DataFrame(request.without_rows(dataset)).schema
    top_level = pl.Schema({name: schema[name] for name in request.top_level(schema.names())})

    def frames(
        names: list[str] | None, predicate: "polars.Expr | None", limit: int | None, _batch_size: int | None
    ) -> Iterator["polars.DataFrame"]:
        # If Polars gives both, the limit counts the rows before the filter.
        hints = [] if predicate is None or limit is not None else [lambda: rows_of(predicate, top_level)]
        batches = replace(request.with_columns_named(names, schema.names()), limit=limit).start(dataset, hints)
        while len(table := batches.read(1)):
            frame = pl.DataFrame(table)
            yield frame if predicate is None else frame.filter(predicate)

    lazy_frame: polars.LazyFrame = require("polars.io.plugins", "polars").register_io_source(frames, schema=schema)
    return lazy_frame


def rows_of(predicate: "polars.Expr", schema: "polars.Schema") -> Rows:
    return _Translator(schema).rows_of(json.loads(predicate.meta.serialize(format="json")))


class _Translator:
    """Reads the JSON form of an expression."""

    def __init__(self, schema: "polars.Schema") -> None:
        self._pl = require("polars", "polars")
        self._schema = schema

    def rows_of(self, node: Any) -> Rows:
        match node:
            case {"BinaryExpr": {"op": "And" | "LogicalAnd", "left": left, "right": right}}:
                return self.rows_of(left) & self.rows_of(right)
            case {"BinaryExpr": {"op": "Or" | "LogicalOr", "left": left, "right": right}}:
                return self.rows_of(left) | self.rows_of(right)
            case {"BinaryExpr": {"op": str(name), "left": {"Literal": _} as left, "right": right}} if (
                name in _OPERATORS
            ):
                return self._compared(right, _OPERATORS[_MIRRORED.get(name, name)], left)
            case {"BinaryExpr": {"op": str(name), "left": left, "right": right}} if name in _OPERATORS:
                return self._compared(left, _OPERATORS[name], right)
            case {"Function": {"function": {"Boolean": function}, "input": inputs}}:
                return self._of_function(function, inputs)
        return NOT_UNDERSTOOD

    def _of_function(self, function: Any, inputs: list[Any]) -> Rows:
        match function, inputs:
            case "Not", [operand]:
                return ~self.rows_of(operand)
            case "IsNull" | "IsNotNull", [operand] if column := self._column(operand):
                path, dtype = column
                if not dtype.is_nested():
                    return _pruning.is_null(path) if function == "IsNull" else ~_pruning.is_null(path)
            case {"IsBetween": {"closed": "Both" | "Left" | "Right" | "None" as closed}}, [operand, low, high]:
                from_low = self._compared(operand, ">=" if closed in ("Both", "Left") else ">", low)
                to_high = self._compared(operand, "<=" if closed in ("Both", "Right") else "<", high)
                return from_low & to_high
            case {"IsIn": _}, [operand, {"Literal": {"Scalar": {"List": _}}} as listed] if column := self._column(
                operand
            ):
                path, dtype = column
                values = self._values(self._evaluate(listed)[0], dtype)
                if values is not None:
                    return _pruning.is_in(path, values)
        return NOT_UNDERSTOOD

    def _compared(self, operand: Any, operator: str, constant: Any) -> Rows:
        match self._column(operand), constant:
            case (path, dtype), {"Literal": {"Scalar": _}}:
                if values := self._values(self._evaluate(constant), dtype):
                    return _pruning.compared(path, operator, values[0])
        return NOT_UNDERSTOOD

    def _column(self, node: Any) -> "tuple[Path, Any] | None":
        """The path and the type of the column or struct field that `node` names."""
        match node:
            case {"Column": str(name)}:
                return (name,), self._schema[name]
            case {"Function": {"function": {"StructExpr": {"FieldByName": str(name)}}, "input": [parent]}}:
                if struct := self._column(parent):
                    path, dtype = struct
                    return (*path, name), dtype.to_schema()[name]
        return None

    def _evaluate(self, constant: Any) -> Any:
        expression = self._pl.Expr.deserialize(io.StringIO(json.dumps(constant)), format="json")
        return self._pl.select(expression).to_series()

    def _values(self, series: Any, column_type: Any) -> list[Value] | None:
        """`None` unless Polars compares `series` with such a column exactly, without a cast that could round."""
        pl = self._pl
        dtype = series.dtype
        are_both_exact = (dtype.is_integer() and column_type.is_integer()) or (
            dtype.is_decimal() and column_type.is_decimal() and dtype.scale == column_type.scale
        )
        if are_both_exact or (dtype == column_type and dtype in (pl.String, pl.Binary, pl.Boolean)):
            return [value_of(constant) for constant in series]
        # Python's own dates cannot hold every year, so these go by their numbers.
        if dtype == column_type and dtype == pl.Date:
            return [NULL if days is None else ("date", days) for days in series.to_physical()]
        if dtype == column_type and dtype == pl.Datetime:
            is_instant = dtype.time_zone is not None
            numbers = series.to_physical()
            return [NULL if ticks is None else time_value(ticks, dtype.time_unit, is_instant) for ticks in numbers]
        return None
