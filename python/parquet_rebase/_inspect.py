"""Reports which files hold values that a reader without rebasing gets wrong."""

import json
from typing import TYPE_CHECKING, Any, Unpack

from . import _cluster, _native
from ._errors import Error, warn
from ._options import Opening, Pairs, ReadOptions, Source, Storage
from ._progress import Meter, Progress

if TYPE_CHECKING:
    import distributed

Report = dict[str, Any]


def inspect(
    source: Source,
    *,
    affected_only: bool = False,
    client: "distributed.Client | None" = None,
    progress: Progress = False,
    **options: Unpack[ReadOptions],
) -> list[Report]:
    """One report for each file, with the fields that `parquet-rebase inspect --json` prints.

    `report["affected"]` tells whether a reader that does not rebase gets a value wrong. A file that cannot be read
    and a table that is refused have only the fields `path` and `error`, and there is a warning.

    Args:
        source: As for `read_table`. A folder may hold many tables.
        affected_only: Leaves out the reports on files that are not affected.
        client: A Dask client, whose workers then read the files.
        progress: True shows a line on stderr. A function is called with the bytes that are done, and their total.
        **options: See `ReadOptions`.
    """
    opening = Opening.of(options)
    dataset = opening.open(source, has_many_tables=True, is_for_workers=client is not None)
    reports = [_failure(error.file or "", error) for error in dataset.refused_tables()]
    if not reports and not dataset.file_count:
        # This fails for want of a file, unless a log gives the columns.
        dataset.with_fixed_schema()

    with Meter(progress) as meter:
        if client is None:
            reports += _reports_on(dataset, meter)
        else:
            reports += _reports_from_workers(client, dataset, opening.storage_options, meter)

    errors = [report["error"] for report in reports if "error" in report]
    if errors:
        warn([errors[0] + (f" (and {len(errors) - 1} more could not be inspected)" if len(errors) > 1 else "")])
    return [report for report in reports if not affected_only or report.get("affected", True)]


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
