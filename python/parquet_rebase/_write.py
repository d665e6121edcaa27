"""Writes Arrow data as a Parquet file."""

import io
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import IO, Literal

from . import _native
from ._errors import warn_of_moved_labels
from ._options import Location, Pairs, RebaseMode, Zone, as_pairs, at_least, location_of

TimestampType = Literal["int96", "micros", "millis"]


@dataclass(frozen=True)
class Writing:
    """The keywords of `write_table` as the native module takes them."""

    rebase_options: Pairs
    storage_options: Pairs = field(repr=False)
    compression: str
    row_group_size: int | None
    overwrite: bool


def write_table(
    data: object,
    where: Location | IO[bytes],
    *,
    for_spark_2_4: bool = False,
    output_time_zone: Zone | None = None,
    timestamp_type: TimestampType | None = None,
    datetime_rebase_mode: RebaseMode | None = None,
    int96_rebase_mode: RebaseMode | None = None,
    allow_truncation: bool = False,
    zoneless_as_wall_clock: bool = False,
    refuse_moved_labels: bool = False,
    compression: Literal["none", "snappy", "gzip", "zstd", "lz4", "brotli"] | None = "snappy",
    row_group_size: int | None = None,
    overwrite: bool = True,
    storage_options: Mapping[str, object] | None = None,
) -> None:
    """Writes one Parquet file, whose footer says which calendar it is in.

    Args:
        data: Anything that gives Arrow through a PyCapsule, such as a table or a reader of pyarrow, a data frame of
            pandas or Polars, a DuckDB relation, or a `Scan`. It is streamed, one row group at a time.
        where: A path or a URL, where the file appears whole or not at all. Or a binary file that is open for writing.
        for_spark_2_4: Writes the hybrid calendar, in types that Spark 2.4 reads. It needs `output_time_zone`.
        output_time_zone: The zone in which the legacy reader runs.
        timestamp_type: Stores every instant in this type. Without it, each column keeps its unit.
        datetime_rebase_mode: The calendar of dates, millis and micros. The default is the proleptic one.
        int96_rebase_mode: The same for INT96.
        allow_truncation: Drops digits that the stored type cannot hold, in place of an error.
        zoneless_as_wall_clock: Stores timestamps without a zone as wall clocks in `output_time_zone`.
        refuse_moved_labels: Refuses 1582-10-05 to 1582-10-14 in a legacy file, in place of a warning.
        compression: The codec.
        row_group_size: The most rows in a row group.
        overwrite: Replaces a file of that name, as pyarrow does.
        storage_options: The settings of the store behind a URL.
    """
    if not hasattr(data, "__arrow_c_stream__") and not hasattr(data, "__arrow_c_array__"):
        raise TypeError(f"a {type(data).__name__} gives no Arrow data; pass a table, a data frame or a reader")
    rebase_options = {
        "for_spark_2_4": for_spark_2_4,
        "output_time_zone": output_time_zone,
        "timestamp_type": timestamp_type,
        "datetime_rebase_mode": datetime_rebase_mode,
        "int96_rebase_mode": int96_rebase_mode,
        "allow_truncation": allow_truncation,
        "zoneless_as_wall_clock": zoneless_as_wall_clock,
        "refuse_moved_labels": refuse_moved_labels,
    }
    writing = Writing(
        rebase_options=as_pairs(rebase_options),
        storage_options=as_pairs(storage_options),
        compression=compression or "none",
        row_group_size=at_least(1, "row_group_size", row_group_size),
        overwrite=overwrite,
    )
    target = location_of(where) if isinstance(where, str | os.PathLike) else _writer_to(where)
    warn_of_moved_labels(_native.write(data, target, writing))


def _writer_to(file: IO[bytes]) -> Callable[[bytes], None]:
    if isinstance(file, io.TextIOBase) or not hasattr(file, "write"):
        raise TypeError('where= is a path, a URL or a file that is open with the mode "wb"')

    def write_all(contents: bytes) -> None:
        # A file without a buffer may take only some of the bytes.
        while contents:
            written = file.write(contents)
            contents = contents[written:] if isinstance(written, int) else b""

    return write_all
