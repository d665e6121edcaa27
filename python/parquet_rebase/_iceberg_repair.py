"""Repairs an Iceberg table: the library writes a successor for each affected file, and one snapshot swaps them in."""

import contextlib
import dataclasses
import statistics
import uuid
from functools import partial
from typing import Any

from . import _native
from ._errors import DataError, Error, StorageError, require
from ._iceberg import name_of
from ._iceberg_files import Footer, Snapshot, entry_of_successor, footers_of
from ._iceberg_partitions import corrected_partition
from ._options import Opening, ReadOptions
from ._plan import Converting, conclude, run_plan
from ._progress import Progress
from ._report import Reporting
from ._summary import ConvertSummary

_SNAPSHOT_PROPERTY = "parquet-rebase.repair"
_MOST_COMMIT_ATTEMPTS = 5
_TWICE = "the table has this file twice, so nothing was committed; remove one of the two entries first"
_NOTHING = ConvertSummary(
    converted=0, already_done=0, unaffected=0, removed=0, failed=0, rows=0, bytes=0, moved_labels=0
)


@dataclasses.dataclass
class Repair:
    table: Any
    converting: Converting
    options: ReadOptions
    client: Any
    progress: Progress
    run: str = dataclasses.field(default_factory=lambda: uuid.uuid4().hex)
    may_be_committed: bool = False
    """While this holds, no successor is removed."""

    def carry_out(self, is_dry_run: bool) -> ConvertSummary:
        table = self.table
        table.refresh()
        snapshot = Snapshot(table)
        if foreign := [path for path in snapshot.entries if not snapshot.is_parquet(path)]:
            raise DataError(f"{foreign[0]}: an Iceberg table is repaired only if all its data files are Parquet")
        footers = footers_of(table, snapshot.entries)
        snapshot.refuse_changed_files(footers)
        adopted = [path for path in snapshot.entries if path not in footers or not footers[path].is_by_iceberg]

        found, plan, affected = self._run(adopted, is_zoneless=False, is_dry_run=True)
        found = dataclasses.replace(found, unaffected=found.unaffected + len(snapshot.entries) - len(adopted))
        if plan is None or not affected:
            return conclude(found, plan) if plan else found
        if found.failed:
            return conclude(found if is_dry_run else _as_if_nothing_was_converted(found), plan)
        self._refuse_what_cannot_be_swapped(snapshot, affected)
        if unread := [path for path in affected if path not in footers]:
            raise DataError(f"{unread[0]}: pyiceberg cannot read this file; check the settings of the catalog")
        is_zoneless = self._has_zoneless_timestamps({path: footers[path] for path in affected})
        files = {path: snapshot.entries[path].data_file for path in affected}
        partitions = {path: corrected_partition(table, files[path], footers[path], self.options) for path in affected}
        if is_dry_run:
            return conclude(found, plan)

        try:
            written, plan, _ = self._run(affected, is_zoneless, is_dry_run=False)
            # A twin of a task on a cluster may have written a file first.
            converted = written.converted + written.already_done
            summary = dataclasses.replace(
                written, converted=converted, already_done=found.already_done, unaffected=found.unaffected
            )
            if plan:
                conclude(_as_if_nothing_was_converted(summary) if summary.failed else summary, plan)
            new = [
                entry_of_successor(table, files[path], self._successor_of(path), partitions[path]) for path in affected
            ]
            self._commit(affected, new)
        except BaseException:
            if not self.may_be_committed:
                self._remove_successors(affected)
            raise
        return summary

    def _successor_of(self, path: str) -> str:
        name = f"{self.run}-{uuid.uuid5(uuid.NAMESPACE_URL, path).hex}.parquet"
        return str(self.table.location_provider().new_data_location(name))

    def _run(
        self, paths: list[str], is_zoneless: bool, is_dry_run: bool
    ) -> tuple[ConvertSummary, _native.Plan | None, list[str]]:
        """Also gives those of `paths` that have got a successor, or would get one."""
        if not paths:
            return _NOTHING, None, []
        opening = Opening.of(self.options)
        dataset = opening.open(paths)
        mapping = self.table.name_mapping()
        converting = self.converting.with_dry_run(is_dry_run)
        successors = [self._successor_of(path) for path in paths]
        mapping_as_json = mapping.model_dump_json() if mapping else "[]"
        make_plan = partial(_native.Plan.for_successors, dataset, converting, successors, mapping_as_json, is_zoneless)
        summary, plan = run_plan(make_plan, dataset, opening, self.client, self.progress, Reporting())
        converted = set(plan.converted())
        # Two spellings of a path can lead to one file.
        if len(converted) < len(plan.converted()):
            raise DataError(f"{statistics.mode(plan.converted())}: {_TWICE}")
        return summary, plan, [path for path, found in zip(paths, dataset.paths(), strict=True) if found in converted]

    def _refuse_what_cannot_be_swapped(self, snapshot: Snapshot, affected: list[str]) -> None:
        table = self.table
        if table.format_version > 2:
            raise DataError(f"{name_of(table)}: pyiceberg cannot write version {table.format_version} of Iceberg")
        for path in affected:
            if path not in snapshot.entries:
                raise DataError(
                    f"{path}: another writer has removed it, so nothing was committed; run the repair again"
                )
            if path in snapshot.repeated:
                raise DataError(f"{path}: {_TWICE}")
            if delete_file := snapshot.delete_file_for(path):
                raise DataError(
                    f"{path}: the delete file {delete_file} applies to it, and its rows would come back; nothing was "
                    "committed. A compaction would erase the evidence, so repair a snapshot from before that delete"
                )

    def _has_zoneless_timestamps(self, footers: dict[str, Footer]) -> bool:
        """Whether the table declares the instants in these files as timestamps without a zone."""
        schema = self.table.schema()
        declared = {field_id: str(schema.find_type(field_id)) for field_id in schema.field_ids}
        kinds = set()
        for path, footer in footers.items():
            kinds |= {declared.get(leaf.field_id) for leaf in footer.leaves if leaf.is_instant} - {None}
            if len(kinds) > 1 or not kinds <= {"timestamp", "timestamptz"}:
                raise DataError(
                    f"{path}: a repair needs all instants to be declared as timestamptz, or all as timestamp"
                )
        return kinds == {"timestamp"}

    def _remove_successors(self, affected: list[str]) -> None:
        for path in affected:
            # This run made the name up. What stays is in no snapshot, so no reader sees it.
            with contextlib.suppress(OSError):
                self.table.io.delete(self._successor_of(path))

    def _commit(self, affected: list[str], new: list[Any]) -> None:
        table = self.table
        exceptions = require("pyiceberg.exceptions", "iceberg")
        for attempts_left in reversed(range(_MOST_COMMIT_ATTEMPTS + 1)):
            table.refresh()
            if any(done.summary and done.summary[_SNAPSHOT_PROPERTY] == self.run for done in table.snapshots()):
                return
            self.may_be_committed = False
            if not attempts_left:
                break
            snapshot = Snapshot(table)
            self._refuse_what_cannot_be_swapped(snapshot, affected)
            transaction = self._stage(snapshot, affected, new)
            self.may_be_committed = True
            try:
                transaction.commit_transaction()
                return
            except (exceptions.CommitFailedException, exceptions.ValidationException):
                continue
            except Exception as error:
                message = f"it is unknown whether the commit was made ({error}); run the repair again, which is safe"
                raise StorageError(f"{name_of(table)}: {message}") from error
        raise Error(
            f"{name_of(table)}: other writers kept committing first, so nothing was committed; run the repair again"
        )

    def _stage(self, snapshot: Snapshot, affected: list[str], new: list[Any]) -> Any:
        from ._iceberg_swap import stage

        old = [snapshot.entries[path].data_file for path in affected]
        try:
            transaction = stage(self.table, {_SNAPSHOT_PROPERTY: self.run}, set(snapshot.entries), old, new)
            # A cleanup of orphan files may have run since they were written.
            gone = [file.file_path for file in new if not self.table.io.new_input(file.file_path).exists()]
        except Exception as error:
            raise StorageError(f"{name_of(self.table)}: nothing was committed ({error})") from error
        if gone:
            raise StorageError(f"{gone[0]}: this new file is gone, so nothing was committed; run the repair again")
        return transaction


def _as_if_nothing_was_converted(summary: ConvertSummary) -> ConvertSummary:
    """Nothing is committed unless all affected files can be converted."""
    return dataclasses.replace(summary, converted=0, rows=0, bytes=0, moved_labels=0)
