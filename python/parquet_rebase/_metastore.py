"""Reads tables from a Hive metastore, through the Thrift client that comes with pyiceberg."""

import contextlib
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from ._catalog_table import CatalogPartition, CatalogTable, Patterns
from ._errors import OptionError, StorageError, require

_DEFAULT_PORT = 9083
_TIMEOUT_MILLIS = 600_000
_TABLES_PER_REQUEST = 100
_PARTITIONS_PER_REQUEST = 1000


def tables_in_metastore(
    uri: str, patterns: Patterns, *, kerberos_service: str | None = None
) -> Iterator[tuple[CatalogTable, Iterator[CatalogPartition]]]:
    with _errors_of(uri), _connected(uri, kerberos_service) as client:
        for database in filter(patterns.take_database, sorted(client.get_all_databases())):
            names = [name for name in sorted(client.get_all_tables(database)) if patterns.take_table(database, name)]
            for batch in _batches(names, _TABLES_PER_REQUEST):
                for table in _tables_named(client, database, batch):
                    yield _table_of(table), _partitions_of(uri, client, table)


def _tables_named(client: Any, database: str, names: list[str]) -> Any:
    """Hive 3 fails the old call for an insert-only table, and Hive 4 has removed it. Hive before 2.3 has no other."""
    from hive_metastore.ttypes import ClientCapabilities, ClientCapability, GetTablesRequest
    from thrift.Thrift import TApplicationException

    capabilities = ClientCapabilities([ClientCapability.INSERT_ONLY_TABLES])
    try:
        return client.get_table_objects_by_name_req(GetTablesRequest(database, names, capabilities)).tables
    except TApplicationException as error:
        if error.type != TApplicationException.UNKNOWN_METHOD:
            raise
        return client.get_table_objects_by_name(database, names)


@contextlib.contextmanager
def _errors_of(uri: str) -> Iterator[None]:
    require("pyiceberg.catalog.hive", "hive")
    from thrift.Thrift import TException

    try:
        yield
    except (TException, OSError) as error:
        raise StorageError(f"{uri}: the metastore could not be read ({error})") from error


@contextlib.contextmanager
def _connected(uri: str, kerberos_service: str | None) -> Iterator[Any]:
    from hive_metastore.ThriftHiveMetastore import Client
    from thrift.protocol.TBinaryProtocol import TBinaryProtocolAccelerated
    from thrift.transport.TSocket import TSocket
    from thrift.transport.TTransport import TBufferedTransport, TSaslClientTransport

    try:
        address = urlsplit(uri)
        socket = TSocket(address.hostname or "", address.port or _DEFAULT_PORT)
    except ValueError as error:
        raise OptionError(f"{uri!r} is not one address such as thrift://host:9083") from error
    socket.setTimeout(_TIMEOUT_MILLIS)
    if kerberos_service:
        transport = TSaslClientTransport(socket, host=address.hostname, service=kerberos_service)
    else:
        transport = TBufferedTransport(socket)
    with contextlib.closing(transport):
        transport.open()
        yield Client(TBinaryProtocolAccelerated(transport))


def _batches(names: list[str], size: int) -> Iterator[list[str]]:
    for start in range(0, len(names), size):
        yield names[start : start + size]


def _table_of(table: Any) -> CatalogTable:
    storage = table.sd
    serde = storage.serdeInfo
    return CatalogTable(
        name=f"{table.dbName}.{table.tableName}",
        table_type=table.tableType or "",
        parameters=table.parameters or {},
        partition_columns=[column.name for column in table.partitionKeys or []],
        location=storage.location,
        input_format=storage.inputFormat or "",
        serde=serde and serde.serializationLib,
        serde_parameters=(serde and serde.parameters) or {},
        bucket_columns=storage.bucketCols or [],
    )


def _partitions_of(uri: str, client: Any, table: Any) -> Iterator[CatalogPartition]:
    with _errors_of(uri):
        # A request for all partitions at once can exhaust the metastore's memory. Their names are small.
        names = client.get_partition_names(table.dbName, table.tableName, -1)
        for batch in _batches(names, _PARTITIONS_PER_REQUEST):
            for partition in client.get_partitions_by_names(table.dbName, table.tableName, batch):
                serde = partition.sd.serdeInfo
                yield CatalogPartition(partition.values, partition.sd.location, serde and serde.serializationLib)
