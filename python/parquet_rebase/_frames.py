"""Turns what a caller gives to write into Arrow data."""

import sys
from collections.abc import Iterator
from typing import Any

from ._errors import DataError, OptionError, require


def as_arrow(data: Any, schema: Any, index: bool | None) -> object:
    """`data` as something with an Arrow PyCapsule. `schema` and `index` are those of `write_table`."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame):
        return _of_pandas(data, schema, index)
    if not hasattr(data, "__arrow_c_stream__") and not hasattr(data, "__arrow_c_array__"):
        raise TypeError(f"a {type(data).__name__} gives no Arrow data; pass a table, a data frame or a reader")
    if index:
        raise OptionError("index=True needs a pandas data frame")
    if schema is None and not _has_nulls_of_polars(data):
        return data

    pa = require("pyarrow", "pyarrow")
    reader = pa.RecordBatchReader.from_stream(data if hasattr(data, "__arrow_c_stream__") else pa.table(data))
    if schema is None:
        return reader
    _require_columns(schema, reader.schema.names)
    return pa.RecordBatchReader.from_batches(schema, _cast(reader, schema))


def _has_nulls_of_polars(data: Any) -> bool:
    """Polars passes a column without a type in a form that only pyarrow takes."""
    polars = sys.modules.get("polars")
    return bool(polars and isinstance(data, polars.DataFrame) and "Null" in str(data.dtypes))


def _of_pandas(frame: Any, schema: Any, index: bool | None) -> object:
    pa = require("pyarrow", "pandas")
    try:
        return pa.Table.from_pandas(frame, schema=schema, preserve_index=index)
    except KeyError as error:
        raise OptionError(f"schema= does not fit the frame ({error.args[0]})") from error
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        if schema is None:
            raise
        raise DataError(f"the frame does not fit schema= ({'; '.join(map(str, error.args))})") from error


def _require_columns(schema: Any, names: list[str]) -> None:
    for name in schema.names:
        if name not in names:
            raise OptionError(f"schema= has the column {name!r}, but the data has only {names}")


def _cast(reader: Any, schema: Any) -> Iterator[Any]:
    """pyarrow's cast fails where a value would change."""
    pa = require("pyarrow", "pyarrow")
    for batch in reader:
        columns = []
        for field in schema:
            try:
                columns.append(batch[field.name].cast(field.type))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
                raise DataError(f"column {field.name!r} does not fit its type in schema= ({error})") from error
        yield pa.RecordBatch.from_arrays(columns, schema=schema)
