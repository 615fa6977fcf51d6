"""Takes examples out of the manual, so that tests run them as they are written."""

import re
from typing import NamedTuple

from tests.support.paths import PROJECT

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in PROJECT.glob("docs/*.md"))]
BLOCK_OR_HEADING = re.compile(r"(?ms)^ *```(?P<language>\w*)\n(?P<text>.*?)^ *```|^#+ (?P<heading>[^\n]*)")


class Block(NamedTuple):
    page: str
    heading: str
    language: str
    text: str


def blocks_of(page):
    heading = ""
    for found in BLOCK_OR_HEADING.finditer((PROJECT / page).read_text()):
        if found["heading"]:
            heading = found["heading"]
        else:
            yield Block(page, heading, found["language"], found["text"])


def example(page, heading, language, number=0):
    """A code block in that language, right below that heading."""
    return [block.text for block in blocks_of(page) if block[1:3] == (heading, language)][number]
