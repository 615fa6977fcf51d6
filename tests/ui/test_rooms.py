"""The direction of imports among the page's scripts, as import-linter holds it for Python."""

import re

import pytest

from wrapper.ui.server import STATIC

MAY_IMPORT = {
    "model": {"model"},
    "widgets": {"model", "widgets"},
    "views": {"model", "widgets", "views"},
}


def test_every_script_but_the_entry_point_is_in_a_room():
    scripts = [script.relative_to(STATIC) for script in STATIC.rglob("*.js")]
    assert {script.parts[0] for script in scripts} == {*MAY_IMPORT, "main.js"}


@pytest.mark.parametrize("room", MAY_IMPORT)
def test_a_room_imports_only_those_below_it(room):
    imported = set()
    for script in (STATIC / room).glob("*.js"):
        for path in re.findall(r'from "(.*)";', script.read_text()):
            imported.add((script.parent / path).resolve().parent.name)
    assert imported == MAY_IMPORT[room]


def test_the_model_draws_nothing():
    scripts = (STATIC / "model").glob("*.js")
    assert [script.name for script in scripts if re.search(r"\bdocument\.\w", script.read_text())] == []
