"""A DuckDB view, into which DuckDB pushes columns and filters."""

from typing import TYPE_CHECKING, Any, Unpack

from . import _native, _pruning
from ._errors import require
from ._expressions import Expression
from ._options import Opening, ReadOptions, Source
from ._read import as_pyarrow

if TYPE_CHECKING:
    import duckdb


def register_duckdb(
    connection: "duckdb.DuckDBPyConnection", name: str, source: Source, **options: Unpack[ReadOptions]
) -> None:
    """Makes `source` a view called `name` in a DuckDB connection. The other arguments are those of `read_table`.

    A query reads only the columns that it uses, and skips the partitions, row groups and pages that its filter
    rules out. The footers are read now, and the rows in each query.
    """
    require("pyarrow.dataset", "duckdb")
    dataset = Opening.of(options).open(source).with_fixed_schema()
    connection.register(name, _as_pyarrow_dataset(dataset))


def _as_pyarrow_dataset(dataset: _native.Dataset) -> object:
    """DuckDB pushes its work down only into a subclass of pyarrow's `Dataset`.

    The object must go to DuckDB alone. It has no C++ dataset inside, so most of what it inherits would crash.
    """
    import pyarrow
    import pyarrow.dataset

    schema = as_pyarrow(dataset.scan(None, None, None, None).read(0)).schema

    class RebasedDataset(pyarrow.dataset.Dataset):  # type: ignore[misc]
        def __init__(self) -> None:
            pass

        @property
        def schema(self) -> Any:
            return schema

        def scanner(self, columns: list[str] | None = None, filter: Any = None, **_settings: object) -> Any:
            if filter is None:
                batches = dataset.scan(columns, None, None, None)
            else:
                expression = Expression(filter, schema)
                batches = _pruning.scan(dataset, expression.with_own_columns(columns), expression.rows)
            reader = pyarrow.RecordBatchReader.from_stream(batches.stream())
            # DuckDB does not test the rows again, so pyarrow applies the whole filter.
            return pyarrow.dataset.Scanner.from_batches(reader, columns=columns, filter=filter)

    return RebasedDataset()
