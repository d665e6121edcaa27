"""Carries out the plan of a conversion, a verification or a restore, here or on a Dask cluster."""

import contextlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from . import _cluster, _native
from ._errors import ConvertError, Error, warn, warn_of_moved_labels
from ._options import Opening, Pairs, as_pairs
from ._progress import Meter, Progress
from ._report import Reporting
from ._summary import ConvertSummary


@dataclass(frozen=True)
class Converting:
    """The keywords of `convert` as the native module takes them."""

    target: str | None
    backup: str | None
    rebase_options: Pairs
    convert_options: Pairs

    def with_dry_run(self, dry_run: bool) -> "Converting":
        return replace(self, convert_options=as_pairs({**dict(self.convert_options), "dry_run": dry_run}))


@dataclass(frozen=True)
class Watching:
    """What a plan tells its caller, as the native module takes it."""

    on_tick: Meter
    command: str | None


def carry_out(
    make_plan: Callable[[Watching], _native.Plan],
    dataset: _native.Dataset,
    opening: Opening,
    client: Any,
    progress: Progress,
    reporting: Reporting,
) -> ConvertSummary:
    return conclude(*run_plan(make_plan, dataset, opening, client, progress, reporting))


def run_plan(
    make_plan: Callable[[Watching], _native.Plan],
    dataset: _native.Dataset,
    opening: Opening,
    client: Any,
    progress: Progress,
    reporting: Reporting,
) -> tuple[ConvertSummary, _native.Plan]:
    """The plan has ended, and keeps what it was told."""
    with Meter(progress) as meter:
        plan = make_plan(Watching(meter, reporting.command))
        try:
            with contextlib.closing(plan):
                if client is not None:
                    _run_on_workers(client, plan, dataset.file_count, opening.storage_options)
                totals = plan.finish()
        except Error as error:
            error.record = tuple(map(json.loads, plan.record_lines()))
            raise
        finally:
            if reporting.file:
                reporting.file.write_run(reporting.title, plan.record_lines())
    summary = ConvertSummary(
        **totals,
        refresh=tuple(plan.refreshes()),
        fingerprints=tuple(plan.fingerprints()),
        unmatched_rows=tuple(plan.unmatched_rows()),
        record=tuple(map(json.loads, plan.record_lines())),
    )
    return summary, plan


def conclude(summary: ConvertSummary, plan: _native.Plan) -> ConvertSummary:
    """Gives the warnings of a plan that has ended, and raises its errors."""
    warn(plan.warnings())
    warn_of_moved_labels(summary.moved_labels)
    if summary.failed or summary.different:
        raise _failure(plan.errors(), summary)
    return summary


def _run_on_workers(client: Any, plan: _native.Plan, files: int, storage_options: Pairs) -> None:
    def record(_position: int, report: str) -> None:
        plan.record(report)

    while (tasks := plan.next_tasks(_cluster.task_count(client, files))) is not None:
        _cluster.run_all(client, _run_task, tasks, storage_options, record)


def _run_task(task: str, storage_options: Pairs, on_tick: _cluster.OnTick) -> str:
    """Unlike the native function, this one can be pickled."""
    return _native.run_task(task, storage_options, on_tick)


def _failure(errors: list[Error], summary: ConvertSummary) -> ConvertError:
    first = errors[0]
    others = f" (and {len(errors) - 1} more failed)" if len(errors) > 1 else ""
    failure = ConvertError(f"{first}{others}")
    failure.file = first.file
    failure.column = first.column
    failure.errors = errors
    failure.summary = summary
    failure.record = summary.record
    for file, row in summary.unmatched_rows:
        failure.add_note(f"only in {file}: {row}")
    return failure
