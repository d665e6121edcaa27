"""Reads files into pyarrow and pandas, or as a stream for any engine."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR
from typing import TYPE_CHECKING, Literal, Unpack

from . import _native
from ._errors import DataError, OptionError, require, warn
from ._filters import Filter, Filters, filter_of
from ._options import Opening, ReadOptions, Source, as_list, at_least

if TYPE_CHECKING:
    import pandas
    import pyarrow


@dataclass(frozen=True)
class Request:
    """The columns and rows that a caller wants."""

    columns: list[str] | None
    filter: Filter | None
    zone: str | None
    limit: int | None = None

    @classmethod
    def of(
        cls, columns: Iterable[str] | None, filters: Filters | None, limit: int | None, opening: Opening
    ) -> "Request":
        return cls(as_list(columns), filter_of(filters), opening.time_zone, at_least(0, "limit", limit))

    def start(self, dataset: _native.Dataset) -> _native.Batches:
        return dataset.scan(self.columns, self.filter, self.zone, self.limit)

    def read_all(self, dataset: _native.Dataset) -> object:
        batches = self.start(dataset)
        table = batches.read(None)
        warn(batches.warnings())
        return table


class Scan:
    """The rows of some files, for anything that takes an Arrow PyCapsule. Each use reads the files anew."""

    def __init__(self, dataset: _native.Dataset, request: Request) -> None:
        self._dataset = dataset
        self._request = request
        # This reads no row, but reports a wrong column or filter at the line that gave it.
        self._empty = request.start(dataset).read(0)

    def __arrow_c_schema__(self) -> object:
        return self._empty.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        # The interface lets a source keep its own types, and a cast could lose digits unseen.
        return self._request.start(self._dataset).stream().__arrow_c_stream__()


def scan(
    source: Source,
    *,
    columns: Iterable[str] | None = None,
    filters: Filters | None = None,
    limit: int | None = None,
    **options: Unpack[ReadOptions],
) -> Scan:
    """Streams the rows of `source` to anything that takes an Arrow PyCapsule. It needs no other package.

    The arguments are those of `read_table`. The footers are read now, and the rows when an engine asks for them.
    An error in the rows then reaches you as that engine's exception, with our message.
    """
    opening = Opening.of(options)
    request = Request.of(columns, filters, limit, opening)
    return Scan(opening.open(source).with_fixed_schema(), request)


def read_table(
    source: Source,
    *,
    columns: Iterable[str] | None = None,
    filters: Filters | None = None,
    limit: int | None = None,
    **options: Unpack[ReadOptions],
) -> "pyarrow.Table":
    """Reads Parquet and Avro files as one pyarrow table, with dates and timestamps in the proleptic calendar.

    Args:
        source: A file, a folder, a URL, an open binary file, or a list of them.
        columns: Only these top-level columns, in this order.
        filters: Only the rows that pass. It is pyarrow's list of tuples, such as `[("day", "=", date(1, 1, 1))]`,
            or SQL text, such as `"day < '1582-10-15'"`.
        limit: At most this many rows.
        **options: See `ReadOptions`. Timestamps from Spark 2 need `time_zone`, the zone that the cluster ran in.

    Raises:
        CalendarError: A value is ancient, and its calendar or zone is unknown.
    """
    require("pyarrow", "pyarrow")
    opening = Opening.of(options)
    request = Request.of(columns, filters, limit, opening)
    return as_pyarrow(request.read_all(opening.open(source)))


def as_pyarrow(table: object) -> "pyarrow.Table":
    return require("pyarrow", "pyarrow").RecordBatchReader.from_stream(table).read_all()


def read_pandas(
    source: Source,
    *,
    columns: Iterable[str] | None = None,
    filters: Filters | None = None,
    limit: int | None = None,
    dtype_backend: Literal["numpy", "pyarrow"] = "numpy",
    date_as_object: bool = True,
    **options: Unpack[ReadOptions],
) -> "pandas.DataFrame":
    """Reads files as one pandas data frame. The other arguments are those of `read_table`.

    With `wall_clock=True`, timestamps come as they were entered. Without it they are in UTC, where the last second
    of 9999 may lie in a year that Python's `datetime` cannot hold.

    Args:
        dtype_backend: With "pyarrow", the columns keep their Arrow types.
        date_as_object: Gives dates as `datetime.date`. With False they are `datetime64`, which holds the year 0 too.
    """
    arrow_dtype = require("pandas", "pandas").ArrowDtype
    if dtype_backend not in ("numpy", "pyarrow"):
        raise OptionError(f'dtype_backend= must be "numpy" or "pyarrow", not {dtype_backend!r}')
    table = read_table(source, columns=columns, filters=filters, limit=limit, **options)
    _warn_of_years_that_python_lacks(table)
    types_mapper = arrow_dtype if dtype_backend == "pyarrow" else None
    try:
        frame: pandas.DataFrame = table.to_pandas(types_mapper=types_mapper, date_as_object=date_as_object)
    except ValueError as error:
        if "year" not in str(error):
            raise
        advice = 'set date_as_object=False or dtype_backend="pyarrow"'
        raise DataError(f"Python's own dates hold only the years 1 to 9999 ({error}); {advice}") from error
    return frame


def _warn_of_years_that_python_lacks(table: "pyarrow.Table") -> None:
    """pandas holds such an instant, but fails with an obscure error when it prints or exports it."""
    pa = require("pyarrow", "pandas")
    compute = require("pyarrow.compute", "pandas")
    for field, column in zip(table.schema, table.columns, strict=True):
        if pa.types.is_timestamp(field.type) and field.type.tz:
            ends = compute.min_max(column.cast(pa.timestamp(field.type.unit))).values()
            years = [compute.year(end).as_py() for end in ends if end.is_valid]
            if not all(MINYEAR <= year <= MAXYEAR for year in years):
                problem = "has a time outside the years 1 to 9999 in UTC, which pandas cannot print"
                warn([f"column {field.name!r} {problem}; set wall_clock=True to get the times as they were entered"])
