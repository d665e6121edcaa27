#!/usr/bin/env python3
"""Checks that no files in src import each other in a circle, and that each layer imports only from those below it."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SRC = Path(__file__).resolve().parents[1] / "src"
# From the bottom up, as in CONTRIBUTING.md. A module may import from its own row too.
LAYERS = [
    "advice error panics location",
    "calendar policy",
    "arrays footer prune schema_evolution",
    "reader writer drop_in",
    "avro",
    "dataset/warning dataset/words dataset/parallel dataset/store",
    "dataset/file",
    "dataset/table",
    "dataset/source dataset/scan dataset/inspect dataset/write",
    "dataset/run dataset/compare dataset/rewrite",
    "dataset/publish dataset/backup dataset/audit dataset/report",
    "dataset/tasks",
    "dataset/executor",
    "dataset/ops",
    "datafusion",
    "command",
]
HEIGHTS = {tuple(name.split("/")): height for height, row in enumerate(LAYERS) for name in row.split()}
Name = tuple[str, ...]


def module_of(file: Path) -> Name:
    parts = file.relative_to(SRC).with_suffix("").parts
    return parts[:-1] if parts[-1] in ("mod", "lib") else parts


FILES = {module_of(file): file for file in SRC.rglob("*.rs") if file.name != "main.rs"}


def spelled_out(tree: str) -> Iterator[Name]:
    """Each path in a use tree such as `a::{b, c::{d, e}}`."""
    if innermost := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        paths = [innermost[1] + item for item in innermost[2].split(",") if item]
        yield from spelled_out(tree.replace(innermost[0], ",".join(paths)))
    else:
        yield from (tuple(name for name in path.split("::") if name != "self") for path in tree.split(",") if path)


def imports_of(module: Name) -> Iterator[Name]:
    """The whole paths of what a file imports from this crate, but for its tests."""
    code = FILES[module].read_text().split("#[cfg(test)]\nmod ")[0]
    for tree in re.findall(r"^\s*(?:pub(?:\([\w: ]+\))? )?use ([^;]+);", code, re.MULTILINE):
        for path in spelled_out(re.sub(r"\s+as \w+|\s", "", tree)):
            ups = path.count("super")
            if path[0] == "crate":
                yield path[1:]
            elif ups or (*module, path[0]) in FILES:
                yield module[: len(module) - ups] + path[ups:]


IMPORTS = {module: list(imports_of(module)) for module in FILES}


def home_of(path: Name) -> Name:
    """The file that defines `path`, behind any re-exports."""
    module = next(path[:length] for length in range(len(path), -1, -1) if path[:length] in FILES)
    name = path[len(module) : len(module) + 1]
    passed_on = [other for other in IMPORTS[module] if name and other[-1:] == name and other != path]
    return home_of(passed_on[0]) if passed_on else module


def is_the_cores(path: Name) -> bool:
    """Whether `path` only passes on a name of the crate `core`."""
    return bool(
        re.search(rf"use parquet_rebase_core::[^;]*\b{re.escape(path[-1])}\b", FILES[home_of(path)].read_text())
    )


def height_of(module: Name) -> int:
    return HEIGHTS[module[:2] if module[0] == "dataset" else module[:1]]


def main() -> None:
    needs = {
        module: {home_of(path) for path in paths if not is_the_cores(path)} - {module}
        for module, paths in IMPORTS.items()
    }
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        sys.exit(
            f"These import each other: {', '.join(str(FILES[module].relative_to(SRC)) for module in error.args[1])}"
        )

    fronts = {(), ("dataset",)}
    for module in needs.keys() - fronts:
        for needed in needs[module] - fronts:
            if height_of(needed) > height_of(module):
                sys.exit(f"{FILES[module].relative_to(SRC)} imports from {'::'.join(needed)}, which is above it")


if __name__ == "__main__":
    main()
