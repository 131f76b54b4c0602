"""Relative links lead somewhere, and the README leads to every page."""

import re

import pytest

from support.calls import ROOT

PATTERNS = ("*.md", "docs/**/*.md", "examples/**/*.md", "roles/*/*.md")
PAGES = sorted(str(path.relative_to(ROOT)) for pattern in PATTERNS for path in ROOT.glob(pattern))


def prose(path):
    return re.sub(r"^ *```.*?^ *```", "", path.read_text(), flags=re.MULTILINE | re.DOTALL)


def links(text):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", text))
    return [target for target in targets if not re.match(r"[a-z]+:", target)]


def anchors(path):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    name, _hash, anchor = link.partition("#")
    target = (page.parent / name).resolve() if name else page
    return target.is_relative_to(ROOT) and target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES)
def test_every_relative_link_resolves(page):
    assert [link for link in links(prose(ROOT / page)) if not resolves(ROOT / page, link)] == []


def test_the_readme_has_every_page_in_its_table():
    rows = [line for line in prose(ROOT / "README.md").splitlines() if line.startswith("|")]
    listed = {link.partition("#")[0] for link in links("\n".join(rows))}
    assert {page for page in PAGES if page.startswith("docs/")} - listed == set()


def test_code_and_messages_name_pages_that_exist():
    patterns = ("plugins/**/*.py", "tools/*.py", "roles/**/*.yml", "playbooks/*.yml", "examples/**/*.yml")
    texts = [path.read_text() for pattern in patterns for path in ROOT.glob(pattern)]
    named = {page for text in texts for page in re.findall(r"\bdocs/[\w/-]+\.md", text)}
    assert named
    assert named - set(PAGES) == set()
