import re
from pathlib import Path

import pytest

from tests.manual.pages import FENCED, PAGES, README, ROOT, name_of


def prose(page: Path) -> str:
    return FENCED.sub("", page.read_text())


def links(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each relative link."""
    targets = (one.partition("#") for one in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in one)
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in targets]


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_somewhere(page):
    broken = [(path, at) for path, at in links(page) if not path.exists() or (at and at not in anchors(path))]
    assert not broken


def test_the_readme_lists_every_page():
    assert not set(PAGES) - {README} - {path for path, _ in links(README)}


def test_the_pages_that_the_code_names_exist():
    folders = "ddmafs_spark", "benchmarks", "conf", "deploy", "docker"
    files = [one for name in folders for one in (ROOT / name).rglob("*.*") if one.suffix in (".py", ".yml", ".yaml")]
    named = {page for file in files for page in re.findall(r"\bdocs/[\w/]+\.md", file.read_text())}
    assert not [page for page in named if not (ROOT / page).is_file()]
