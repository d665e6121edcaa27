"""Reports which files hold values that a reader without rebasing gets wrong."""

import contextlib
import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from . import _cluster, _native
from ._errors import Error, OptionError, warn
from ._iceberg import is_iceberg_table, name_of, options_for
from ._iceberg_files import Snapshot, footers_of
from ._options import Location, Opening, Pairs, ReadOptions, Source, Storage
from ._progress import Meter, Progress
from ._report import Reporting, call_as_text
from ._tables import TableList, Tables, open_tables, tables_among

if TYPE_CHECKING:
    import distributed
    import pyiceberg.table

Report = dict[str, Any]


class Inspection(list[Report]):
    """The reports on files, and the verdicts on their tables. A notebook shows the verdicts."""

    def __init__(self, reports: Iterable[Report] = (), audit: _native.Audit | None = None) -> None:
        super().__init__(reports)
        self.tables: list[dict[str, Any]] = [json.loads(line) for line in audit.plan.split("\n")[:-1]] if audit else []
        """The lines of `inspect --plan`. `convert` and `verify` take them, once their questions are answered."""
        self._html = audit.summary_as_html if audit else None

    def _repr_html_(self) -> str | None:
        return self._html


def inspect(
    source: "Source | TableList | pyiceberg.table.Table | None" = None,
    *,
    tables: Tables | None = None,
    affected_only: bool = False,
    report: Location | None = None,
    client: "distributed.Client | None" = None,
    progress: Progress = False,
    **options: Unpack[ReadOptions],
) -> Inspection:
    """One report for each file, with the fields that `parquet-rebase inspect --json` prints, and in `.tables` a plan.

    `report["affected"]` tells whether a reader that does not rebase gets a value wrong. A file that cannot be read
    and a table that is refused have only the fields `path` and `error`, and there is a warning.

    Args:
        source: As for `read_table`. A directory may hold many tables. Or what `list_tables` gives. Or a table of
            pyiceberg, whose reports have `evidence_may_be_lost` if a compaction may have erased a file's calendar.
        tables: In place of `source`, a list of tables or the path of a file with one.
        affected_only: Leaves out the reports on files that are not affected.
        report: Writes the audit to this path as one HTML page, with the evidence for each zone.
        client: A Dask client, whose workers then read the files.
        progress: True shows a line on stderr. A function is called with the bytes that are done, and their total.
        **options: See `ReadOptions`.
    """
    command = call_as_text("inspect", {"source": source, "tables": tables, **options})
    reporting = Reporting.of("", command, False, report)
    tables = tables_among(source, tables)
    audit = None
    if is_iceberg_table(source):
        if report is not None:
            raise OptionError("report= does not go with an Iceberg table")
        reports = _inspect_iceberg(source, options_for(source, options), client, progress)
    else:
        opening = Opening.of(options)
        dataset = _open(source, opening, client) if tables is None else open_tables(tables, opening)
        reports, findings = _inspect_dataset(dataset, opening, client, progress)
        audit = _native.Audit(dataset, findings, reporting.command)
        if reporting.file:
            reporting.file.write(audit.page)

    errors = [found["error"] for found in reports if "error" in found]
    if errors:
        warn([errors[0] + (f" (and {len(errors) - 1} more could not be inspected)" if len(errors) > 1 else "")])
    return Inspection((found for found in reports if not affected_only or found.get("affected", True)), audit)


def _open(source: Any, opening: Opening, client: Any) -> _native.Dataset:
    dataset = opening.open(source, has_many_tables=True, is_for_workers=client is not None)
    if not dataset.refused_tables() and not dataset.file_count:
        # This fails for want of a file, unless a log gives the columns.
        dataset.with_fixed_schema()
    return dataset


def _inspect_dataset(
    dataset: _native.Dataset, opening: Opening, client: Any, progress: Progress
) -> tuple[list[Report], list[str]]:
    """Also gives the findings on its tables, as the native module takes them."""
    refusals = [_failure(error.file or "", error) for error in dataset.refused_tables()]
    with Meter(progress) as meter:
        if client is None:
            shares = [_share_of(dataset, meter)]
        else:
            shares = _shares_from_workers(client, dataset, opening.storage_options, meter)
    return refusals + [report for share in shares for report in share.reports], [share.findings for share in shares]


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
        opening = Opening.of(as_proleptic if is_by_iceberg else options)
        for report in _inspect_dataset(_open(sorted(paths), opening, client), opening, client, progress)[0]:
            if "error" not in report:
                is_doubtful = is_by_iceberg and any(column["ancient"] for column in report["columns"])
                # pyiceberg takes INT96 for nanoseconds.
                report["affected"] |= report["overflows_nanos"] and not is_by_iceberg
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


class _Share(NamedTuple):
    """What was found in some of the files."""

    reports: list[Report]
    findings: str
    size: int


def _share_of(dataset: _native.Dataset, on_tick: _cluster.OnTick) -> _Share:
    inspected, findings = dataset.inspect(on_tick)
    reports = [json.loads(report) if isinstance(report, str) else _failure(path, report) for path, report in inspected]
    return _Share(reports, findings, dataset.bytes)


def _inspect_shard(shard: str, storage_options: Pairs, on_tick: _cluster.OnTick) -> _Share:
    return _share_of(_native.Dataset.of_shard(shard, Storage(storage_options, [], None)), on_tick)


def _shares_from_workers(client: Any, dataset: _native.Dataset, storage_options: Pairs, meter: Meter) -> list[_Share]:
    shards = dataset.shards(_cluster.task_count(client, dataset.file_count))
    shares: dict[int, _Share] = {}
    total_bytes = dataset.bytes
    bytes_done = 0

    def take(position: int, share: _Share) -> None:
        nonlocal bytes_done
        shares[position] = share
        bytes_done += share.size
        meter(bytes_done, total_bytes)

    _cluster.run_all(client, _inspect_shard, shards, storage_options, take)
    return [shares[position] for position in sorted(shares)]
