"""Reads tables from AWS Glue, through boto3."""

from collections.abc import Iterator
from typing import Any

from ._catalog_table import CatalogPartition, CatalogTable, Patterns
from ._errors import StorageError, require

_PARTITIONS_PER_REQUEST = 1000


def tables_in_glue(
    patterns: Patterns, *, client: Any = None, catalog_id: str | None = None, **settings: Any
) -> Iterator[tuple[CatalogTable, Iterator[CatalogPartition]]]:
    boto3 = require("boto3", "glue")
    try:
        glue = _Glue(client or boto3.client("glue", **settings), catalog_id)
    except _errors() as error:
        raise _failure(error) from error
    databases = [database["Name"] for database in glue.items("get_databases", "DatabaseList")]
    for database in filter(patterns.take_database, databases):
        for table in glue.items("get_tables", "TableList", DatabaseName=database):
            if patterns.take_table(database, table["Name"]):
                yield _table_of(database, table), glue.partitions(database, table["Name"])


def _errors() -> tuple[type[Exception], ...]:
    exceptions = require("botocore.exceptions", "glue")
    return exceptions.BotoCoreError, exceptions.ClientError


def _failure(error: Exception) -> StorageError:
    return StorageError(f"Glue could not be read ({error})")


class _Glue:
    def __init__(self, client: Any, catalog_id: str | None) -> None:
        self._client = client
        self._catalog = {"CatalogId": catalog_id} if catalog_id else {}

    def items(self, operation: str, field: str, **arguments: Any) -> Iterator[Any]:
        try:
            for page in self._client.get_paginator(operation).paginate(**self._catalog, **arguments):
                yield from page[field]
        except _errors() as error:
            raise _failure(error) from error

    def partitions(self, database: str, table: str) -> Iterator[CatalogPartition]:
        for partition in self.items(
            "get_partitions",
            "Partitions",
            DatabaseName=database,
            TableName=table,
            ExcludeColumnSchema=True,
            PaginationConfig={"PageSize": _PARTITIONS_PER_REQUEST},
        ):
            storage = partition.get("StorageDescriptor", {})
            serde = storage.get("SerdeInfo", {}).get("SerializationLibrary")
            yield CatalogPartition(partition["Values"], storage.get("Location"), serde)


def _table_of(database: str, table: Any) -> CatalogTable:
    storage = table.get("StorageDescriptor", {})
    serde = storage.get("SerdeInfo", {})
    return CatalogTable(
        name=f"{database}.{table['Name']}",
        table_type=table.get("TableType", ""),
        parameters=table.get("Parameters", {}),
        partition_columns=[column["Name"] for column in table.get("PartitionKeys", [])],
        location=storage.get("Location"),
        input_format=storage.get("InputFormat", ""),
        serde=serde.get("SerializationLibrary"),
        serde_parameters=serde.get("Parameters", {}),
        bucket_columns=storage.get("BucketColumns", []),
    )
