"""Reads files into pyarrow, or as a stream for any engine."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Unpack

from . import _native
from ._errors import require
from ._filters import Filters
from ._options import Opening, ReadOptions, Source, Storage, at_least
from ._progress import Meter, Progress
from ._request import Request, as_pyarrow, read_all, schema_of

if TYPE_CHECKING:
    import pyarrow


class Scan:
    """The rows of some files, for anything that takes an Arrow PyCapsule. Each use reads the files anew.

    It can be pickled. The pickle has the list of files, their schema and `storage_options`.
    """

    def __init__(self, dataset: _native.Dataset, storage: Storage, request: Request) -> None:
        self._dataset = dataset
        self._storage = storage
        self._request = request
        # This reads no row, but reports a wrong column or filter at the line that gave it.
        self._empty = request.start(dataset).read(0)

    @property
    def schema(self) -> "pyarrow.Schema":
        """The columns of its batches."""
        return as_pyarrow(self._empty).schema

    def iter_batches(self, batch_size: int = 65_536, *, progress: Progress = False) -> Iterator["pyarrow.RecordBatch"]:
        """The rows in batches of `batch_size`, of which the last may be shorter. `progress` is that of `read_table`."""
        at_least(1, "batch_size", batch_size)
        return self._batches(batch_size, progress)

    def _batches(self, size: int, progress: Progress) -> Iterator["pyarrow.RecordBatch"]:
        pa = require("pyarrow", "pyarrow")
        batches = self._request.start(self._dataset)
        held: list[Any] = []
        held_rows = 0
        with Meter(progress) as meter:
            while len(table := batches.read(1, meter)):
                for batch in as_pyarrow(table).to_batches():
                    while len(batch):
                        taken = min(size - held_rows, len(batch))
                        held.append(batch.slice(0, taken))
                        held_rows += taken
                        batch = batch.slice(taken)
                        if held_rows == size:
                            yield from pa.Table.from_batches(held).combine_chunks().to_batches()
                            held = []
                            held_rows = 0
        if held:
            yield from pa.Table.from_batches(held).combine_chunks().to_batches()

    def __arrow_c_schema__(self) -> object:
        empty = self._empty if hasattr(self._empty, "__arrow_c_schema__") else self._empty.schema
        return empty.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        # The interface lets a source keep its own types, and a cast could lose digits unseen.
        return self._request.start(self._dataset).stream().__arrow_c_stream__()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._dataset.as_shard(), self._storage, self._request)


def _unpickled(shard: str, storage: Storage, request: Request) -> Scan:
    return Scan(_native.Dataset.of_shard(shard, storage), storage, request)


def scan(
    source: Source,
    *,
    columns: Iterable[str] | None = None,
    filters: Filters = None,
    limit: int | None = None,
    **options: Unpack[ReadOptions],
) -> Scan:
    """Streams the rows of `source` to anything that takes an Arrow PyCapsule. It needs no other package.

    The arguments are those of `read_table`. The footers are read now, and the rows when an engine asks for them.
    An error in the rows then reaches you as that engine's exception, with our message.
    """
    opening = Opening.of(options)
    request = Request.of(columns, filters, limit, opening)
    dataset, storage = opening.open_with_storage(source)
    return Scan(dataset.with_fixed_schema(), storage, request)


def read_schema(source: Source, **options: Unpack[ReadOptions]) -> "pyarrow.Schema":
    """The schema that `read_table` would give, with the partition columns. It reads only footers."""
    require("pyarrow", "pyarrow")
    return schema_of(Opening.of(options).open(source).scan(None, None, None, None))


def read_table(
    source: Source,
    *,
    columns: Iterable[str] | None = None,
    filters: Filters = None,
    limit: int | None = None,
    progress: Progress = False,
    **options: Unpack[ReadOptions],
) -> "pyarrow.Table":
    """Reads Parquet and Avro files as one pyarrow table, with dates and timestamps in the proleptic calendar.

    Args:
        source: A file, a directory, a glob, a URL, an open binary file, or a list of them.
        columns: Only these columns, in this order. As in pyarrow, "order.placed" gives that field as `placed`.
        filters: Only the rows that pass. It is pyarrow's list of tuples, such as `[("day", "=", date(1, 1, 1))]`,
            an expression of `pyarrow.compute`, or SQL text, such as `"day < '1582-10-15'"`.
        limit: At most this many rows.
        progress: True shows a line on stderr. A function is called with the bytes that are done, and their total.
        **options: See `ReadOptions`. Timestamps from Spark 2 need `time_zone`, the zone that the cluster ran in.

    Raises:
        CalendarError: A value is ancient, and its calendar or zone is unknown.
    """
    require("pyarrow", "pyarrow")
    opening = Opening.of(options)
    request = Request.of(columns, filters, limit, opening)
    return read_all(request.start(opening.open(source)), progress)
