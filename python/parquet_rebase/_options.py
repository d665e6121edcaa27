"""The sources and the keywords that all reading functions share."""

import contextlib
import difflib
import io
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import IO, Any, Literal, TypedDict

from . import _native
from ._errors import OptionError, warn
from ._file_system import FileSystem, file_system_of

Location = str | os.PathLike[str]
Source = Location | IO[bytes] | Iterable[Location | IO[bytes]]
Zone = str | tzinfo
RebaseMode = Literal["auto", "exception", "corrected", "legacy"]
Pairs = list[tuple[str, str]]


class ReadOptions(TypedDict, total=False):
    """The keywords of every function that reads files. Each does what the command's flag of that name does.

    Attributes:
        time_zone: The writer's zone, for a legacy file that records none. It is also the zone of a filter's naive
            datetimes. Of a list of zones, each file takes the one that its sentinels fit.
        trust_time_zone: Reads in `time_zone` even if a stored 0001-01-01 or 1753-01-01 contradicts it.
        copied_from_legacy: Takes the files of DuckDB, Polars and pyarrow for plain copies of legacy files.
        datetime_rebase_mode: The calendar of dates, millis and micros in a file that records no Spark version.
        int96_rebase_mode: The calendar of INT96 timestamps in a file that records no Spark version.
        unknown_calendar: The calendar of the files that show none. Files from a known writer are left to their footer.
        ignore_footer: Lets these keywords win over the footer, for a file that is marked wrongly.
        int96_unit: The unit in which INT96 comes back. The default is micros.
        int96_timestamp_conversion: Takes INT96 for wall clocks in `time_zone`, as Impala stores it.
        replace_invalid_utf8: Reads bytes in strings that are not UTF-8 as U+FFFD.
        wall_clock: Gives timestamps without a zone, as they were entered.
        include: Takes only the files whose path below the directory matches, such as "sales/**".
        exclude: Leaves out the files whose path below the directory matches, such as "*.csv".
        table_version: Takes a Delta table as it was at this version, in place of the latest.
        partition_types: The Arrow types of partition columns, such as `{"month": pyarrow.string()}`. With "spark",
            all are inferred as Spark does.
        base_path: Takes partitions from all directories below this one, also for files that are named themselves.
        file_column: Adds a column of this name with each row's file.
        filesystem: A file system of fsspec or pyarrow, in which the paths are. It serves only to read.
        merge_schema: In a store, takes columns and types from the partitions that a filter rules out too.
        avro_schema: The file with the schema that Avro files are read into.
        positional_field_matching: Matches that schema's fields by position, not by name.
        storage_options: The settings of the store behind a URL, such as `{"aws_region": "eu-west-1"}`.
        threads: Works on at most this many cores.

    pyarrow's `coerce_int96_timestamp_unit` stands for `int96_unit`, and `use_threads=False` for one thread. Keywords
    that only tune the readers of pyarrow and pandas, such as `memory_map` and `engine`, are accepted and ignored.
    """

    time_zone: Zone | Sequence[Zone] | None
    trust_time_zone: bool
    copied_from_legacy: bool
    datetime_rebase_mode: RebaseMode | None
    int96_rebase_mode: RebaseMode | None
    unknown_calendar: Literal["legacy", "corrected"] | None
    ignore_footer: bool
    int96_unit: Literal["seconds", "millis", "micros", "nanos", "s", "ms", "us", "ns"] | None
    int96_timestamp_conversion: bool
    replace_invalid_utf8: bool
    wall_clock: bool
    include: str | Iterable[str] | None
    exclude: str | Iterable[str] | None
    table_version: int | None
    partition_types: Mapping[str, Any] | Literal["spark"] | None
    base_path: Location | None
    file_column: str | None
    filesystem: Any
    merge_schema: bool
    avro_schema: Location | None
    positional_field_matching: bool
    storage_options: Mapping[str, object] | None
    threads: int | None
    coerce_int96_timestamp_unit: Literal["s", "ms", "us", "ns"] | None
    use_threads: bool


_ONLY_TUNING = [
    "buffer_size",
    "engine",
    "memory_map",
    "page_checksum_verification",
    "pre_buffer",
    "thrift_container_size_limit",
    "thrift_string_size_limit",
    "use_legacy_dataset",
]
# A keyword with one of these in its name changes values, so it is not suggested for one that merely looks like it.
_CHANGING_VALUES = re.compile("allow|avro|calendar|clock|field|footer|int96|legacy|mode|spark|type|utf8|version|zone")


@dataclass(frozen=True)
class Storage:
    """What it takes to reach some files. It can be pickled, and then holds any credentials that the caller gave."""

    options: Pairs = field(repr=False)
    open_files: list[tuple[str, bytes]] = field(repr=False)
    file_system: FileSystem | None


