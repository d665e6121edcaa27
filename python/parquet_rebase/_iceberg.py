"""What the audit and the repair of an Iceberg table share. pyiceberg has the catalogs and the commit."""

import sys
from typing import Any

from ._errors import OptionError, require
from ._options import ReadOptions

# As in pyiceberg, a key for S3 wins over the one for all of AWS, which comes first here.
_STORAGE_OPTIONS = {
    "client.region": "aws_region",
    "client.access-key-id": "aws_access_key_id",
    "client.secret-access-key": "aws_secret_access_key",
    "client.session-token": "aws_session_token",
    "s3.endpoint": "aws_endpoint",
    "s3.region": "aws_region",
    "s3.access-key-id": "aws_access_key_id",
    "s3.secret-access-key": "aws_secret_access_key",
    "s3.session-token": "aws_session_token",
}


def is_iceberg_table(source: object) -> bool:
    """Whoever has such a table has imported its module."""
    module = sys.modules.get("pyiceberg.table")
    return module is not None and isinstance(source, module.Table)


def name_of(table: Any) -> str:
    return ".".join(table.name())


def options_for(table: Any, options: ReadOptions) -> ReadOptions:
    """`options`, with the table's own settings for S3 unless the caller has given some."""
    require("pyiceberg", "iceberg")
    for keyword in ("include", "exclude", "table_version", "filesystem", "base_path"):
        if options.get(keyword) is not None:
            raise OptionError(f"{keyword}= does not go with an Iceberg table")
    if options.get("storage_options") is not None:
        return options
    properties = table.io.properties
    storage = {ours: properties[theirs] for theirs, ours in _STORAGE_OPTIONS.items() if properties.get(theirs)}
    if storage.get("aws_endpoint", "").lower().startswith("http://"):
        storage["aws_allow_http"] = True
    return {**options, "storage_options": storage}
