"""The snapshot that swaps data files for their successors. Import it only once pyiceberg is known to be there.

pyiceberg's own overwrite puts every new file into the current partition spec, and turns partitions into Python's
dates, which lack the year 0. So this builds on classes that pyiceberg may change, and `stage` checks what they made.
"""

import itertools
from typing import Any

from pyiceberg.manifest import ManifestEntry, ManifestEntryStatus
from pyiceberg.table.snapshots import Operation, Summary, UpdateMetrics, update_snapshot_summaries
from pyiceberg.table.update.snapshot import _OverwriteFiles

from ._errors import Error


class _Swap(_OverwriteFiles):
    def __init__(self, transaction: Any, io: Any, properties: dict[str, str], old: list[Any], new: list[Any]) -> None:
        super().__init__(Operation.OVERWRITE, transaction, io, snapshot_properties=properties)
        self._old = old
        self._new = sorted(new, key=lambda file: file.spec_id)
        for file in old:
            self.delete_data_file(file)

    def _build_delete_files_partition_predicate(self) -> None:
        """No manifest is skipped by its partitions."""

    def _build_manifest_evaluator(self, spec_id: int) -> Any:
        return lambda _manifest: True

    def _process_manifests(self, manifests: list[Any]) -> list[Any]:
        added = []
        for spec_id, files in itertools.groupby(self._new, lambda file: file.spec_id):
            with self.new_manifest_writer(self.spec(spec_id)) as writer:
                for file in files:
                    status = ManifestEntryStatus.ADDED
                    writer.add(ManifestEntry.from_args(status=status, snapshot_id=self.snapshot_id, data_file=file))
            added.append(writer.to_manifest_file())
        return added + manifests

    def _summary(self, snapshot_properties: Any = None) -> Summary:
        metrics = UpdateMetrics()
        for file in self._new:
            metrics.add_file(file)
        for file in self._old:
            metrics.remove_file(file)
        parent = self._transaction.table_metadata.current_snapshot()
        summary = Summary(Operation.OVERWRITE, **metrics.to_dict(), **self.snapshot_properties)
        return update_snapshot_summaries(summary, parent.summary if parent else None)


def stage(table: Any, properties: dict[str, str], live: set[str], old: list[Any], new: list[Any]) -> Any:
    """The transaction, which has not been sent to the catalog. `live` has the paths of the table's data files."""
    transaction = table.transaction()
    _Swap(transaction, table.io, properties, old, new).commit()
    manifests = transaction.table_metadata.current_snapshot().manifests(table.io)
    files = [entry.data_file for manifest in manifests for entry in manifest.fetch_manifest_entry(table.io)]
    expected = live - {file.file_path for file in old} | {file.file_path for file in new}
    if {file.file_path for file in files if file.content == new[0].content} != expected:
        raise Error("this release of pyiceberg would commit other files than it was given; install pyiceberg 0.12")
    return transaction
