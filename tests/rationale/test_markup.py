"""Exactly where an element begins and ends, and which tags are only words."""

import pytest

from wrapper.rationale import CODE_REDACTION as GONE
from wrapper.rationale.markup import remove_elements


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <invoke/> b", f"a {GONE} b"),
        ('a <invoke name="x" /> b', f"a {GONE} b"),
        ("a <invoke>x<invoke/>x</invoke> b", f"a {GONE} b"),
        ("a <invoke>x<invoke>x</invoke>x</invoke> b", f"a {GONE} b"),
        ("a <invoke>x<invoke>x</invoke> x", f"a {GONE}"),
        ("a <invoke>x<tool_call>x</invoke> b", f"a {GONE} b"),
        ("a <invoke>x</tool_call>x</invoke> b", f"a {GONE} b"),
        ("a <invoke>x</invoke> b <invoke>x</invoke> c", f"a {GONE} b {GONE} c"),
        ("a <invoke>x</invoke> x <tool_call>x</tool_call> x</invoke> b", f"a {GONE} b"),
        ("a <invoke>x</invoke> ends at `</invoke>` b", f"a {GONE} ends at `</invoke>` b"),
        ("a </invoke> b", "a </invoke> b"),
        ("a <system-reminder>x</system-reminder> b", "a  b"),
        ("a <invoke>\n```\nx</invoke> x\n```\nx", f"a {GONE}"),
        ("a\n<style>x</style> b", f"a\n{GONE} b"),
        ("a <style>b</style> c", "a <style>b</style> c"),
    ],
)
@pytest.mark.parametrize("from_user", [True, False])
def test_what_is_kept(text, kept, from_user):
    assert remove_elements(text, from_user=from_user) == kept


@pytest.mark.parametrize(("name", "goes"), [("new-tag", True), ("new_tag", True), ("name", False)])
def test_an_unknown_tag_goes_only_from_the_start_of_a_users_line(name, goes):
    element = f"<{name}>x</{name}>"
    assert remove_elements(f"a\n{element}", from_user=True) == f"a\n{GONE if goes else element}"
    assert remove_elements(f"a {element}", from_user=True) == f"a {element}"
    assert remove_elements(f"a\n{element}", from_user=False) == f"a\n{element}"
