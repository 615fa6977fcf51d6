"""What one run of a name hands to the next."""

import pytest

from wrapper.session.workplace import Workplace, plan_next_run
from wrapper.store.folder import SessionDir


@pytest.fixture
def where(tmp_path):
    where = SessionDir(tmp_path / "state", "box")
    where.path.mkdir(parents=True)
    return where


@pytest.fixture
def run(where, tmp_path):
    def run(folder=tmp_path, resumes=True, fresh=False):
        return Workplace(where, folder, tmp_path / "scratch", resumes=resumes, fresh=fresh)

    return run


@pytest.fixture
def transcript(run, tmp_path):
    """Of a run that has ended in a worktree, in plan mode, with all of it read."""
    transcript = tmp_path / "abc.jsonl"
    transcript.write_text("{}\n")
    first = run()
    first.move("abc", transcript, tmp_path / "worktree")
    first.set_mode("plan")
    first.is_read = True
    first.close()
    return transcript


def test_the_next_run_goes_on_where_the_last_was(run, transcript, tmp_path):
    place = run()
    assert (place.resumable(), place.permission_mode, place.folder) == ("abc", "plan", tmp_path / "worktree")
    assert place.unread == [transcript]


@pytest.mark.parametrize(("options", "mode"), [({"resumes": False}, "plan"), ({"fresh": True}, "")])
def test_only_a_fresh_start_drops_the_mode_with_the_conversation(run, transcript, tmp_path, options, mode):
    place = run(**options)
    assert (place.resumed, place.permission_mode, place.unread, place.folder) == (False, mode, [], tmp_path)


def test_another_folder_inherits_nothing(run, transcript, tmp_path):
    place = run(folder=tmp_path / "other")
    assert (place.session_id, place.permission_mode, place.transcript) == ("", "", None)


def test_a_conversation_without_a_file_is_not_resumed(run, transcript):
    transcript.unlink()
    assert (run().resumed, run().session_id) == (False, "")


def test_the_last_four_unread_transcripts_are_handed_on_even_to_a_fresh_start(run, tmp_path):
    first = run()
    for name in "abcdeb":
        first.move(name, tmp_path / name, tmp_path)
    first.close()
    assert [path.name for path in run(fresh=True).unread] == ["c", "d", "e", "b"]


@pytest.mark.parametrize(
    ("shown", "kept", "seen"),
    [
        ("plan", "plan", "plan"),
        ("bypassPermissions", "default", "bypassPermissions"),
        ("", "default", "default"),
    ],
)
def test_the_screen_can_only_tighten_the_mode(run, where, shown, kept, seen):
    place = run()
    place.set_mode("default")
    place.note_mode_on_screen(shown)
    assert (where.read_card()["permission_mode"], place.seen_mode) == (kept, seen)


@pytest.mark.parametrize(
    ("fresh", "keeps_mode", "planned"), [(False, True, ("abc", "plan")), (True, False, ("", ""))]
)
def test_start_goes_on_with_a_conversation_that_was_ended(run, where, transcript, fresh, keeps_mode, planned):
    ended = run()
    ended.forget_conversation()
    ended.close()
    plan_next_run(where, fresh=fresh, keeps_mode=keeps_mode)
    place = run()
    assert (place.session_id, place.permission_mode) == planned
