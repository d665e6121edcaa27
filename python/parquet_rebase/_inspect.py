"""Reports which files hold values that a reader without rebasing gets wrong."""

import contextlib
import json
from typing import TYPE_CHECKING, Any, Unpack

from . import _cluster, _native
from ._errors import Error, warn
from ._iceberg import is_iceberg_table, name_of, options_for
from ._iceberg_files import Snapshot, footers_of
from ._options import Opening, Pairs, ReadOptions, Source, Storage
from ._progress import Meter, Progress
from ._tables import TableList, Tables, open_tables, tables_among

if TYPE_CHECKING:
    import distributed
    import pyiceberg.table

Report = dict[str, Any]


def inspect(
    source: "Source | TableList | pyiceberg.table.Table | None" = None,
    *,
    tables: Tables | None = None,
    affected_only: bool = False,
    client: "distributed.Client | None" = None,
    progress: Progress = False,
    **options: Unpack[ReadOptions],
) -> list[Report]:
    """One report for each file, with the fields that `parquet-rebase inspect --json` prints.

    `report["affected"]` tells whether a reader that does not rebase gets a value wrong. A file that cannot be read
    and a table that is refused have only the fields `path` and `error`, and there is a warning.

    Args:
        source: As for `read_table`. A directory may hold many tables. Or what `list_tables` gives. Or a table of
            pyiceberg, whose reports have `evidence_may_be_lost` if a compaction may have erased a file's calendar.
        tables: In place of `source`, a list of tables or the path of a file with one.
        affected_only: Leaves out the reports on files that are not affected.
        client: A Dask client, whose workers then read the files.
        progress: True shows a line on stderr. A function is called with the bytes that are done, and their total.
        **options: See `ReadOptions`.
    """
    tables = tables_among(source, tables)
    if tables is not None:
        opening = Opening.of(options)
        reports = _inspect_dataset(open_tables(tables, opening), opening, client, progress)
    elif is_iceberg_table(source):
        reports = _inspect_iceberg(source, options_for(source, options), client, progress)
    else:
        reports = _inspect_source(source, options, client, progress)

    errors = [report["error"] for report in reports if "error" in report]
    if errors:
        warn([errors[0] + (f" (and {len(errors) - 1} more could not be inspected)" if len(errors) > 1 else "")])
    return [report for report in reports if not affected_only or report.get("affected", True)]


def _inspect_source(source: Any, options: ReadOptions, client: Any, progress: Progress) -> list[Report]:
    opening = Opening.of(options)
    dataset = opening.open(source, has_many_tables=True, is_for_workers=client is not None)
    if not dataset.refused_tables() and not dataset.file_count:
        # This fails for want of a file, unless a log gives the columns.
        dataset.with_fixed_schema()
    return _inspect_dataset(dataset, opening, client, progress)


def _inspect_dataset(dataset: _native.Dataset, opening: Opening, client: Any, progress: Progress) -> list[Report]:
    reports = [_failure(error.file or "", error) for error in dataset.refused_tables()]
    with Meter(progress) as meter:
        if client is None:
            return reports + _reports_on(dataset, meter)
        return reports + _reports_from_workers(client, dataset, opening.storage_options, meter)


def _inspect_iceberg(table: Any, options: ReadOptions, client: Any, progress: Progress) -> list[Report]:
    # A table that was loaded from a metadata file has no catalog to ask.
    with contextlib.suppress(NotImplementedError):
        table.refresh()
    snapshot = Snapshot(table)
    footers = footers_of(table, filter(snapshot.is_parquet, snapshot.entries))
    snapshot.refuse_changed_files(footers)
    written = {path for path, footer in footers.items() if footer.is_by_iceberg}
    as_proleptic: ReadOptions = {**options, "datetime_rebase_mode": "corrected", "int96_rebase_mode": "corrected"}
    reports = []
    for paths, is_by_iceberg in (snapshot.entries.keys() - written, False), (written, True):
        if not paths:
            continue
        for report in _inspect_source(sorted(paths), as_proleptic if is_by_iceberg else options, client, progress):
            if "error" not in report:
                is_doubtful = is_by_iceberg and any(column["ancient"] for column in report["columns"])
                report |= {"table": name_of(table), "evidence_may_be_lost": is_doubtful}
            reports.append(report)

    if doubtful := [report["path"] for report in reports if report.get("evidence_may_be_lost")]:
        others = f" (and {len(doubtful) - 1} more like it)" if len(doubtful) > 1 else ""
        warn(
            [
                f"{doubtful[0]}: Iceberg wrote this file itself, and it has ancient values{others}. If a compaction "
                "made it from legacy files, they are wrong, and nothing shows it but a sentinel such as 0000-12-30. "
                "A repair leaves it alone; compare it with a snapshot from before"
            ]
        )
    return reports


def _failure(path: str, error: Error) -> Report:
    return {"path": path, "error": str(error)}


def _reports_on(dataset: _native.Dataset, on_tick: _cluster.OnTick) -> list[Report]:
    reports = []
    for path, report in dataset.inspect(on_tick):
        reports.append(json.loads(report) if isinstance(report, str) else _failure(path, report))
    return reports


def _inspect_shard(shard: str, storage_options: Pairs, on_tick: _cluster.OnTick) -> tuple[list[Report], int]:
    dataset = _native.Dataset.of_shard(shard, Storage(storage_options, [], None))
    return _reports_on(dataset, on_tick), dataset.bytes


def _reports_from_workers(client: Any, dataset: _native.Dataset, storage_options: Pairs, meter: Meter) -> list[Report]:
    shards = dataset.shards(_cluster.task_count(client, dataset.file_count))
    reports_by_shard: list[list[Report]] = [[] for _ in shards]
    total_bytes = dataset.bytes
    bytes_done = 0

    def take(position: int, result: tuple[list[Report], int]) -> None:
        nonlocal bytes_done
        reports, shard_bytes = result
        reports_by_shard[position] = reports
        bytes_done += shard_bytes
        meter(bytes_done, total_bytes)

    _cluster.run_all(client, _inspect_shard, shards, storage_options, take)
    return [report for reports in reports_by_shard for report in reports]
