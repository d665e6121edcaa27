"""The partition of an Iceberg table that a file's rows belong to, once their dates are corrected."""

from typing import Any

from ._errors import DataError, require
from ._iceberg_files import Footer
from ._options import ReadOptions
from ._read import scan

_MICROS_PER_HOUR = 3_600_000_000
_WAY_OUT = "nothing was changed; convert the file by its path into a new one, and load its rows with an engine"


def corrected_partition(table: Any, file: Any, footer: Footer, options: ReadOptions) -> Any:
    """A value whose column is not in the file was parsed from a directory's name, and so is right already."""
    types = require("pyarrow", "iceberg").types
    spec = table.specs()[file.spec_id]
    leaves = {leaf.field_id: leaf for leaf in footer.leaves}
    values = [file.partition[position] for position in range(len(spec.fields))]
    for position, field in enumerate(spec.fields):
        leaf = leaves.get(field.source_id)
        is_temporal = leaf and (types.is_date(leaf.data_type) or types.is_timestamp(leaf.data_type))
        if not leaf or not is_temporal or str(field.transform) == "void":
            continue
        found: set[int | None] = set()
        # The column may have been dropped since.
        schemas = [schema for schema in table.schemas().values() if field.source_id in schema.field_ids]
        source_type = schemas[-1].find_type(field.source_id)
        for batch in scan(file.file_path, columns=[leaf.path], **options).iter_batches():
            found |= _transformed(batch.column(0), field.transform, source_type)
            if len(found) > 1:
                raise DataError(
                    f"{file.file_path}: its rows would move between the partitions of {field.name!r}; {_WAY_OUT}"
                )
        if found:
            values[position] = found.pop()
    return type(file.partition)(*values)


def _transformed(column: Any, transform: Any, source_type: Any) -> set[int | None]:
    """The values that `transform` gives. It avoids Python's dates, on which pyiceberg's own functions overflow."""
    pa = require("pyarrow", "iceberg")
    compute = require("pyarrow.compute", "iceberg")
    is_date = pa.types.is_date(column.type)
    column = compute.unique(column.cast(pa.date32() if is_date else pa.timestamp("us")))
    nulls: set[int | None] = {None} if column.null_count else set()
    column = column.drop_null()
    numbers = column.cast(pa.int32() if is_date else pa.int64()).to_pylist()

    name = str(transform)
    if name in ("year", "month"):
        years = [year - 1970 for year in compute.year(column).to_pylist()]
        months = [12 * year + month - 1 for year, month in zip(years, compute.month(column).to_pylist(), strict=True)]
        return nulls | set(years if name == "year" else months)
    if name == "identity" or (name == "day" and is_date):
        return nulls | set(numbers)
    if name in ("day", "hour"):
        micros = _MICROS_PER_HOUR * (24 if name == "day" else 1)
        return nulls | {number // micros for number in numbers}
    return nulls | set(map(transform.transform(source_type), numbers))
