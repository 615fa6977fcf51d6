"""Every link in the manual leads to a file, and to a heading in it."""

import re

import pytest

from tests.support.paths import PROJECT

PAGES = [*PROJECT.glob("*.md"), *PROJECT.glob("docs/**/*.md")]


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```|`[^`\n]*\]\([^`\n]*`", "", page.read_text())


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_link_is_broken(page):
    links = re.findall(r"\]\((?!https:)([^)\s]+)\)", prose_of(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []
