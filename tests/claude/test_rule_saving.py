import anyio
import pytest

from wrapper.claude import rule_saving
from wrapper.claude.rule_saving import turn_to_save

pytestmark = pytest.mark.anyio


async def test_rules_that_are_saved_at_once_are_all_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(rule_saving, "LOCK_SECONDS", 60)
    monkeypatch.setattr(rule_saving, "WRITE_SECONDS", 60)
    settings = tmp_path / ".claude/settings.local.json"
    settings.parent.mkdir()
    settings.touch()

    async def write_as_claude_does(rule):
        rules = settings.read_text()
        await anyio.lowlevel.checkpoint()
        settings.write_text(rules + rule)

    async def save(rule):
        async with turn_to_save(tmp_path):
            group.start_soon(write_as_claude_does, rule)

    async with anyio.create_task_group() as group:
        for rule in "abc":
            group.start_soon(save, rule)
    assert sorted(settings.read_text()) == ["a", "b", "c"]


async def test_a_folder_that_is_gone_does_not_hold_up_the_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(rule_saving, "WRITE_SECONDS", 0)
    answers = []
    async with turn_to_save(tmp_path / "gone"):
        answers.append("allow")
    assert answers == ["allow"]
