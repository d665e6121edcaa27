"""The Python and shell examples of this manual and of the last release's run, and print what it says."""

import doctest
import os
import re
import shutil
import subprocess
import sys

import pytest
from ours import ROOT, program

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("testdata/manual-*/*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


# `.ci/run` has steps of its own that install and test, and benchmarks are no tests. Catalogs have their own tests.
RUN_ELSEWHERE = ("pip ", "cargo install", "cargo test", "cargo bench", "tests/", "release/", "parquet-rebase tables")


def examples_of(page):
    """The language and the text of each block, in order."""
    return re.findall("```(pycon|console|sh)\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture(autouse=True)
def in_a_clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "testdata", tmp_path / "testdata")
    monkeypatch.chdir(tmp_path)


def shell(script):
    return subprocess.run(["bash", "-e", "-c", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def check_python(session, names, page):
    examples = doctest.DocTestParser().get_doctest(session, names, page.name, str(page), 0)
    results = doctest.DocTestRunner(optionflags=FLAGS).run(examples, clear_globs=False)
    assert results.attempted > 0
    assert results.failed == 0
    names.update(examples.globs)


def check_console(session):
    for example in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        line, expected = example.split("\n", maxsplit=1)
        printed = shell(line).stdout
        assert doctest.OutputChecker().check_output(expected, printed, FLAGS), f"{line}\n{printed}"


def check_script(script):
    lines = [line for line in script.splitlines() if not line.startswith(RUN_ELSEWHERE)]
    built_examples = os.path.dirname(program("print_days")) + os.sep
    done = shell("\n".join(lines).replace("cargo run --example ", built_examples))
    assert done.returncode == 0, f"{script}\n{done.stdout}"


def test_the_readme_and_the_page_on_python_have_examples():
    assert {language for language, _ in examples_of(ROOT / "README.md")} == {"pycon", "console", "sh"}
    assert "pycon" in dict(examples_of(ROOT / "docs" / "python.md"))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples_of(page)], ids=lambda page: str(page.relative_to(ROOT))
)
def test_the_examples_run_and_print_what_the_page_says(page, s3, use):
    # Unlike the wheel's command, this one has `sql`.
    folders = [os.path.dirname(program()), os.path.dirname(sys.executable), os.environ["PATH"]]
    use({**s3.environment, "PATH": os.pathsep.join(folders)})
    names = {}
    for language, text in examples_of(page):
        if language == "pycon":
            check_python(text, names, page)
        elif language == "console":
            check_console(text)
        else:
            check_script(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_page_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / target if target else page).read_text(), re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        assert not anchor or anchor in anchors, f"{target}#{anchor}"


def test_the_published_pages_get_links_that_work_elsewhere(tmp_path):
    for name in ["README.md", "core/README.md", "docs/python.md"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    subprocess.run([ROOT / "release" / "link_pages.py", "https://example.org/blob/v1"], check=True)
    for name, link in [("README.md", "docs/rust.md"), ("docs/python.md", "docs/calendars.md#wall-clocks")]:
        links = re.findall(r"\]\(([^)]*)\)", (tmp_path / name).read_text())
        assert f"https://example.org/blob/v1/{link}" in links
        assert all(link.startswith("https://") for link in links)
