"""Checks a conversion, and undoes a repair."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from . import _native
from ._errors import OptionError
from ._options import Location, Opening, ReadOptions, location_of
from ._plan import carry_out
from ._progress import Progress
from ._report import Reporting, call_as_text
from ._summary import ConvertSummary
from ._tables import TableList, Tables, is_list_of_tables, open_source, open_tables, tables_among

if TYPE_CHECKING:
    import distributed


def verify(
    old: Location | TableList | None = None,
    new: Location | TableList | None = None,
    *,
    tables: Tables | None = None,
    any_order: bool = False,
    report: Location | None = None,
    record: bool = False,
    client: "distributed.Client | None" = None,
    progress: Progress = False,
    **options: Unpack[ReadOptions],
) -> ConvertSummary:
    """Checks that two files or directories have the same rows, as `parquet-rebase verify` does.

    Args:
        old: A file, a directory or the backup of a repair, as a path or a URL.
        new: The file or directory that should have the same rows. It is read by its own footers.
        tables: A list of tables or the path of a file with one, in place of one side. The other side is then their
            backup or their mirror. What `list_tables` gives can also be `old` or `new` itself.
        any_order: Compares the two as multisets of rows, whatever their files, order and writer.
        report: Writes one HTML page on what was compared to this path.
        record: Gives the summary a `record`, with a line and the checksums for each file.
        client: A Dask client, whose workers then compare the files. They must reach the same paths.
        progress: True shows a line on stderr. A function is called with the bytes that are done, and their total.
        **options: How `old` is read. See `ReadOptions`.

    Raises:
        ConvertError: Some files differ, are missing or extra, or cannot be read. It is raised once all are compared.
    """
    opening = Opening.of(options)
    sides: list[Any] = [side for side in (old, new, tables) if side is not None]
    if len(sides) != 2:
        raise OptionError("give two sides: old and new, or one of them and tables=")
    given = {"old": old, "new": new, "tables": tables, "any_order": any_order, **options}
    reporting = Reporting.of("Calendar verification", call_as_text("verify", given), record, report)
    if tables is not None or any(map(is_list_of_tables, sides)):
        if any_order:
            raise OptionError("any_order= compares two tables, and does not go with a list of them")
        directory, listed = sides[::-1] if is_list_of_tables(sides[0]) else sides
        dataset = open_tables(listed, opening)
        make_plan = partial(_native.Plan.to_verify_tables, dataset, location_of(directory))
    else:
        dataset = opening.open(location_of(sides[0]), has_many_tables=True)
        copies = opening.for_copies().open(location_of(sides[1]), has_many_tables=True)
        make_plan = partial(_native.Plan.to_verify, dataset, copies, any_order)
    return carry_out(make_plan, dataset, opening, client, progress, reporting)


def restore(
    path: Location | TableList | None = None,
    *,
    tables: Tables | None = None,
    backup: Location | None = None,
    dry_run: bool = False,
    allow_lost_attributes: bool = False,
    include: str | Iterable[str] | None = None,
    exclude: str | Iterable[str] | None = None,
    storage_options: Mapping[str, object] | None = None,
    threads: int | None = None,
    client: "distributed.Client | None" = None,
    progress: Progress = False,
) -> ConvertSummary:
    """Undoes a conversion in place, as `parquet-rebase restore` does.

    It replaces only the files that are still what the repair left, and warns of each other one.

    Args:
        path: The file or directory that was repaired, or one table of it. Or what `list_tables` gives.
        tables: In place of `path`, a list of tables or the path of a file with one.
        backup: The directory that the repair kept the originals in. A Delta table keeps its own.
        dry_run: Counts the files that would be restored, and writes nothing.
        allow_lost_attributes: Restores a file even if it cannot get its owner, tags or grants back.
        include: As in `ReadOptions`.
        exclude: As in `ReadOptions`.
        storage_options: As in `ReadOptions`.
        threads: As in `ReadOptions`.
        client: A Dask client, whose workers then copy the files. They must reach the same paths.
        progress: True shows a line on stderr. A function is called with the bytes that are done, and their total.

    Raises:
        ConvertError: Some files failed. It is raised once the others are done.
    """
    opening = Opening.of(
        ReadOptions(include=include, exclude=exclude, storage_options=storage_options, threads=threads)
    )
    dataset = open_source(path, tables_among(path, tables), opening)
    directory = None if backup is None else location_of(backup)
    make_plan = partial(_native.Plan.to_restore, dataset, directory, dry_run, allow_lost_attributes)
    return carry_out(make_plan, dataset, opening, client, progress, Reporting())
