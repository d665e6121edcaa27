"""Makes a list of tables from a catalog."""

import argparse
import json
import sys
import warnings
from collections.abc import Iterable
from typing import Any

from ._catalog_table import Patterns
from ._errors import Error, OptionError, warn
from ._glue import tables_in_glue
from ._metastore import tables_in_metastore
from ._options import as_list


def list_tables(catalog: str, pattern: str | Iterable[str] = "*", **options: Any) -> list[dict[str, Any]]:
    """The tables of a catalog with their partitions, for `inspect`, `convert`, `verify` and `restore`.

    It only reads the catalog. Views are left out.

    Args:
        catalog: "thrift://host:9083" for a Hive metastore, or "glue". They need the extras `hive` and `glue`.
        pattern: Such as "crm.*" or "crm.orders_20??", or a list of them. A database's name alone takes all its tables.
        **options: For a metastore with Kerberos, `kerberos_service`, such as "hive". For Glue, `catalog_id`, and either
            a `client` of boto3 or the keywords for one, such as `region_name`.
    """
    patterns = Patterns(as_list(pattern) or [])
    if catalog.lower() == "glue":
        found = tables_in_glue(patterns, **options)
    elif catalog.lower().startswith("thrift://"):
        found = tables_in_metastore(catalog, patterns, **options)
    else:
        raise OptionError(f'a catalog is "glue" or an address such as thrift://host:9083, not {catalog!r}')

    tables = []
    for table, partitions in found:
        if table.is_view:
            continue
        if not table.true_location:
            warn([f"the table {table.name!r} has no location, and is left out"])
            continue
        tables.append(table.as_line(partitions))
    if not tables:
        warn([f"no table matches {patterns.texts}"])
    return sorted(tables, key=lambda table: table["name"])


def run_command(arguments: list[str]) -> int:
    """`parquet-rebase tables`. It prints the whole list or nothing."""
    parser = argparse.ArgumentParser(
        prog="parquet-rebase tables",
        description="Prints the tables of a Hive metastore or of Glue as JSON Lines, for --tables.",
        epilog="Example: parquet-rebase tables thrift://host:9083 'crm.*' > tables.jsonl",
    )
    parser.add_argument("catalog", help="thrift://HOST:PORT, or glue, which takes its settings from the environment")
    parser.add_argument("pattern", nargs="*", default=["*"], help="such as 'crm.*' [default: all tables]")
    parser.add_argument("--kerberos-service", metavar="NAME", help="the service of a metastore with Kerberos")
    parser.add_argument("--catalog-id", metavar="ID", help="the account of a Glue catalog that is not your own")
    given = parser.parse_args(arguments)
    is_glue = given.catalog.lower() == "glue"
    if given.kerberos_service if is_glue else given.catalog_id:
        parser.error("--kerberos-service is for a metastore, and --catalog-id is for Glue")
    options = {"catalog_id": given.catalog_id} if is_glue else {"kerberos_service": given.kerberos_service}

    try:
        with warnings.catch_warnings(record=True) as noticed:
            tables = list_tables(given.catalog, given.pattern, **options)
    except (Error, ImportError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    for warning in noticed:
        print(f"warning: {warning.message}", file=sys.stderr)
    for table in tables:
        print(json.dumps(table))
    return 0
