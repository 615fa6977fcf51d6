"""What can be shown of macOS on any system."""

import os
import select
import shutil
import signal
import sys
from types import SimpleNamespace

import anyio
import psutil

from tests.support.agent import running, until
from wrapper.base import kqueue, watch
from wrapper.scripted.script import call, script


def test_an_orphan_whose_variables_cannot_be_read_is_found_without_adoption(agent):
    """macOS adopts no orphans and hides its own programs' variables. So do a kill and `env -i`."""
    own = agent.root / "own.sh"
    own.write_text("export OWN=kept\n")
    agent.start(env={"CLAUDE_ENV_FILE": str(own)})
    agent.ask(script(call("Bash", command="echo $OWN; (env -i sleep 600 &> /dev/null & echo $! > pid)")))
    assert agent.event(stream_type="tool_result")["content"] == "kept"
    assert own.read_text() == "export OWN=kept\n"
    orphan = psutil.Process(int((agent.work / "pid").read_text()))
    try:
        agent.stop(signal.SIGKILL)
        until(lambda: not running(orphan.pid), "the orphan's end")
    finally:
        if running(orphan.pid):
            orphan.kill()


class ImitatedQueue:
    """kqueue's vnode filter as its manual describes it, made of inotify."""

    def __init__(self):
        self._inotify, self._descriptors = watch.Inotify(sync_timeout=0), {}
        self.close = self._inotify.close

    def fileno(self):
        return self._inotify.fd

    def control(self, changes, most, timeout=None):
        for fd in changes or ():
            path, mask = os.readlink(f"/proc/self/fd/{fd}"), watch.Mask
            notes = mask.CREATE | mask.DELETE | mask.MOVE if os.path.isdir(path) else mask.MODIFY
            self._descriptors[self._inotify.add_watch(path, notes | mask.DELETE_SELF)] = fd
        events = self._inotify if most else ()
        return [SimpleNamespace(ident=self._descriptors.get(event.watch)) for event in events]


def test_kqueue_wakes_the_watcher_with_no_poll(tmp_path, monkeypatch):
    if sys.platform == "linux":
        names = "NOTE_WRITE NOTE_EXTEND NOTE_DELETE NOTE_RENAME FILTER_VNODE EV_ADD EV_CLEAR"
        imitation = {"kqueue": ImitatedQueue, "kevent": lambda fd, *_: fd}
        for name, value in (imitation | {f"KQ_{name}": 0 for name in names.split()}).items():
            monkeypatch.setattr(select, name, value, raising=False)
    for name in ("POLL_SECONDS", "KQUEUE_POLL_SECONDS"):
        monkeypatch.setattr(watch, name, 1000)
    folder, me = tmp_path / "a/b", psutil.Process()

    def fill():
        for number in range(3 * kqueue.MAX_WATCHED):
            (folder / str(number)).touch()
            os.utime(folder / str(number), (0, 0))
        (folder / "newest").touch()

    async def scenario():
        before = me.num_fds()
        with watch.Watcher() as watcher, anyio.fail_after(20):
            watcher.watch(folder)
            await watcher.changed()
            for change in 2 * [
                lambda: folder.mkdir(parents=True),
                fill,
                lambda: (folder / "newest").write_text("x"),
                lambda: shutil.rmtree(tmp_path / "a"),
            ]:
                with anyio.move_on_after(0.02):  # takes what is left of the last change
                    while True:
                        await watcher.changed()
                change()
                assert await watcher.changed() is None
                assert me.num_fds() <= before + kqueue.MAX_WATCHED + 2  # the queue's own
        assert me.num_fds() <= before

    anyio.run(scenario)
