"""Converts a file or a folder into the other calendar, here or on a Dask cluster."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Unpack

from . import _native
from ._errors import OptionError
from ._options import Location, Opening, Pairs, ReadOptions, Zone, as_pairs, location_of
from ._plan import carry_out
from ._progress import Progress
from ._summary import ConvertSummary
from ._write import TimestampType

if TYPE_CHECKING:
    import distributed


@dataclass(frozen=True)
class Converting:
    """The keywords of `convert` as the native module takes them."""

    target: str | None
    backup: str | None
    rebase_options: Pairs
    convert_options: Pairs


def convert(
    source: Location,
    target: Location | None = None,
    *,
    to: Literal["corrected", "legacy"],
    in_place: bool = False,
    backup: Location | None = None,
    no_backup: bool = False,
    trust_time_zone: bool = False,
    timestamp_type: TimestampType | None = None,
    output_time_zone: Zone | None = None,
    compression: str | None = None,
    overwrite: bool = False,
    sync: bool = False,
    allow_truncation: bool = False,
    zoneless_as_wall_clock: bool = False,
    verify: bool = False,
    dry_run: bool = False,
    client: "distributed.Client | None" = None,
    progress: Progress = False,
    **options: Unpack[ReadOptions],
) -> ConvertSummary:
    """Rewrites a file or a folder in the other calendar, as `parquet-rebase convert` does.

    Each output appears whole or not at all. A run that was stopped is finished by the same call.

    Args:
        source: A file or a folder, as a path or a URL. It is not changed, except with `in_place`.
        target: The file to write, or the folder to mirror `source` into.
        to: "corrected" is the calendar that every current reader gets right. "legacy" is for Spark 2.4.
        in_place: Rewrites only the affected files of `source`, each under its own name.
        backup: With `in_place`, the folder that keeps the originals. A Delta table keeps its own.
        no_backup: With `in_place`, keeps no originals.
        trust_time_zone: With `in_place`, goes on even if `time_zone` is a fixed offset, or the data contradicts it.
        timestamp_type: Stores every instant in this type.
        output_time_zone: The zone in which the legacy reader runs. The default is `time_zone`.
        compression: Compresses every output with this codec, in place of its input's.
        overwrite: Replaces existing regular files.
        sync: Redoes the outputs whose input has changed, and removes those whose input is gone.
        allow_truncation: Drops digits that the stored type cannot hold.
        zoneless_as_wall_clock: Stores timestamps without a zone as wall clocks in the output zone.
        verify: Reads each output back and compares it with its input.
        dry_run: Tells how many files and bytes would be converted, and writes nothing.
        client: A Dask client, whose workers then convert the files. They must reach the same paths.
        progress: True shows a line on stderr. A function is called with the bytes that are done, and their total.
        **options: See `ReadOptions`.

    Raises:
        ConvertError: Some files failed. It is raised once the others are done.
    """
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"a conversion takes one path or URL, not {type(source).__name__}")
    if to not in ("corrected", "legacy"):
        raise OptionError(f'to= must be "corrected" or "legacy", not {to!r}')
    if in_place == (target is not None):
        raise OptionError("give either a target or in_place=True")
    if in_place:
        _refuse("does not go with in_place=True", overwrite=overwrite, sync=sync)
        _refuse("does not go with no_backup=True", backup=no_backup and backup)
    else:
        _refuse("needs in_place=True", backup=backup, no_backup=no_backup, trust_time_zone=trust_time_zone)

    opening = Opening.of(options)
    if opening.wall_clock:
        _refuse("does not go with wall_clock=True", zoneless_as_wall_clock=zoneless_as_wall_clock)
    rebase_options = {
        "for_spark_2_4": to == "legacy",
        "output_time_zone": output_time_zone or opening.time_zone,
        "timestamp_type": timestamp_type,
        "allow_truncation": allow_truncation,
        "zoneless_as_wall_clock": zoneless_as_wall_clock,
    }
    convert_options = {
        "compression": compression,
        "overwrite": overwrite,
        "sync": sync,
        "verify": verify,
        "dry_run": dry_run,
        "trust_time_zone": trust_time_zone,
    }
    converting = Converting(
        target=None if target is None else location_of(target),
        backup=None if backup is None else location_of(backup),
        rebase_options=as_pairs(rebase_options),
        convert_options=as_pairs(convert_options),
    )
    dataset = opening.open(source, has_many_tables=True)
    if in_place and dataset.has_plain_files and backup is None and not no_backup:
        raise OptionError("in_place=True needs either backup= with a folder for the originals, or no_backup=True")
    return carry_out(lambda meter: _native.Plan(dataset, converting, meter), dataset, opening, client, progress)


def _refuse(reason: str, **keywords: object) -> None:
    for name, value in keywords.items():
        if value:
            raise OptionError(f"{name}= {reason}")
