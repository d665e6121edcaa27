"""The Python and shell examples of the manual run, and print what it says."""

import doctest
import os
import re
import shutil
import subprocess

import pytest
from ours import ROOT, program

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def each_page_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def in_a_clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "testdata", tmp_path / "testdata")
    monkeypatch.chdir(tmp_path)


def test_the_readme_and_the_page_on_python_have_examples():
    assert blocks(ROOT / "README.md", "pycon") and blocks(ROOT / "docs" / "python.md", "pycon")


@each_page_with("pycon")
def test_python_prints_what_the_page_says(page):
    session = "\n".join(blocks(page, "pycon"))
    examples = doctest.DocTestParser().get_doctest(session, {}, page.name, str(page), 0)
    results = doctest.DocTestRunner(optionflags=FLAGS).run(examples)
    assert results.attempted > 0
    assert results.failed == 0


@each_page_with("console")
def test_the_command_prints_what_the_page_says(page, s3, use):
    # Unlike the wheel's command, this one has `sql`.
    use({**s3.environment, "PATH": os.path.dirname(program()) + os.pathsep + os.environ["PATH"]})
    for example in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        line, expected = example.split("\n", maxsplit=1)
        printed = subprocess.run(line, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
        assert doctest.OutputChecker().check_output(expected, printed, FLAGS), f"{line}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_page_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / target if target else page).read_text(), re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        assert not anchor or anchor in anchors, f"{target}#{anchor}"
