"""A list of tables, in place of a path."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

from . import _native
from ._errors import OptionError, warn
from ._options import Location, Opening, Storage, location_of

TableList = Iterable[Mapping[str, Any]]
Tables = Location | TableList
"""The path of a file in JSON Lines, or a dictionary for each table."""


def is_list_of_tables(source: object) -> bool:
    return isinstance(source, list | tuple) and bool(source) and isinstance(source[0], Mapping)


def tables_among(source: Any, tables: Tables | None) -> Tables | None:
    """The list of tables, if the caller has given one as the keyword or in the place of the source."""
    if (source is None) == (tables is None):
        raise OptionError("give either a source or tables=")
    return source if is_list_of_tables(source) else tables


def open_tables(tables: Tables, opening: Opening) -> _native.Dataset:
    if opening.file_system:
        raise OptionError("filesystem= does not go with a list of tables; give URLs, and storage_options=")
    storage = Storage(opening.storage_options, [], None)
    if isinstance(tables, str | os.PathLike):
        dataset = _native.Dataset.of_tables(location_of(tables), "", opening, storage)
    else:
        lines = [json.dumps(dict(table), default=str) for table in tables]
        dataset = _native.Dataset.of_tables(None, "\n".join(lines), opening, storage)
    warn(dataset.warnings())
    return dataset


def open_source(source: Any, tables: Tables | None, opening: Opening) -> _native.Dataset:
    """The `tables` that `tables_among` has found, or else the one path `source`."""
    if tables is None:
        return opening.open(location_of(source), has_many_tables=True)
    return open_tables(tables, opening)
