"""A Dask data frame, whose partitions the workers read."""

import dataclasses
import math
import uuid
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Unpack

from . import _native
from ._errors import require
from ._filters import Filters
from ._options import Opening, Pairs, ReadOptions, Source
from ._read import Request, as_pyarrow

if TYPE_CHECKING:
    import dask.dataframe

_STORED_BYTES_PER_PARTITION = 64 << 20
_MOST_FILES_PER_PARTITION = 100


def read_dask(
    source: Source,
    *,
    columns: Iterable[str] | None = None,
    filters: Filters | None = None,
    **options: Unpack[ReadOptions],
) -> "dask.dataframe.DataFrame":
    """A Dask data frame of `source`. The arguments are those of `read_table`.

    Workers read only the columns that a computation uses. Dask pushes no filter down, so give it as `filters`.
    Columns keep their Arrow types, and small files share a partition. The footers are read now, in this process.
    """
    dd = require("dask.dataframe", "dask")
    opening = Opening.of(options)
    request = Request.of(columns, filters, None, opening)
    dataset = opening.open(source, is_for_workers=True).with_fixed_schema()
    empty = _as_frame(request.start(dataset).read(0))

    by_bytes = dataset.bytes / _STORED_BYTES_PER_PARTITION
    by_files = dataset.file_count / _MOST_FILES_PER_PARTITION
    shards = dataset.shards(math.ceil(max(by_bytes, by_files, 1)))
    reader = _ShardReader(request, opening.storage_options)
    frame: dask.dataframe.DataFrame = dd.from_map(reader, shards, meta=empty, label="read-rebased")
    return frame


@dataclasses.dataclass(frozen=True)
class _ShardReader:
    request: Request
    storage_options: Pairs = dataclasses.field(repr=False)
    # Dask takes two calls with equal arguments for one, though the files may have changed between them.
    call: str = dataclasses.field(default_factory=lambda: uuid.uuid4().hex)

    def __call__(self, shard: str, columns: list[str] | None = None) -> Any:
        """Dask sees the parameter `columns`, and pushes its projection into it."""
        request = self.request if columns is None else dataclasses.replace(self.request, columns=list(columns))
        return _as_frame(request.read_all(_native.Dataset.of_shard(shard, self.storage_options)))


def _as_frame(table: object) -> Any:
    # With Arrow's types, a column has one type in every partition, with or without nulls, and holds any year.
    return as_pyarrow(table).to_pandas(types_mapper=require("pandas", "dask").ArrowDtype, ignore_metadata=True)
