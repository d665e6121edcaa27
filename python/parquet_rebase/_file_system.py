"""The three things that the native module asks of a file system of fsspec or pyarrow."""

from abc import ABC, abstractmethod
from typing import Any

from . import _native


class FileSystem(ABC):
    """The native module knows a file by its *key*, which is its path without the slash at the start."""

    def __init__(self, files: Any) -> None:
        self._files = files
        self._root = ""
        self._sizes: dict[str, int] = {}

    def url_of(self, path: str) -> str:
        """The URL under which the native module finds `path`."""
        path = self._normalized(path)
        self._root = "/" if path.startswith("/") else ""
        return f"{_native.FILE_SYSTEM}/{path.lstrip('/')}"

    def size(self, key: str) -> int:
        """Raises `FileNotFoundError` unless `key` is a file."""
        if key not in self._sizes:
            self._sizes[key] = self._size(self._root + key)
        return self._sizes[key]

    def files_below(self, key: str) -> list[tuple[str, int]]:
        found = {path.lstrip("/"): size for path, size in self._files_below(self._root + key)}
        # Some file systems list a file as its own contents.
        found.pop(key, None)
        self._sizes.update(found)
        return list(found.items())

    def read(self, key: str, start: int, end: int) -> bytes:
        return self._read(self._root + key, start, end)

    @abstractmethod
    def _normalized(self, path: str) -> str: ...

    @abstractmethod
    def _size(self, path: str) -> int: ...

    @abstractmethod
    def _files_below(self, path: str) -> list[tuple[str, int]]: ...

    @abstractmethod
    def _read(self, path: str, start: int, end: int) -> bytes: ...


class _OfFsspec(FileSystem):
    def _normalized(self, path: str) -> str:
        return str(self._files._strip_protocol(path))

    def _size(self, path: str) -> int:
        info = self._files.info(path)
        if info["type"] != "file":
            raise FileNotFoundError(path)
        return int(info["size"])

    def _files_below(self, path: str) -> list[tuple[str, int]]:
        # fsspec's own `find` leaves out a directory that it cannot list, and so would lose rows without a word.
        try:
            unvisited = [self._files.info(path)]
        except (FileNotFoundError, NotADirectoryError):
            return []
        found = []
        while unvisited:
            info = unvisited.pop()
            if info["type"] == "directory":
                inside = self._files.ls(info["name"], detail=True)
                unvisited += [entry for entry in inside if entry["name"].strip("/") != info["name"].strip("/")]
            else:
                found.append((info["name"], info["size"]))
        return found

    def _read(self, path: str, start: int, end: int) -> bytes:
        return bytes(self._files.cat_file(path, start=start, end=end))


class _OfPyarrow(FileSystem):
    def _normalized(self, path: str) -> str:
        return path

    def _size(self, path: str) -> int:
        info = self._files.get_file_info(path)
        if not info.is_file:
            raise FileNotFoundError(path)
        return int(info.size)

    def _files_below(self, path: str) -> list[tuple[str, int]]:
        from pyarrow.fs import FileSelector, FileType

        if self._files.get_file_info(path).type != FileType.Directory:
            return []
        found = self._files.get_file_info(FileSelector(path, recursive=True))
        return [(info.path, info.size) for info in found if info.is_file]

    def _read(self, path: str, start: int, end: int) -> bytes:
        with self._files.open_input_file(path) as file:
            return bytes(file.read_at(end - start, start))


def file_system_of(files: Any) -> FileSystem | None:
    """`None` for the local disk, which the native module reads faster itself."""
    if files is None or type(files).__name__ == "LocalFileSystem":
        return None
    if hasattr(files, "cat_file"):
        return _OfFsspec(files)
    if hasattr(files, "open_input_file"):
        return _OfPyarrow(files)
    raise TypeError(f"filesystem= takes a file system of fsspec or pyarrow, not a {type(files).__name__}")
