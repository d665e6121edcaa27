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
        dtype_backend: As in `read_pandas`. "numpy" gives the types of Dask's own reader. By default, columns keep
            their Arrow types, except for floats: with Arrow's, Dask's sums leave out each partition that has a NaN.
    """
    dd = require("dask.dataframe", "dask")
    opening = Opening.of(options)
    request = Request.of(columns, filters, None, opening)
    dataset, storage = opening.open_with_storage(source)
    if storage.open_files:
        raise OptionError("workers cannot read an open file; give a path or a URL that they all reach")
    dataset = dataset.with_fixed_schema()
    empty = _as_frame(as_pyarrow(request.start(dataset).read(0)), dtype_backend)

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
    types_mapper = _arrow_unless_float if backend is None else types_mapper_of(backend)
    return as_frame(table, types_mapper=types_mapper, ignore_metadata=True)


def _arrow_unless_float(data_type: Any) -> Any:
    """With Arrow's types, a column has one type in every partition, with or without nulls, and holds any year."""
    is_float = require("pyarrow", "dask").types.is_floating(data_type)
    return None if is_float else require("pandas", "dask").ArrowDtype(data_type)