@dataclass(frozen=True)
class Opening:
    """`ReadOptions` as the native module takes them."""

    rebase_options: Pairs
    storage_options: Pairs = field(repr=False)
    include: list[str]
    exclude: list[str]
    partition_types: list[tuple[str, Any]]
    spark_partition_types: bool
    base_path: str | None
    file_column: str | None
    file_system: FileSystem | None
    avro_schema: Location | None
    positional_field_matching: bool
    wall_clock: bool
    merge_schema: bool
    threads: int | None
    table_version: int | None
    is_a_copy: bool = False

    @classmethod
    def of(cls, options: ReadOptions) -> "Opening":
        refuse_unknown((name for name in options if name not in _ONLY_TUNING), ReadOptions.__annotations__)
        if unit := options.get("coerce_int96_timestamp_unit"):
            if options.get("int96_unit"):
                raise OptionError("give either int96_unit= or coerce_int96_timestamp_unit=")
            options = {**options, "int96_unit": unit}
        if options.get("use_threads") is False:
            options = {**options, "threads": 1}
        types = options.get("partition_types") or {}
        if isinstance(types, str) and types != "spark":
            raise OptionError(f'partition_types= takes a dictionary of Arrow types or "spark", not {types!r}')
        file_system = file_system_of(options.get("filesystem"))
        base_path = options.get("base_path")
        return cls(
            rebase_options=as_pairs({name: options.get(name) for name in _native.read_option_names()}),
            storage_options=as_pairs(options.get("storage_options")),
            include=as_list(options.get("include")) or [],
            exclude=as_list(options.get("exclude")) or [],
            partition_types=[] if isinstance(types, str) else list(types.items()),
            spark_partition_types=isinstance(types, str),
            base_path=None if base_path is None else _location_in(file_system, base_path),
            file_column=options.get("file_column"),
            file_system=file_system,
            avro_schema=options.get("avro_schema"),
            positional_field_matching=options.get("positional_field_matching", False),
            wall_clock=options.get("wall_clock", False),
            merge_schema=options.get("merge_schema", False),
            threads=at_least(1, "threads", options.get("threads")),
            table_version=at_least(0, "table_version", options.get("table_version")),
        )

    @property
    def time_zone(self) -> str | None:
        """None also if there are several."""
        zones = dict(self.rebase_options).get("time_zone")
        return None if zones is None or "," in zones else zones

    def for_copies(self) -> "Opening":
        """To read a copy of the files that these options are for, by its own footers."""
        return replace(self, is_a_copy=True, table_version=None, avro_schema=None)

    def open(self, source: Source, *, has_many_tables: bool = False, is_for_workers: bool = False) -> _native.Dataset:
        """Lists the files of `source`, and warns of what it notices on the way."""
        dataset, storage = self.open_with_storage(source, has_many_tables=has_many_tables)
        if is_for_workers and (storage.open_files or storage.file_system):
            raise OptionError(
                "workers cannot read an open file or a filesystem=; give a path or a URL that they all reach"
            )
        return dataset

    def open_with_storage(self, source: Source, *, has_many_tables: bool = False) -> tuple[_native.Dataset, Storage]:
        """As `open`, and what another process needs to open a shard of the dataset."""
        locations = []
        open_files = []
        for position, part in enumerate(_parts_of(source)):
            if isinstance(part, str | os.PathLike):
                locations.append(_location_in(self.file_system, part))
            elif isinstance(found := _path_or_contents(part), str):
                locations.append(found)
            else:
                locations.append(f"{_native.OPEN_FILES}/{position}")
                open_files.append((str(position), found))
        if not locations:
            raise OptionError("the list of sources is empty; give a file, a directory or a URL")
        storage = Storage(self.storage_options, open_files, self.file_system)
        dataset = _native.Dataset(locations, self, storage, has_many_tables)
        warn(dataset.warnings())
        return dataset, storage


def as_pairs(options: Mapping[str, object] | None) -> Pairs:
    """The options that are set, as text."""
    pairs = []
    for name, value in (options or {}).items():
        if isinstance(value, bool):
            pairs.append((name, str(value).lower()))
        elif isinstance(value, list | tuple):
            pairs.append((name, ",".join(map(str, value))))
        elif value is not None:
            pairs.append((name, str(value)))
    return pairs


def as_list(names: str | Iterable[str] | None) -> list[str] | None:
    if names is None:
        return None
    return [names] if isinstance(names, str) else list(names)


def at_least(least: int, keyword: str, number: int | None) -> int | None:
    if number is not None and number < least:
        raise OptionError(f"{keyword}= must be at least {least}, not {number}")
    return number


def location_of(location: Location) -> str:
    return os.path.expanduser(os.fsdecode(location))


def refuse_unknown(options: Iterable[str], keywords: Iterable[str]) -> None:
    known = list(keywords)
    for name in options:
        if name not in known:
            meant = [keyword for keyword in known if keyword.replace("_", "") == name.replace("_", "").lower()]
            harmless = [keyword for keyword in known if not _CHANGING_VALUES.search(keyword)]
            meant += ["filters"] if name in ("where", "filter") else difflib.get_close_matches(name, harmless, 1, 0.8)
            hints = [f"; did you mean {keyword}=?" for keyword in meant[:1]]
            raise TypeError(f"there is no keyword {name}={''.join(hints)}")


def _parts_of(source: Source) -> list[Any]:
    is_single = isinstance(source, str | bytes | os.PathLike) or hasattr(source, "read")
    if isinstance(source, Iterable) and not is_single:
        return list(source)
    return [source]


def _location_in(file_system: FileSystem | None, location: Location) -> str:
    return file_system.url_of(os.fsdecode(location)) if file_system else location_of(location)


def _path_or_contents(source: Any) -> str | bytes:
    if isinstance(source, io.TextIOBase):
        raise TypeError('this file is open as text; open it with the mode "rb"')
    if not hasattr(source, "read"):
        raise TypeError(
            f"a source is a path, a URL, an open binary file or a list of them, not {type(source).__name__}"
        )

    # By its path, only the bytes that are needed are read.
    if isinstance(source, io.BufferedReader | io.FileIO):
        with contextlib.suppress(AttributeError, OSError, TypeError):
            path = os.path.abspath(os.fsdecode(source.name))
            if os.path.isfile(path) and os.path.samestat(os.stat(path), os.fstat(source.fileno())):
                return path
    # As in pyarrow, the position of the file does not count.
    if getattr(source, "seekable", lambda: False)():
        source.seek(0)
    return bytes(source.read())
