import shutil
import threading

import anyio
import psutil
import pytest

from wrapper.base import portable_notices
from wrapper.base.watch import Watcher

pytestmark = pytest.mark.anyio


@pytest.fixture
async def watcher(wake_up, monkeypatch):
    monkeypatch.setattr(portable_notices, "POLL_SECONDS", 1000)
    with Watcher() as watcher:
        yield watcher


async def settle(watcher, wake_up):
    """Takes what is left of the earlier changes, so that the next wake-up is for the next one."""
    watcher.wake()
    await watcher.changed()
    if wake_up == "watchfiles":
        with anyio.move_on_after(0.1):
            while True:
                await watcher.changed()


async def test_reports_a_folder_that_comes_goes_and_comes_back(tmp_path, watcher, wake_up):
    folder = tmp_path / "a" / "b"
    steps = [
        (lambda: folder.mkdir(parents=True), {folder}),
        (lambda: (folder / "file").write_text("x"), {folder / "file"}),
        (lambda: shutil.rmtree(tmp_path / "a"), {folder, folder / "file"}),
    ]
    watcher.watch(folder)
    for change, paths in 2 * steps:
        await settle(watcher, wake_up)
        change()
        with anyio.fail_after(20):
            assert await watcher.changed() == (paths if wake_up == "inotify" else None)


async def test_a_folder_that_is_no_longer_watched_is_not_reported(tmp_path, watcher):
    watcher.watch(tmp_path)
    await watcher.changed()
    watcher.unwatch(tmp_path)
    (tmp_path / "file").write_text("x")
    assert not watcher.take()


async def test_a_new_watch_ends_the_next_wait(tmp_path, watcher):
    watcher.watch(tmp_path / "missing")
    with anyio.fail_after(20):
        assert not await watcher.changed()


async def test_no_thread_or_descriptor_is_left(tmp_path, wake_up):
    before = threading.active_count(), psutil.Process().num_fds()
    with Watcher() as watcher:
        watcher.watch(tmp_path)
        await watcher.changed()
    with anyio.fail_after(20):
        # watchfiles closes its own descriptors a moment later.
        while threading.active_count() > before[0] or psutil.Process().num_fds() > before[1]:
            await anyio.sleep(0.01)
