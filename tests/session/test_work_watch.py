import sys
import threading
from types import SimpleNamespace

import anyio
import pytest

from tests.support.commands import make_repository
from tests.support.turns_in_git import Played
from wrapper.session.work_watch import WorkWatch
from wrapper.workspace.lookout import Lookout

pytestmark = [pytest.mark.anyio, pytest.mark.skipif(sys.platform != "linux", reason="it needs notices")]


@pytest.fixture
async def watch(tmp_path):
    make_repository(tmp_path)
    album = Played(tmp_path, tmp_path / "state").album
    place = SimpleNamespace(folder=tmp_path)
    async with anyio.create_task_group() as tasks:
        made = WorkWatch(album, place, SimpleNamespace(ended_count=0), lambda: True, tasks)
        assert (await made.current(30)).uncommitted == 0
        yield made
        tasks.cancel_scope.cancel()


async def test_an_edit_shows_in_the_very_next_answer(watch, tmp_path):
    (tmp_path / "new").touch()
    assert (await watch.current(30)).uncommitted == 1


async def test_without_a_change_nothing_is_looked_at(watch, monkeypatch):
    monkeypatch.delattr(Lookout, "look")
    assert (await watch.current(30)).stale is False


async def test_a_slow_look_gives_the_last_answer_marked_as_stale(watch, tmp_path, monkeypatch):
    over = threading.Event()
    monkeypatch.setattr(Lookout, "look", lambda *_, **__: over.wait())
    (tmp_path / "new").touch()
    work = await watch.current(0.01)
    over.set()
    assert (work.uncommitted, work.stale) == (0, True)
