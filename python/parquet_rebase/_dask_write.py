"""Writes a Dask data frame as a table, whose files the workers write."""

import contextlib
import os
import uuid
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Unpack

from . import _native
from ._errors import OptionError, require
from ._frames import as_arrow
from ._options import Location, as_list, location_of
from ._write import WriteOptions, Writing, part_name, report

if TYPE_CHECKING:
    import dask.dataframe
    import pyarrow


def write_dask(
    frame: "dask.dataframe.DataFrame",
    where: Location,
    *,
    partition_cols: Iterable[str] | None = None,
    partition_on: Iterable[str] | None = None,
    schema: "pyarrow.Schema | None" = None,
    index: bool | None = None,
    append: bool = False,
    **options: Unpack[WriteOptions],
) -> None:
    """Computes `frame`, and writes it as a table with `_SUCCESS` last. The arguments are those of `write_table`.

    Workers must reach `where` under the same path. A task that runs twice writes the same files, and adds no rows.

    Args:
        partition_on: Dask's name for `partition_cols`.
        schema: Without it, columns of Python objects and categories are computed once more, to find their types.
        index: The default writes the index unless it is a plain range.
    """
    dask = require("dask", "dask")
    if partition_cols is not None and partition_on is not None:
        raise OptionError("give either partition_cols= or partition_on=")
    columns = as_list(partition_cols if partition_on is None else partition_on) or []
    writing = Writing.of(options, overwrite=True)
    table = _absolute(location_of(where))
    if index is None:
        is_range = isinstance(frame._meta.index, require("pandas", "dask").RangeIndex)
        index = not is_range or frame._meta.index.name is not None

    if schema is None:
        schema = _common_schema(frame, index)
    job_id = uuid.uuid4()
    tasks = []
    for number, partition in enumerate(frame.to_delayed()):
        write = _PartitionWriter(table, part_name(number, job_id), columns, schema, index, writing)
        tasks.append(dask.delayed(write, name=f"write-rebased-{job_id}-{number}")(partition))
    job = _native.TableJob(str(job_id), schema.empty_table(), table, columns, writing, append)
    with contextlib.closing(job):
        results = dask.compute(*tasks)
        job.complete()
    report(results)


def _absolute(location: str) -> str:
    """A worker may have another working directory."""
    return location if "://" in location or location.startswith("file:") else os.path.abspath(location)


class _PartitionWriter:
    def __init__(self, table: str, name: str, columns: list[str], schema: Any, index: bool, writing: Writing) -> None:
        self._table = table
        self._name = name
        self._columns = columns
        self._schema = schema
        self._index = index
        self._writing = writing

    def __call__(self, partition: Any) -> tuple[int, list[str]]:
        arrow = as_arrow(partition, self._schema, self._index)
        return _native.write_into_table(arrow, self._table, self._name, self._columns, self._writing, None)


def _common_schema(frame: Any, index: bool) -> Any:
    """Every file must have the same types, though a partition may have only nulls in a column."""
    pa = require("pyarrow", "dask")
    dask = require("dask", "dask")
    schema = _schema_of(frame._meta, index)
    is_open = [pa.types.is_null(field.type) or pa.types.is_dictionary(field.type) for field in schema]
    if not any(is_open):
        return schema
    columns = [column for column, has_no_type in zip(frame.columns, is_open, strict=False) if has_no_type]
    schemas = dask.compute(*(dask.delayed(_schema_of)(partition, index) for partition in frame[columns].to_delayed()))
    found = pa.unify_schemas(schemas, promote_options="permissive")
    pairs = zip(schema, is_open, strict=True)
    return pa.schema([found.field(field.name) if has_no_type else field for field, has_no_type in pairs])


def _schema_of(partition: Any, index: bool) -> Any:
    return require("pyarrow", "dask").Table.from_pandas(partition, preserve_index=index).schema.remove_metadata()
