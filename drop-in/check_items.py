#!/usr/bin/env python3
"""Fails if `parquet` has a public item that nobody has placed in this crate, or an item is not where items.txt says.

An item that gives or takes stored numbers must not appear under its old path, so each new one needs a decision.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
FEATURES = "async,encryption"


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments], cwd=HERE, check=True, stdout=subprocess.PIPE, text=True).stdout


def items_of(documentation: Path) -> set[str]:
    """The paths on rustdoc's list of all items."""
    return set(re.findall(r'<li><a href="[^"#]+">([\w:]+)</a></li>', (documentation / "all.html").read_text()))


def main() -> int:
    packages = ["--package", "parquet", "--package", "parquet-rebase-drop-in"]
    cargo("doc", "--quiet", "--locked", "--no-deps", *packages, "--features", FEATURES)
    target = Path(json.loads(cargo("metadata", "--format-version", "1", "--no-deps"))["target_directory"])
    theirs, ours = (items_of(target / "doc" / crate) for crate in ("parquet", "parquet_rebase_drop_in"))

    placed: dict[str, str] = {}
    for line in (HERE / "items.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            place, module, names = line.split(maxsplit=2)
            placed |= {f"{module}::{name}".removeprefix("crate::"): place for name in names.split()}

    faults = [f"{item} is new in parquet; place it, and add it to items.txt" for item in theirs - placed.keys()]
    for item, place in placed.items():
        if (item in ours) != (place == "kept"):
            faults.append(f"{item} is listed as {place}, but {'is' if item in ours else 'is not'} under its old path")
    for fault in sorted(faults):
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
