"""Runs the Python in the manual, and follows its links. The blocks of a page share their variables."""

import doctest
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```(python|py|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
MANUAL = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = [page for page in MANUAL if BLOCK.search(page.read_text("utf-8"))]


def test_the_pages_are_found():
    expected = {"README.md", "python.md", "aiyagari.md", "gymnasium.md", "stock.md"}
    assert expected <= {page.name for page in PAGES}


def test_cargo_runs_every_page_with_rust():
    listed = (ROOT / "crates/certmdp-cli/src/lib.rs").read_text("utf-8")
    pages = [page for page in MANUAL if "```rust" in page.read_text("utf-8")]
    assert pages
    assert [page for page in pages if f'../{page.relative_to(ROOT).as_posix()}")]' not in listed] == []


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def test_links_lead_somewhere_and_to_every_page():
    linked = {ROOT / "README.md"}
    for page in MANUAL:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = (page.parent / name).resolve() if name else page
            assert target.exists(), f"{page.name} links to {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
                assert anchor in anchors, f"{page.name} links to {name}#{anchor}"
            linked.add(target)
    assert set(MANUAL) <= linked


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets(page):
    shutil.copytree(ROOT / "examples", "examples")
    text, variables = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, source = block.groups()
        line = text.count("\n", 0, block.start(2))
        if language == "pycon":
            session = doctest.DocTestParser().get_doctest(source, variables, page.name, str(page), line)
            assert doctest.DocTestRunner().run(session, clear_globs=False).failed == 0
            variables = session.globs
        else:
            exec(compile("\n" * line + source, page, "exec"), variables)
