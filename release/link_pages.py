#!/usr/bin/env python3
"""Makes the links of the pages that crates.io and PyPI show absolute, since those sites lack the other pages.

Usage: link_pages.py URL, in a checkout that is about to be packed. URL is where its files can be read.
"""

import posixpath
import re
import sys
from pathlib import Path

PUBLISHED_PAGES = ["README.md", "core/README.md", "docs/python.md"]
RELATIVE_LINK = re.compile(r"\]\((?!https://|#)([^)]+)\)")


def with_absolute_links(page: str, base_url: str) -> str:
    def absolute(link: re.Match[str]) -> str:
        return f"]({base_url}/{posixpath.normpath(posixpath.join(posixpath.dirname(page), link[1]))})"

    return RELATIVE_LINK.sub(absolute, Path(page).read_text(encoding="utf-8"))


if __name__ == "__main__":
    for page in PUBLISHED_PAGES:
        Path(page).write_text(with_absolute_links(page, sys.argv[1].rstrip("/")), encoding="utf-8")
