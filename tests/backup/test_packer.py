"""What goes into an archive, and what the next machine makes of it."""

import pytest

from tests.backup.machines import CONVERSATION
from wrapper.backup.archive import MOVING_FILES, read_manifest
from wrapper.backup.packer import Packer
from wrapper.backup.work_packer import WorkPacker
from wrapper.base.errors import CcwError
from wrapper.workspace.git import GitError


@pytest.fixture
def bare(world):
    return world.empty_machine("bare").start()


@pytest.mark.parametrize("session_id", [CONVERSATION, ""])
def test_only_a_conversation_that_was_not_ended_is_resumed(world, bare, session_id):
    bare.say({"said": 1})
    bare.where.write_card(bare.where.read_card() | {"session_id": session_id, "permission_mode": "plan"})
    bare.save()
    second = world.empty_machine("second").start()
    card = second.where.read_card()
    assert (card["session_id"], card["permission_mode"]) == (session_id, "plan")
    assert (card["transcript"], card["unread"]) == (str(second.transcript), [str(second.transcript)])


def test_a_transcript_that_has_gone_is_no_conversation(bare):
    bare.say({"said": 1})
    bare.transcript.unlink()
    assert read_manifest(Packer(bare.where).pack().content).conversation is None


def test_what_claude_writes_after_the_journal_was_copied_stays_out(world, bare, monkeypatch):
    saved_start = Packer._saved_start

    def claude_writes_meanwhile(packer):
        bare.say({"said": 2})
        return saved_start(packer)

    bare.say({"said": 1})
    monkeypatch.setattr(Packer, "_saved_start", claude_writes_meanwhile)
    bare.save()
    assert world.empty_machine("second").start().transcript.read_text() == '{"said": 1}\n'


def test_the_small_files_move_and_stay_private(world, bare):
    for name in MOVING_FILES:
        (bare.where.path / name).write_text(f'"{name}"')
    bare.save()
    second = world.empty_machine("second").start()
    for name in MOVING_FILES:
        file = second.where.path / name
        assert (file.read_text(), file.stat().st_mode & 0o777) == (f'"{name}"', 0o600)


def fail(*_):
    raise GitError("git broke")


def test_a_failure_of_git_never_takes_work_out_of_the_backup(first, monkeypatch):
    first.write("new.txt", "work\n")
    first.backup.look_at_work()
    with monkeypatch.context() as patch:
        patch.setattr(WorkPacker, "pack", fail)
        assert (first.backup.look_at_work(), first.backup.work_problem) == (False, "git broke")
    assert (first.backup.look_at_work(), first.backup.work_problem) == (False, "")


def test_a_failure_of_git_at_the_first_look_stops_the_write(bare, monkeypatch):
    monkeypatch.setattr(WorkPacker, "pack", fail)
    with pytest.raises(CcwError, match="git broke"):
        Packer(bare.where).look_at_work(bare.folder, 0)
