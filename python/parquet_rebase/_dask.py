"""A Dask data frame, whose partitions the workers read."""

import contextlib
import dataclasses
import math
import uuid
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Unpack

from . import _native
from ._errors import OptionError, require
from ._filters import Filters
from ._options import Opening, ReadOptions, Source, Storage
from ._pandas import Backend, as_frame, types_mapper_of
from ._request import Request, as_pyarrow, read_all

if TYPE_CHECKING:
    import dask.dataframe

_STORED_BYTES_PER_PARTITION = 64 << 20
_MOST_FILES_PER_PARTITION = 100


def read_dask(
    source: Source,
    *,
    columns: Iterable[str] | None = None,
    filters: Filters = None,
    dtype_backend: Backend | None = None,
    **options: Unpack[ReadOptions],
) -> "dask.dataframe.DataFrame":
    """A Dask data frame of `source`. The arguments are those of `read_table`.

    Workers read only the columns that a computation uses. Dask pushes no filter down, so give it as `filters`.
    Small files share a partition. The footers are read now, in this process.

    Args:
        dtype_backend: As in `read_pandas`. The default gives the types of Dask's own reader, wherever they hold the
            values. Other columns keep their Arrow types.
    """
    dd = require("dask.dataframe", "dask")
    opening = Opening.of(options)
    request = Request.of(columns, filters, None, opening)
    dataset, storage = opening.open_with_storage(source)
    if storage.open_files:
        raise OptionError("workers cannot read an open file; give a path or a URL that they all reach")
    dataset = dataset.with_fixed_schema()
    empty = _as_frame(as_pyarrow(request.without_rows(dataset)), dtype_backend)

    by_bytes = dataset.bytes / _STORED_BYTES_PER_PARTITION
    by_files = dataset.file_count / _MOST_FILES_PER_PARTITION
    shards = dataset.shards(math.ceil(max(by_bytes, by_files, 1))) or [dataset.as_shard()]
    reader = _ShardReader(request, list(empty.columns), storage, dtype_backend)
    frame: dask.dataframe.DataFrame = dd.from_map(reader, shards, meta=empty, label="read-rebased")
    # This builds on classes that Dask may change. Without it, `len` is slower.
    with contextlib.suppress(ImportError, AttributeError):
        from ._dask_length import with_quick_length

        frame = with_quick_length(frame)
    return frame


@dataclasses.dataclass(frozen=True)
class _ShardReader:
    request: Request
    names: list[str]
    storage: Storage
    backend: Backend | None
    # Dask takes two calls with equal arguments for one, though the files may have changed between them.
    call: str = dataclasses.field(default_factory=lambda: uuid.uuid4().hex)

    def __call__(self, shard: str, columns: list[str] | None = None) -> Any:
        """Dask sees the parameter `columns`, and pushes its projection into it."""
        request = self.request.with_columns_named(columns, self.names)
        return _as_frame(read_all(request.start(_native.Dataset.of_shard(shard, self.storage))), self.backend)

    def __dask_tokenize__(self) -> str:
        return self.call


def _as_frame(table: Any, backend: Backend | None) -> Any:
    if backend is not None:
        return as_frame(table, types_mapper=types_mapper_of(backend), ignore_metadata=True)
    frame = as_frame(table, types_mapper=_as_in_dask, ignore_metadata=True)
    for position, column in enumerate(table.columns):
        if _would_round_as_float(column):
            frame.isetitem(position, require("pandas", "dask").arrays.ArrowExtensionArray(column))
    return frame


def _as_in_dask(data_type: Any) -> Any:
    """The pandas type that Dask's reader gives, or None for NumPy's."""
    pd = require("pandas", "dask")
    types = require("pyarrow", "dask").types
    if types.is_string(data_type) or types.is_large_string(data_type):
        return pd.StringDtype("pyarrow")
    # Python's own dates, which a nested column would be made of, do not hold every year.
    has_nested_dates = types.is_nested(data_type) and any(word in str(data_type) for word in ("date", "timestamp"))
    if types.is_date(data_type) or types.is_decimal(data_type) or has_nested_dates:
        return pd.ArrowDtype(data_type)
    return None


def _would_round_as_float(column: Any) -> bool:
    """NumPy has no null among integers, so such a column becomes floats."""
    if not column.null_count or not require("pyarrow", "dask").types.is_integer(column.type):
        return False
    ends = require("pyarrow.compute", "dask").min_max(column).as_py().values()
    return any(abs(end or 0) > 2**53 for end in ends)
