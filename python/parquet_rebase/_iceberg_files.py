"""The live files of an Iceberg table, and what its manifests have to say about a successor."""

import struct
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from ._errors import DataError, StorageError, require

_CONCURRENT_FOOTERS = 16
_DATA = 0
_POSITION_DELETES = 1
# The id that the specification gives to the column `file_path` of a file with position deletes.
_DELETED_PATH = 2147483546
_KEYS_OF_REBASERS = (b"org.apache.spark.version", b"parquet-rebase.source")


@dataclass(frozen=True)
class Leaf:
    """One column of a Parquet file."""

    field_id: int | None
    path: str
    data_type: Any
    is_instant: bool


@dataclass(frozen=True)
class Footer:
    file_size: int
    leaves: list[Leaf]
    is_by_iceberg: bool
    """Whether one of Iceberg's own writers made the file. They store the numbers that they are given."""


class Snapshot:
    """The files of a table's current snapshot."""

    def __init__(self, table: Any) -> None:
        self._table = table
        self.entries: dict[str, Any] = {}
        self.repeated: set[str] = set()
        self._deletes: list[Any] = []
        snapshot = table.current_snapshot()
        for manifest in snapshot.manifests(table.io) if snapshot else []:
            for entry in manifest.fetch_manifest_entry(table.io, discard_deleted=True):
                path = entry.data_file.file_path
                if entry.data_file.content != _DATA:
                    self._deletes.append(entry)
                    continue
                if path in self.entries:
                    self.repeated.add(path)
                self.entries[path] = entry

    def is_parquet(self, path: str) -> bool:
        return bool(self.entries[path].data_file.file_format == "PARQUET")

    def refuse_changed_files(self, footers: dict[str, Footer]) -> None:
        """The bounds in the manifest of such a file are those of other values, and filters lose its rows."""
        for path, footer in footers.items():
            if footer.file_size != self.entries[path].data_file.file_size_in_bytes:
                raise DataError(
                    f"{path}: it has another size than its manifest says, so it was changed behind Iceberg's back; "
                    "if it was repaired by its path, restore it from that backup, and repair the Iceberg table"
                )

    def delete_file_for(self, path: str) -> str | None:
        """A delete file that may apply to this data file, by the rules of the specification."""
        entry = self.entries[path]
        data = entry.data_file
        for delete in self._deletes:
            file = delete.data_file
            is_by_position = file.content == _POSITION_DELETES
            # Version 1 of the format turns a field that is dropped from a spec into a void one.
            transforms = {str(field.transform) for field in self._table.specs()[file.spec_id].fields}
            is_global = not is_by_position and transforms <= {"void"}
            is_in_partition = is_global or (file.spec_id, file.partition) == (data.spec_id, data.partition)
            later_by = delete.sequence_number - (entry.sequence_number or 0)
            if is_in_partition and later_by >= (0 if is_by_position else 1) and _may_name(file, path):
                return str(file.file_path)
        return None


def _may_name(delete_file: Any, path: str) -> bool:
    lowest = (delete_file.lower_bounds or {}).get(_DELETED_PATH)
    highest = (delete_file.upper_bounds or {}).get(_DELETED_PATH)
    return lowest is None or highest is None or lowest <= path.encode() <= highest


def footers_of(table: Any, paths: Iterable[str]) -> dict[str, Footer]:
    """A file whose footer cannot be read is left out. The library reports it, with the reason."""
    mapping = table.name_mapping()

    def read(path: str) -> Footer | None:
        try:
            metadata = _metadata_of(table, path)
            size = len(table.io.new_input(path))
        except (DataError, OSError):
            return None
        keys = metadata.metadata or {}
        has_ids = any(_id_of(field) is not None for field in metadata.schema.to_arrow_schema())
        is_by_iceberg = (has_ids or b"iceberg.schema" in keys) and not any(key in keys for key in _KEYS_OF_REBASERS)
        return Footer(size, _leaves_of(metadata, [] if has_ids or mapping is None else mapping.root), is_by_iceberg)

    paths = list(paths)
    with ThreadPoolExecutor(_CONCURRENT_FOOTERS) as pool:
        return {path: footer for path, footer in zip(paths, pool.map(read, paths), strict=True) if footer}


def _metadata_of(table: Any, path: str) -> Any:
    parquet = require("pyarrow.parquet", "iceberg")
    try:
        with table.io.new_input(path).open() as file:
            return parquet.read_metadata(file)
    except OSError as error:
        raise StorageError(f"{path}: {error}") from error
    except ValueError as error:
        raise DataError(f"{path}: {error}") from error


