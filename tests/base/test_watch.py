import shutil

import anyio
import pytest

from wrapper.base.watch import Watcher

pytestmark = pytest.mark.anyio


async def test_reports_a_folder_that_comes_goes_and_comes_back(tmp_path, wake_up):
    folder = tmp_path / "a" / "b"
    with Watcher() as watcher, anyio.fail_after(20):
        watcher.watch(folder)
        await watcher.changed()
        for _ in range(2):
            folder.mkdir(parents=True)
            assert await watcher.changed() in (None, {folder})
            (folder / "file").write_text("x")
            assert await watcher.changed() in (None, {folder / "file"})
            shutil.rmtree(tmp_path / "a")
            assert await watcher.changed() in (None, {folder, folder / "file"})
        folder.mkdir(parents=True)
        await watcher.changed()
        watcher.unwatch(folder)
        (folder / "file").write_text("x")
        assert not watcher.take()
