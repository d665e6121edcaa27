"""Right dates and timestamps from the Parquet and Avro files of Spark 2.4 and old Hive.

Those count days in the hybrid Julian/Gregorian calendar, so pyarrow, Polars and DuckDB read their 0001-01-01 as
0000-12-30. The functions here rebase each file as its footer says.

pyarrow, pandas, Polars, DuckDB and Dask are optional. Each is imported by the function that needs it.
"""

from ._catalogs import list_tables
from ._convert import convert
from ._dask import read_dask
from ._dask_write import write_dask
from ._duckdb import register_duckdb
from ._errors import (
    CalendarError,
    ConvertError,
    DataError,
    Error,
    NotFoundError,
    OptionError,
    RebaseWarning,
    StorageError,
)
from ._inspect import Inspection, inspect
from ._native import VERSION
from ._options import ReadOptions
from ._pandas import read_pandas
from ._polars import scan_polars
from ._proof import restore, verify
from ._read import Scan, read_schema, read_table, scan
from ._summary import ConvertSummary
from ._write import WriteOptions, write_table

__version__: str = VERSION

__all__ = [
    "CalendarError",
    "ConvertError",
    "ConvertSummary",
    "DataError",
    "Error",
    "Inspection",
    "NotFoundError",
    "OptionError",
    "ReadOptions",
    "RebaseWarning",
    "Scan",
    "StorageError",
    "WriteOptions",
    "convert",
    "inspect",
    "list_tables",
    "read_dask",
    "read_pandas",
    "read_schema",
    "read_table",
    "register_duckdb",
    "restore",
    "scan",
    "scan_polars",
    "verify",
    "write_dask",
    "write_table",
]
