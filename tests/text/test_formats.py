"""The terminal's numbers. tests/ui/test_formats.py holds the page to the same examples."""

import json
from pathlib import Path

import pytest

from wrapper.text import display

EXAMPLES = json.loads(Path(__file__).with_name("formats.json").read_text())


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_terminal_writes_the_shared_examples(name):
    write = getattr(display, name)
    assert [[number, write(number)] for number, _ in EXAMPLES[name]] == EXAMPLES[name]
