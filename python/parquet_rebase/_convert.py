"""Converts a file or a directory into the other calendar, here or on a Dask cluster."""

import os
from functools import partial
from typing import TYPE_CHECKING, Literal, Unpack

from . import _native
from ._errors import OptionError
from ._iceberg import is_iceberg_table, options_for
from ._iceberg_repair import Repair
from ._options import Location, Opening, ReadOptions, Zone, as_pairs, location_of
from ._plan import Converting, carry_out
from ._progress import Progress
from ._report import Reporting, call_as_text
from ._summary import ConvertSummary
from ._tables import TableList, Tables, open_source, tables_among
from ._write import TimestampType

if TYPE_CHECKING:
    import distributed
    import pyiceberg.table


def convert(
    source: "Location | TableList | pyiceberg.table.Table | None" = None,
    target: Location | None = None,
    *,
    to: Literal["corrected", "legacy"],
    tables: Tables | None = None,
    in_place: bool = False,
    backup: Location | None = None,
    no_backup: bool = False,
    allow_lost_attributes: bool = False,
    ignore_table_definitions: bool = False,
    timestamp_type: TimestampType | None = None,
    output_time_zone: Zone | None = None,
    keep: Literal["instants", "wall-clocks"] | None = None,
    compression: str | None = None,
    overwrite: bool = False,
    sync: bool = False,
    allow_truncation: bool = False,
    allow_moved_labels: bool = False,
    zoneless_as_wall_clock: bool = False,
    verify: bool = False,
    dry_run: bool = False,
    report: Location | None = None,
    record: bool = False,
    client: "distributed.Client | None" = None,
    progress: Progress = False,
    **options: Unpack[ReadOptions],
) -> ConvertSummary:
    """Rewrites a file or a directory in the other calendar, as `parquet-rebase convert` does.

    Each output appears whole or not at all. A run that was stopped is finished by the same call.

    Args:
        source: A file or a directory, as a path or a URL. It is not changed, except with `in_place`. Or what
            `list_tables` gives. Or a table of pyiceberg, which is repaired `in_place` by one snapshot.
        target: The file to write, or the directory to mirror `source` into.
        to: "corrected" is the calendar that every current reader gets right. "legacy" is for Spark 2.4.
        tables: In place of `source`, a list of tables or the path of a file with one.
        in_place: Rewrites only the affected files of `source`, each under its own name.
        backup: With `in_place`, the directory that keeps the originals. A Delta table keeps its own.
        no_backup: With `in_place`, keeps no originals.
        allow_lost_attributes: Writes a file even if it cannot keep its original's owner, tags or grants. A mirror
            then gets its own store's encryption.
        ignore_table_definitions: With `in_place`, repairs the tables too whose definition has to change.
        timestamp_type: Stores every instant in this type.
        output_time_zone: The zone in which the legacy reader runs. The default is `time_zone`.
        keep: What timestamps keep if that zone is not their writer's. It is required if they have sentinels.
        compression: Compresses every output with this codec, in place of its input's.
        overwrite: Replaces existing regular files.
        sync: Redoes the outputs whose input has changed, and removes those whose input is gone.
        allow_truncation: Drops digits that the stored type cannot hold.
        allow_moved_labels: Stores 1582-10-05 to 1582-10-14 as 1582-10-15 in a legacy file, in place of an error.
        zoneless_as_wall_clock: Stores timestamps without a zone as wall clocks in the output zone.
        verify: Reads each output back and compares it with its input.
        dry_run: Tells how many files and bytes would be converted, and writes nothing.
        report: Writes one HTML page on what was done to this path.
        record: Gives the summary a `record`, with a line and the checksums for each file.
        client: A Dask client, whose workers then convert the files. They must reach the same paths.
        progress: True shows a line on stderr. A function is called with the bytes that are done, and their total.
        **options: See `ReadOptions`.

    Raises:
        ConvertError: Some files failed. It is raised once the others are done.
    """
    given = {name: value for name, value in locals().items() if name not in ("options", "client", "progress")}
    tables = tables_among(source, tables)
    is_iceberg = is_iceberg_table(source)
    if tables is None and not is_iceberg and not isinstance(source, str | os.PathLike):
        raise TypeError(f"a conversion takes one path or URL, not {type(source).__name__}")
    if to not in ("corrected", "legacy"):
        raise OptionError(f'to= must be "corrected" or "legacy", not {to!r}')
    if in_place == (target is not None):
        raise OptionError("give either a target or in_place=True")
    if in_place:
        _refuse("does not go with in_place=True", overwrite=overwrite, sync=sync)
        _refuse("does not go with no_backup=True", backup=no_backup and backup)
    else:
        _refuse("needs in_place=True", backup=backup, no_backup=no_backup)
        _refuse("needs in_place=True", ignore_table_definitions=ignore_table_definitions)
    if is_iceberg:
        _refuse("does not go with an Iceberg table, whose old snapshot is its backup", target=target, backup=backup)
        _refuse("does not go with an Iceberg table, whose snapshot records the repair", report=report, record=record)
        options = options_for(source, options)

    opening = Opening.of(options)
    if opening.wall_clock:
        _refuse("does not go with wall_clock=True", zoneless_as_wall_clock=zoneless_as_wall_clock)
    rebase_options = {
        "for_spark_2_4": to == "legacy",
        "output_time_zone": output_time_zone or opening.time_zone,
        "timestamp_type": timestamp_type,
        "allow_truncation": allow_truncation,
        "allow_moved_labels": allow_moved_labels,
        "zoneless_as_wall_clock": zoneless_as_wall_clock,
    }
    convert_options = {
        "compression": compression,
        "keep": keep,
        "overwrite": overwrite,
        "sync": sync,
        "verify": verify,
        "dry_run": dry_run,
        "allow_lost_attributes": allow_lost_attributes,
        "ignore_table_definitions": ignore_table_definitions,
    }
    converting = Converting(
        target=None if target is None else location_of(target),
        backup=None if backup is None else location_of(backup),
        rebase_options=as_pairs(rebase_options),
        convert_options=as_pairs(convert_options),
    )
    if is_iceberg:
        return Repair(source, converting, options, client, progress).carry_out(dry_run)
    reporting = Reporting.of("Calendar conversion", call_as_text("convert", {**given, **options}), record, report)
    dataset = open_source(source, tables, opening)
    if in_place and dataset.has_plain_files and backup is None and not no_backup:
        raise OptionError("in_place=True needs either backup= with a directory for the originals, or no_backup=True")
    return carry_out(partial(_native.Plan, dataset, converting), dataset, opening, client, progress, reporting)


def _refuse(reason: str, **keywords: object) -> None:
    for name, value in keywords.items():
        if value:
            raise OptionError(f"{name}= {reason}")
