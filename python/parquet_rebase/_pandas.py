"""Reads files into pandas."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import MAXYEAR, MINYEAR
from typing import TYPE_CHECKING, Any, Literal, Unpack, get_args

from ._errors import DataError, OptionError, require, warn
from ._filters import Filters
from ._options import Opening, ReadOptions, Source
from ._progress import Progress
from ._request import Request, read_all, schema_of

if TYPE_CHECKING:
    import pandas
    import pyarrow

Backend = Literal["numpy", "numpy_nullable", "pyarrow"]
TypesMapper = Callable[[Any], Any] | None


def read_pandas(
    source: Source,
    *,
    columns: Iterable[str] | None = None,
    filters: Filters = None,
    limit: int | None = None,
    dtype_backend: Backend = "numpy",
    date_as_object: bool = True,
    progress: Progress = False,
    **options: Unpack[ReadOptions],
) -> "pandas.DataFrame":
    """Reads files as one pandas data frame, with the index that pandas stored. See `read_table` for other arguments.

    With `wall_clock=True`, timestamps come as they were entered. Without it they are in UTC, where the last second
    of 9999 may lie in a year that Python's `datetime` cannot hold.

    Args:
        dtype_backend: As in pandas. With "pyarrow", the columns keep their Arrow types.
        date_as_object: Gives dates as `datetime.date`. With False they are `datetime64`, which holds the year 0 too.
    """
    types_mapper = types_mapper_of(dtype_backend)
    opening = Opening.of(options)
    request = Request.of(columns, filters, limit, opening)
    dataset = opening.open(source)
    batches = request.start(dataset)
    if request.columns is not None and (index := _missing_index(schema_of(batches))):
        # A copy may have dropped the columns, and kept pandas' description of them.
        in_table = schema_of(dataset.scan(None, None, None, 0)).names
        with_index = [*request.columns, *(name for name in index if name in in_table)]
        batches = replace(request, columns=with_index).start(dataset)
    table = read_all(batches, progress)
    _warn_of_years_that_python_lacks(table)
    frame: pandas.DataFrame = as_frame(
        _with_zones_of_pandas(table), types_mapper=types_mapper, date_as_object=date_as_object
    )
    return frame


def _with_zones_of_pandas(table: "pyarrow.Table") -> "pyarrow.Table":
    """pyarrow would apply the zone and the unit in pandas' footer key by a cast to nanoseconds, which few years fit."""
    pa = require("pyarrow", "pandas")
    described = table.schema.pandas_metadata
    if not described:
        return table
    for column in described.get("columns", []):
        position = table.schema.get_field_index(str(column.get("field_name", column.get("name"))))
        if position < 0 or not pa.types.is_timestamp((field := table.field(position)).type):
            continue
        column["numpy_type"] = re.sub(r"^datetime64\[\w+", f"datetime64[{field.type.unit}", str(column["numpy_type"]))
        zone = (column.get("metadata") or {}).get("timezone")
        if zone and field.type.tz:
            in_zone = pa.timestamp(field.type.unit, zone)
            table = table.set_column(position, field.with_type(in_zone), table[position].cast(in_zone))
    return table.replace_schema_metadata({**table.schema.metadata, b"pandas": json.dumps(described)})


def _missing_index(schema: "pyarrow.Schema") -> list[str]:
    # An index that is a range has no column.
    levels = (schema.pandas_metadata or {}).get("index_columns", [])
    return [level for level in levels if isinstance(level, str) and level not in schema.names]


def types_mapper_of(backend: str) -> TypesMapper:
    pd = require("pandas", "pandas")
    pa = require("pyarrow", "pandas")
    if backend not in get_args(Backend):
        raise OptionError(f'dtype_backend= must be "numpy", "numpy_nullable" or "pyarrow", not {backend!r}')
    if backend == "numpy":
        return None
    if backend == "pyarrow":
        arrow_dtype: TypesMapper = pd.ArrowDtype
        return arrow_dtype
    nullable = {pa.bool_(): "boolean", pa.string(): "string", pa.large_string(): "string"}
    for bits in (8, 16, 32, 64):
        nullable[pa.type_for_alias(f"int{bits}")] = f"Int{bits}"
        nullable[pa.type_for_alias(f"uint{bits}")] = f"UInt{bits}"
    nullable |= {pa.float32(): "Float32", pa.float64(): "Float64"}
    return {arrow: pd.api.types.pandas_dtype(name) for arrow, name in nullable.items()}.get


def as_frame(table: "pyarrow.Table", **settings: object) -> Any:
    try:
        return table.to_pandas(**settings)
    except (ValueError, OverflowError) as error:
        if "year" not in str(error) and "date value" not in str(error):
            raise
        advice = 'set date_as_object=False or dtype_backend="pyarrow"'
        raise DataError(f"Python's own dates hold only the years 1 to 9999 ({error}); {advice}") from error


def _warn_of_years_that_python_lacks(table: "pyarrow.Table") -> None:
    """pandas holds such an instant, but fails with an obscure error when it prints or exports it."""
    pa = require("pyarrow", "pandas")
    compute = require("pyarrow.compute", "pandas")
    for name, column in zip(table.column_names, table.columns, strict=True):
        for path, instants in _instants_in(name, column):
            ends = compute.min_max(instants.cast(pa.timestamp(instants.type.unit))).values()
            years = [compute.year(end).as_py() for end in ends if end.is_valid]
            if not all(MINYEAR <= year <= MAXYEAR for year in years):
                problem = "has a time outside the years 1 to 9999 in UTC, which pandas cannot print"
                warn([f"column {path!r} {problem}; set wall_clock=True to get the times as they were entered"])


def _instants_in(path: str, column: Any) -> Iterator[tuple[str, Any]]:
    """The timestamps with a zone in `column`, at any depth."""
    pa = require("pyarrow", "pandas")
    data_type = column.type
    if pa.types.is_timestamp(data_type) and data_type.tz:
        yield path, column
    elif "timestamp" not in str(data_type):
        return
    elif pa.types.is_struct(data_type):
        for field, child in zip(data_type, column.flatten(), strict=True):
            yield from _instants_in(f"{path}.{field.name}", child)
    elif pa.types.is_map(data_type):
        entries = pa.list_(pa.struct([data_type.key_field, data_type.item_field]))
        yield from _instants_in(path, column.cast(entries))
    elif pa.types.is_list(data_type) or pa.types.is_large_list(data_type) or pa.types.is_fixed_size_list(data_type):
        yield from _instants_in(path, require("pyarrow.compute", "pandas").list_flatten(column))
