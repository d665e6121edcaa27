"""The columns and rows that a caller wants, and the scan that gives them."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

from . import _filters, _native, _pruning
from ._errors import OptionError, require
from ._expressions import Expression
from ._filters import Filter, Filters, filter_of
from ._options import Opening, as_list, at_least
from ._progress import Meter, OnTick, Progress
from ._pruning import Rows

if TYPE_CHECKING:
    import pyarrow


class Batches(Protocol):
    """A scan that has begun."""

    def read(self, count: int | None, on_tick: OnTick | None = None) -> Any:
        """The next batches, at most `count`, as a table. It has no rows at the end."""

    def stream(self) -> Any: ...


@dataclass(frozen=True)
class Request:
    columns: list[str] | None
    filter: Filter | None
    expression: Any
    """A filter that pyarrow has to apply."""
    zone: str | None
    limit: int | None

    @classmethod
    def of(cls, columns: Iterable[str] | None, filters: Filters, limit: int | None, opening: Opening) -> "Request":
        is_expression = type(filters).__module__.startswith("pyarrow") and type(filters).__name__ == "Expression"
        return cls(
            columns=as_list(columns),
            filter=None if is_expression else filter_of(filters),
            expression=filters if is_expression else None,
            zone=opening.time_zone,
            limit=at_least(0, "limit", limit),
        )

    def with_columns_named(self, names: list[str] | None, all_names: list[str]) -> "Request":
        """Some of its own columns. `all_names` are those that its batches have."""
        if names is None:
            return self
        spellings = dict(zip(all_names, self.columns or all_names, strict=True))
        return replace(self, columns=[spellings[name] for name in names])

    def top_level(self, all_names: list[str]) -> list[str]:
        """Those of `all_names` that mean the same in the table, and are not fields inside its structs."""
        asked = zip(all_names, self.columns or all_names, strict=True)
        return [name for name, spelling in asked if name.lower() == spelling.lower()]

    def without_rows(self, dataset: _native.Dataset) -> Any:
        """An empty table of its columns. One whose files do not fit together fails only once its rows are read."""
        return replace(self, limit=0).start(dataset).read(0)

    def start(self, dataset: _native.Dataset, hints: Iterable[Callable[[], Rows]] = ()) -> Batches:
        """Each of the `hints` looks at a predicate that an engine applies afterwards, and so lets rows be skipped."""
        if self.expression is None:
            return self._scan(dataset, self.columns, self.limit, hints)

        schema = as_pyarrow(dataset.scan(None, None, None, 0).read(0)).schema
        expression = Expression(self.expression, schema)
        tested = expression.tested_columns()
        wanted = schema.names if self.columns is None else self.columns
        batches = self._scan(dataset, [*tested, *wanted], 0 if self.limit == 0 else None, [*hints, expression.rows])
        return _FilteredBatches(batches, self.expression, len(tested), self.limit)

    def _scan(
        self,
        dataset: _native.Dataset,
        columns: list[str] | None,
        limit: int | None,
        hints: Iterable[Callable[[], Rows]],
    ) -> _native.Batches:
        if narrowing := [rows for hint in hints if (rows := _pruning.may_pass(hint))]:
            try:
                return dataset.scan(columns, _filters.all_of(filter(None, [self.filter, *narrowing])), self.zone, limit)
            except OptionError:
                # The hints are beyond the library's limits. A fault that lies elsewhere is raised again.
                pass
        return dataset.scan(columns, self.filter, self.zone, limit)


class _FilteredBatches:
    """The rows that pass an expression. The first columns of `batches` are those that it tests, and are dropped."""

    def __init__(self, batches: _native.Batches, expression: Any, tested: int, limit: int | None) -> None:
        self._pa = require("pyarrow", "pyarrow")
        self._batches = batches
        self._expression = expression
        self._tested = tested
        self._rows_left = limit
        try:
            self._schema = self._filtered(batches.read(0)).schema
        except (ValueError, TypeError, NotImplementedError) as error:
            raise OptionError(f"filters= does not fit the table ({error})") from error

    def _filtered(self, batches: object) -> Any:
        table = as_pyarrow(batches)
        wanted = range(self._tested, table.num_columns)
        schema = table.select(wanted).schema
        # A column may be both tested and wanted, and the expression must find just one of its name.
        names = [*table.column_names[: self._tested], *(f"parquet-rebase {position}" for position in wanted)]
        passing = table.rename_columns(names).filter(self._expression).select(wanted)
        return self._pa.Table.from_arrays(passing.columns, schema=schema) if wanted else passing

    def _each(self, on_tick: OnTick | None) -> Iterator[Any]:
        while self._rows_left != 0 and len(batches := self._batches.read(1, on_tick)):
            table = self._filtered(batches)
            if self._rows_left is not None:
                table = table.slice(0, min(self._rows_left, len(table)))
                self._rows_left -= len(table)
            if len(table):
                yield from table.combine_chunks().to_batches()

    def read(self, count: int | None, on_tick: OnTick | None = None) -> Any:
        return self._pa.Table.from_batches(itertools.islice(self._each(on_tick), count), self._schema)

    def stream(self) -> Any:
        return self._pa.RecordBatchReader.from_batches(self._schema, self._each(None))


def read_all(batches: Batches, progress: Progress = False) -> "pyarrow.Table":
    with Meter(progress) as meter:
        table = batches.read(None, meter)
    return as_pyarrow(table)


def schema_of(batches: Batches) -> "pyarrow.Schema":
    return as_pyarrow(batches.read(0)).schema


def as_pyarrow(table: object) -> "pyarrow.Table":
    return require("pyarrow", "pyarrow").RecordBatchReader.from_stream(table).read_all()
