"""When snapshots are taken, with git and without claude."""

import contextlib
import types

import anyio
import pytest

from tests.support.commands import make_repository
from wrapper.config.settings import Settings
from wrapper.feed.renderer import Renderer
from wrapper.session import turn_changes
from wrapper.session.turn_changes import TurnChanges
from wrapper.store.folder import SessionDir
from wrapper.transcript.forking import Bookmark

pytestmark = pytest.mark.anyio


@pytest.fixture
def work(tmp_path):
    return make_repository(tmp_path / "work")


@contextlib.asynccontextmanager
async def session_in(folder, *, resumed=False):
    where = SessionDir(folder.parent / "state", "a")
    where.path.mkdir(parents=True, exist_ok=True)
    workplace = types.SimpleNamespace(
        where=where, folder=folder, launch_folder=folder, resumed=resumed, permission_mode=""
    )
    async with anyio.create_task_group() as tasks:
        changes = TurnChanges(workplace, Renderer(Settings(), folder), tasks, 1)
        yield changes
        await changes.flush()
        tasks.cancel_scope.cancel()


async def writes(changes, file):
    await changes.before_tool()
    file.write_text("text\n")


async def ends(changes, turn_id="one", *, leaves_tasks=False):
    await changes.look()
    files = changes.end(turn_id, Bookmark("", "", ""), leaves_tasks=leaves_tasks)
    return files and [file.path for file in files]


async def test_a_turn_with_no_tool_call_waits_for_no_snapshot(work):
    async with session_in(work) as changes:
        changes.begin(1, "one", by_agent=False)
        with anyio.CancelScope() as scope:
            scope.cancel()  # Any wait would end here.
            assert await ends(changes) == []
        assert not scope.cancelled_caught


async def test_outside_a_repository_the_change_is_null(tmp_path):
    (tmp_path / "plain").mkdir()
    async with session_in(tmp_path / "plain") as changes:
        changes.begin(1, "one", by_agent=False)
        assert await ends(changes) is None
        changes.begin(2, "two", by_agent=False)
        await writes(changes, tmp_path / "plain/a")
        assert await ends(changes, "two") is None


async def test_a_snapshot_that_fails_gives_null_for_that_turn_only(work):
    async with session_in(work) as changes:
        changes.begin(1, "one", by_agent=False)
        await writes(changes, work / "a")
        index = (work / ".git/index").read_bytes()
        (work / ".git/index").write_text("damaged")
        assert await ends(changes) is None
        (work / ".git/index").write_bytes(index)
        changes.begin(2, "two", by_agent=False)
        await writes(changes, work / "b")
        assert await ends(changes, "two") == ["b"]


async def test_a_tool_is_let_go_when_the_snapshot_is_late(work, monkeypatch):
    monkeypatch.setattr(turn_changes, "HOLD_TOOL_SECONDS", 0)
    async with session_in(work) as changes:
        changes.begin(1, "one", by_agent=False)
        await writes(changes, work / "a")
        assert await ends(changes) is None


async def test_what_is_written_in_a_pause_is_left_out(work):
    async with session_in(work) as changes:
        changes.begin(1, "one", by_agent=False)
        await writes(changes, work / "a")
        assert [file.path for file in await changes.pause()] == ["a"]
        (work / "coverage").touch()
        await writes(changes, work / "b")
        await changes.pause()
        (work / "report").touch()
        assert await ends(changes) == ["a", "b"]


async def test_a_background_commands_files_go_to_the_turn_that_reports_it(work):
    async with session_in(work) as changes:
        changes.begin(1, "one", by_agent=False)
        await changes.before_tool()
        assert await ends(changes, leaves_tasks=True) == []
        (work / "generated").touch()
        changes.begin(2, "two", by_agent=True)
        assert await ends(changes, "two") == ["generated"]


async def test_a_turn_that_a_kill_cut_keeps_its_change(work):
    async with session_in(work) as changes:
        changes.begin(1, "one", by_agent=False)
        await writes(changes, work / "a")
    async with session_in(work, resumed=True) as changes:
        changes.inherit("one")
        assert await ends(changes) == ["a"]
