"""Writes Arrow data as a Parquet file, or as a partitioned table."""

import io
import os
import select
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, Literal, TypedDict, Unpack

from . import _native
from ._errors import OptionError, warn, warn_of_moved_labels
from ._frames import as_arrow
from ._options import Location, Pairs, RebaseMode, Zone, as_list, as_pairs, at_least, location_of, refuse_unknown

if TYPE_CHECKING:
    import pyarrow

TimestampType = Literal["int96", "micros", "millis"]


class WriteOptions(TypedDict, total=False):
    """The keywords of the functions that write.

    Attributes:
        for_spark_2_4: Writes the hybrid calendar, in types that Spark 2.4 reads. It needs `output_time_zone`.
        output_time_zone: The zone in which the legacy reader runs.
        timestamp_type: Stores every instant in this type. Without it, each column keeps its unit.
        datetime_rebase_mode: The calendar of dates, millis and micros. The default is the proleptic one.
        int96_rebase_mode: The same for INT96.
        allow_truncation: Drops digits that the stored type cannot hold, in place of an error.
        zoneless_as_wall_clock: Stores timestamps without a zone as wall clocks in `output_time_zone`.
        allow_moved_labels: Stores 1582-10-05 to 1582-10-14 as 1582-10-15 in a legacy file, in place of an error.
        compression: The codec. The default is Snappy.
        row_group_size: The most rows in a row group.
        storage_options: The settings of the store behind a URL.
    """

    for_spark_2_4: bool
    output_time_zone: Zone | None
    timestamp_type: TimestampType | None
    datetime_rebase_mode: RebaseMode | None
    int96_rebase_mode: RebaseMode | None
    allow_truncation: bool
    zoneless_as_wall_clock: bool
    allow_moved_labels: bool
    compression: Literal["none", "snappy", "gzip", "zstd", "lz4", "brotli"] | None
    row_group_size: int | None
    storage_options: Mapping[str, object] | None


@dataclass(frozen=True)
class Writing:
    """`WriteOptions` as the native module takes them."""

    rebase_options: Pairs
    storage_options: Pairs = field(repr=False)
    compression: str
    row_group_size: int | None
    overwrite: bool

    @classmethod
    def of(cls, options: WriteOptions, overwrite: bool) -> "Writing":
        refuse_unknown(options, WriteOptions.__annotations__)
        own = ("compression", "row_group_size", "storage_options")
        return cls(
            rebase_options=as_pairs({name: value for name, value in options.items() if name not in own}),
            storage_options=as_pairs(options.get("storage_options")),
            compression=options.get("compression", "snappy") or "none",
            row_group_size=at_least(1, "row_group_size", options.get("row_group_size")),
            overwrite=overwrite,
        )


def write_table(
    data: object,
    where: Location | IO[bytes],
    *,
    schema: "pyarrow.Schema | None" = None,
    index: bool | None = None,
    partition_cols: Iterable[str] | None = None,
    append: bool = False,
    overwrite: bool = True,
    **options: Unpack[WriteOptions],
) -> None:
    """Writes one Parquet file or a partitioned table, whose footers say which calendar they are in.

    Args:
        data: Anything that gives Arrow through a PyCapsule, such as a table or a reader of pyarrow, a data frame of
            pandas or Polars, a DuckDB relation, or a `Scan`. It is streamed.
        where: A path or a URL, where the file appears whole or not at all. Or a binary file that is open for writing.
        schema: The columns to write, and their types. A value that does not fit is an error.
        index: As in pandas. True writes the index of a data frame as columns, and False leaves it out. The default
            writes it unless it is a plain range.
        partition_cols: Makes `where` a table with a directory for each value of these columns, as Spark names it.
            `_SUCCESS` is written last. With an empty list, the table has no such directories.
        append: Adds to a table that holds data. The rows must fit its calendar, zone, columns and partition columns.
        overwrite: Replaces a file of that name, as pyarrow does.
        **options: See `WriteOptions`. For an old cluster, set `for_spark_2_4` and `output_time_zone`.
    """
    writing = Writing.of(options, overwrite)
    arrow = as_arrow(data, schema, index)
    columns = as_list(partition_cols)
    if columns is None:
        if append:
            raise OptionError("append=True needs partition_cols=, since a file cannot be added to")
        target = location_of(where) if isinstance(where, str | os.PathLike) else _writer_to(where)
        report([_native.write(arrow, target, writing)])
        return

    if not isinstance(where, str | os.PathLike):
        raise TypeError("with partition_cols=, where= is the path or the URL of a directory")
    job = uuid.uuid4()
    name = part_name(0, job)
    report([_native.write_into_table(arrow, location_of(where), name, columns, writing, (str(job), append))])


def part_name(task: int, job: uuid.UUID) -> str:
    """The start of a file's name, as Spark has it."""
    return f"part-{task:05}-{job}"


def report(results: Iterable[tuple[int, list[str]]]) -> None:
    """Gives the warnings of some writes, each once."""
    results = list(results)
    warn(dict.fromkeys(warning for _, warnings in results for warning in warnings))
    warn_of_moved_labels(sum(moved_labels for moved_labels, _ in results))


def _writer_to(file: IO[bytes]) -> Callable[[bytes], None]:
    if isinstance(file, io.TextIOBase) or not hasattr(file, "write"):
        raise TypeError('where= is a path, a URL or a file that is open with the mode "wb"')

    def write_all(contents: bytes) -> None:
        # A file without a buffer may take only some of the bytes, and a pipe that does not block may take none.
        rest = memoryview(contents)
        while rest:
            try:
                written: int | None = file.write(rest if isinstance(file, io.IOBase) else bytes(rest))
            except BlockingIOError as error:
                written = error.characters_written
            if not isinstance(written, int):
                written = 0 if isinstance(file, io.RawIOBase) else len(rest)
            if written == 0:
                select.select([], [file], [])
            rest = rest[written:]

    return write_all