def _id_of(field: Any) -> int | None:
    text = (field.metadata or {}).get(b"PARQUET:field_id")
    return None if text is None else int(text)


def _leaves_of(metadata: Any, mapping: list[Any]) -> list[Leaf]:
    fields = _leaf_fields([(field.name, field) for field in metadata.schema.to_arrow_schema()], mapping)
    leaves = []
    for column, (field_id, data_type) in zip(metadata.schema, fields, strict=True):
        is_instant = column.physical_type == "INT96" or getattr(data_type, "tz", None) is not None
        leaves.append(Leaf(field_id, column.path, data_type, is_instant))
    return leaves


def _leaf_fields(fields: list[tuple[str, Any]], mapping: list[Any]) -> Iterator[tuple[int | None, Any]]:
    """The id and the type of each leaf. `fields` have the names that the `mapping` knows them by."""
    types = require("pyarrow", "iceberg").types
    for name, field in fields:
        found = [mapped for mapped in mapping if name in mapped.names]
        # The library gives a successor its ids in the same way.
        if not found and [other.lower() for other, _ in fields].count(name.lower()) == 1:
            found = [mapped for mapped in mapping if name.lower() in map(str.lower, mapped.names)]
        mapped = found[0] if found else None
        data_type = getattr(field.type, "storage_type", field.type)
        if types.is_struct(data_type):
            children = [(child.name, child) for child in data_type]
        elif types.is_map(data_type):
            children = [("key", data_type.key_field), ("value", data_type.item_field)]
        elif hasattr(data_type, "value_field"):
            children = [("element", data_type.value_field)]
        else:
            yield (_id_of(field) if mapped is None else mapped.field_id), data_type
            continue
        yield from _leaf_fields(children, [] if mapped is None else mapped.fields)


def entry_of_successor(table: Any, old: Any, path: str, partition: Any) -> Any:
    """The `DataFile` for the file at `path`, which has the rows of `old` with corrected dates and timestamps.

    pyiceberg's own helpers would turn its bounds into Python's dates, which lack the years 0 and 10000.
    """
    types = require("pyarrow", "iceberg").types
    metadata = _metadata_of(table, path)
    if metadata.num_rows != old.record_count:
        raise DataError(f"{old.file_path}: it has {metadata.num_rows} rows, but its manifest says {old.record_count}")
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    lower_bounds = dict(old.lower_bounds or {})
    upper_bounds = dict(old.upper_bounds or {})
    sizes = {}
    for position, leaf in enumerate(_leaves_of(metadata, [])):
        if leaf.field_id is None:
            continue
        chunks = [group.column(position) for group in groups]
        sizes[leaf.field_id] = sum(chunk.total_compressed_size for chunk in chunks)
        if types.is_date(leaf.data_type) or types.is_timestamp(leaf.data_type):
            lower_bounds.pop(leaf.field_id, None)
            upper_bounds.pop(leaf.field_id, None)
            if metadata.schema.column(position).max_repetition_level == 0 and (bounds := _bounds(leaf, chunks)):
                lower_bounds[leaf.field_id], upper_bounds[leaf.field_id] = bounds

    new = require("pyiceberg.manifest", "iceberg").DataFile.from_args(
        content=old.content,
        file_path=path,
        file_format=old.file_format,
        partition=partition,
        record_count=old.record_count,
        file_size_in_bytes=len(table.io.new_input(path)),
        column_sizes=sizes,
        value_counts=dict(old.value_counts or {}),
        null_value_counts=dict(old.null_value_counts or {}),
        nan_value_counts=dict(old.nan_value_counts or {}),
        lower_bounds=lower_bounds,
        upper_bounds=upper_bounds,
        split_offsets=[_start_of(group.column(0)) for group in groups],
    )
    new.spec_id = old.spec_id
    return new


def _start_of(chunk: Any) -> int:
    return int(chunk.dictionary_page_offset if chunk.has_dictionary_page else chunk.data_page_offset)


def _bounds(leaf: Leaf, chunks: list[Any]) -> tuple[bytes, bytes] | None:
    """In Iceberg's binary form. `None` unless every chunk with a value has bounds."""
    unit = getattr(leaf.data_type, "unit", "days")
    layout = {"days": "<i", "us": "<q"}.get(unit)
    ends = []
    for chunk in chunks:
        statistics = chunk.statistics
        if statistics is not None and statistics.has_min_max:
            ends += [statistics.min_raw, statistics.max_raw]
        elif statistics is None or statistics.null_count != chunk.num_values:
            return None
    if layout is None or not ends:
        return None
    return struct.pack(layout, min(ends)), struct.pack(layout, max(ends))
