import json

import pytest

from wrapper.claude.home import Home
from wrapper.claude.hooks.payloads import Payload
from wrapper.session.source_checkouts import SourceCheckouts
from wrapper.store.folder import SessionDir


@pytest.fixture
def where(tmp_path):
    """Its state and claude's lie inside the source, as they do when the home folder is a repository."""
    where = SessionDir(tmp_path / "source/state", "b")
    where.path.mkdir(parents=True)
    where.worktree.mkdir(parents=True)
    where.write_recipe({"source_checkouts": [str(tmp_path / "source")]})
    return where


def answer(where, hook, **fields):
    sources = SourceCheckouts(where, Home({"HOME": str(where.path.parents[1])}))
    said = sources.answer(Payload(hook, folder=str(where.worktree), **fields))
    return json.loads(said)["hookSpecificOutput"] if said else {}


@pytest.mark.parametrize(
    ("source", "is_told"), [("resume", True), ("compact", True), ("clear", False), ("startup", False)]
)
def test_the_model_is_told_with_each_old_conversation(where, source, is_told):
    note = answer(where, "SessionStart", source=source).get("additionalContext", "")
    assert (f"You work in {where.worktree}," in note) == is_told


def test_any_other_session_is_told_nothing(where):
    where.write_recipe({})
    assert answer(where, "SessionStart", source="resume") == {}


@pytest.mark.parametrize(
    ("tool", "path", "decision"),
    [
        ("Edit", "{}/source/app.py", "deny"),
        ("Write", "../../../app.py", "deny"),
        ("Read", "{}/source/app.py", None),
        ("Write", "app.py", None),
        ("Write", "{}/source-2/app.py", None),
        ("Write", "{}/source/.claude/plans/plan.md", None),
    ],
)
def test_only_an_edit_in_the_source_is_denied(where, tmp_path, tool, path, decision):
    said = answer(where, "PreToolUse", tool_name=tool, tool_input={"file_path": path.format(tmp_path)})
    assert said.get("permissionDecision") == decision
