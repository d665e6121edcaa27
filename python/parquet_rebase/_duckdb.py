"""A DuckDB view, into which DuckDB pushes columns and filters."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Unpack

from . import _native
from ._errors import require
from ._expressions import Expression
from ._filters import Filters
from ._options import Opening, ReadOptions, Source
from ._request import Request, as_pyarrow

if TYPE_CHECKING:
    import duckdb


def register_duckdb(
    connection: "duckdb.DuckDBPyConnection",
    name: str,
    source: Source,
    *,
    columns: Iterable[str] | None = None,
    filters: Filters = None,
    **options: Unpack[ReadOptions],
) -> None:
    """Makes `source` a view called `name` in a DuckDB connection. The other arguments are those of `read_table`.

    A query reads only the columns that it uses, and skips the partitions, row groups and pages that its filter
    rules out. The footers are read now, and the rows in each query.
    """
    require("pyarrow.dataset", "duckdb")
    duckdb = require("duckdb", "duckdb")
    opening = Opening.of(options)
    request = Request.of(columns, filters, None, opening)
    table = connection.from_arrow(_as_pyarrow_dataset(opening.open(source).with_fixed_schema(), request))
    connection.register(name, table.project(duckdb.StarExpression(exclude=table.columns[:1])))


def _as_pyarrow_dataset(dataset: _native.Dataset, request: Request) -> object:
    """DuckDB pushes its work down only into a subclass of pyarrow's `Dataset`.

    A query that needs no column, such as `count(*)`, asks for the first. So that is an extra one, which is never read.

    The object must go to DuckDB alone. It has no C++ dataset inside, so most of what it inherits would crash.
    """
    import pyarrow
    import pyarrow.dataset

    schema = as_pyarrow(request.without_rows(dataset)).schema
    top_level_names = set(request.top_level(schema.names))
    top_level = pyarrow.schema([field for field in schema if field.name in top_level_names])

    extra = "_" * (1 + max(map(len, schema.names), default=0))
    with_extra = schema.insert(0, pyarrow.field(extra, pyarrow.null()))

    class RebasedDataset(pyarrow.dataset.Dataset):  # type: ignore[misc]
        def __init__(self) -> None:
            pass

        @property
        def schema(self) -> Any:
            return with_extra

        def scanner(self, columns: list[str] | None = None, filter: Any = None, **_settings: object) -> Any:
            wanted = with_extra.names if columns is None else columns
            read = [name for name in wanted if name != extra]
            hints = []
            if filter is not None:
                tested = Expression(filter, schema).tested_columns()
                read = list(dict.fromkeys([*read, *tested]))
                hints.append(Expression(filter, top_level).rows)
            batches = request.with_columns_named(read, schema.names).start(dataset, hints)
            reader = pyarrow.RecordBatchReader.from_stream(batches.stream())
            projection = {name: pyarrow.dataset.field(name) for name in wanted}
            if extra in projection:
                projection[extra] = pyarrow.dataset.scalar(None)
            # DuckDB does not test the rows again, so pyarrow applies the whole filter.
            return pyarrow.dataset.Scanner.from_batches(reader, columns=projection, filter=filter)

    return RebasedDataset()
