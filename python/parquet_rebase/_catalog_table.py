"""Turns what the Hive metastore or Glue says about a table into a line of a list of tables."""

import fnmatch
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ._errors import DataError

_KINDS_OF_LOG = {"iceberg": "iceberg", "delta": "delta", "hudi": "hudi", "hoodie": "hudi"}


@dataclass(frozen=True)
class Patterns:
    """Each is `database.table`, or only `database`, with wildcards as in a shell. Case does not count."""

    texts: list[str]

    def take_database(self, database: str) -> bool:
        return any(_matches(database, text.partition(".")[0]) for text in self.texts)

    def take_table(self, database: str, table: str) -> bool:
        for text in self.texts:
            of_database, _, of_table = text.partition(".")
            if _matches(database, of_database) and _matches(table, of_table or "*"):
                return True
        return False


def _matches(name: str, pattern: str) -> bool:
    return fnmatch.fnmatchcase(name.lower(), pattern.lower())


@dataclass(frozen=True)
class CatalogPartition:
    values: list[str]
    location: str | None
    serde: str | None


@dataclass(frozen=True, kw_only=True)
class CatalogTable:
    name: str
    table_type: str
    parameters: Mapping[str, str]
    partition_columns: list[str]
    location: str | None
    input_format: str
    serde: str | None
    serde_parameters: Mapping[str, str]
    bucket_columns: list[str]

    @property
    def is_view(self) -> bool:
        return "VIEW" in self.table_type.upper()

    @property
    def provider(self) -> str | None:
        """Each engine marks a table with a log in a way of its own."""
        of_spark = self.parameters.get("spark.sql.sources.provider", "").lower()
        marks = [of_spark, self.parameters.get("table_type", ""), self.parameters.get("storage_handler", "")]
        for mark in [*marks, self.input_format]:
            for word, kind in _KINDS_OF_LOG.items():
                if word in mark.lower():
                    return kind
        if "symlink" in self.input_format.lower():
            return "symlink"
        return of_spark if of_spark not in ("", "hive") else None

    @property
    def true_location(self) -> str | None:
        """For a table that Hive cannot read, Spark gives it only a placeholder."""
        return (self.provider and self.serde_parameters.get("path")) or self.location

    @property
    def has_projection(self) -> bool:
        return self.parameters.get("projection.enabled", "").lower() == "true"

    def _lies_within(self, location: str) -> bool:
        """Athena and Hadoop have different schemes for S3."""
        own, other = (re.sub("^s3[an]:", "s3:", url).rstrip("/") + "/" for url in (self.true_location or "", location))
        return other.startswith(own)

    @property
    def has_listed_partitions(self) -> bool:
        """A log, old Spark and Athena's projection find partitions without the catalog."""
        if self.provider in _KINDS_OF_LOG or self.has_projection:
            return False
        if self.provider and self.parameters.get("spark.sql.partitionProvider") != "catalog":
            return False
        return bool(self.partition_columns)

    def as_line(self, partitions: Iterable[CatalogPartition]) -> dict[str, Any]:
        """`partitions` is only consumed if the catalog has a say in them."""
        of_spark = [
            value for key, value in self.parameters.items() if key.startswith("spark.sql.sources.schema.bucketCol.")
        ]
        known = {"serde": self.serde, "provider": self.provider, "bucket_columns": self.bucket_columns or of_spark}
        line: dict[str, Any] = {"name": self.name, "location": self.true_location}
        line |= {field: value for field, value in known.items() if value}
        if self.has_listed_partitions:
            line["partitions"] = [self._as_entry(partition) for partition in partitions]
        elif self.has_projection and self.provider not in _KINDS_OF_LOG:
            # Athena goes by the template and other engines by the registered partitions, so no one list is right.
            places = [self.parameters.get("storage.location.template"), *(part.location for part in partitions)]
            if not all(self._lies_within(place) for place in places if place):
                line["provider"] = "projection"
        return line

    def _as_entry(self, partition: CatalogPartition) -> dict[str, Any]:
        if len(partition.values) != len(self.partition_columns):
            raise DataError(
                f"{self.name}: the partition {partition.values} does not have one value for each of "
                f"{self.partition_columns}; correct it in the catalog, or choose other tables"
            )
        entry: dict[str, Any] = {"values": dict(zip(self.partition_columns, partition.values, strict=True))}
        if partition.location:
            entry["location"] = partition.location
        if partition.serde and partition.serde != self.serde:
            entry["serde"] = partition.serde
        return entry
