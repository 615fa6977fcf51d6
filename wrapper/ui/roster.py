"""Keeps the list of sessions current while a page listens."""

import contextlib
import json
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

import anyio

from wrapper.base.errors import CcwError
from wrapper.base.threads import off_loop
from wrapper.base.wakeup import Wakeup
from wrapper.client.fleet.discovery import Fleet
from wrapper.client.local.overview import overview, work_on_disk
from wrapper.client.local.sessions import known_sessions
from wrapper.config.settings import Settings
from wrapper.store.folder import SessionDir
from wrapper.text.display import from_home

POLL_SECONDS = 0.5
REDRAW_SECONDS = 0.05  # changes elsewhere that come closer together are announced as one
HEARTBEAT_SECONDS = 15
GIT_SHARE = 0.01  # of the time, for looking at the files of a session that has ended
MAX_REST_SECONDS = 10


class Roster:
    def __init__(self, settings: Settings, fleet: Fleet | None) -> None:
        self._settings = settings
        self._fleet = fleet
        self._elsewhere: dict[str, dict[str, Any]] = {}
        self._views: dict[str, dict[str, Any]] = {}
        self._ended: dict[str, tuple[float, dict[str, Any] | None]] = {}  # when to look again, and the work
        self._asking: set[str] = set()
        self._listeners = 0
        self._changed = Wakeup()
        self._wanted = Wakeup()

    async def keep_current(self) -> None:
        """Each session is asked on its own, so one that hangs delays no other."""
        async with anyio.create_task_group() as tasks:
            if self._fleet:
                tasks.start_soon(self._follow, self._fleet)
            while True:
                await self._wanted.until(lambda: self._listeners)
                known = self._look_for_sessions()
                answers = {name: anyio.Event() for name in known.keys() - self._asking}
                self._asking.update(answers)
                for name, answered in answers.items():
                    tasks.start_soon(self._ask, known[name], answered)
                # A round is announced whole when it can be: the page opens the first session in the list.
                with anyio.move_on_after(POLL_SECONDS):
                    for answered in answers.values():
                        await answered.wait()
                self._changed.notify()
                await anyio.sleep(POLL_SECONDS)

    async def _follow(self, fleet: Fleet) -> None:
        fleet.follow()
        await self._wanted.until(lambda: self._listeners)
        await off_loop(lambda: fleet.asked(briefly=True))
        while True:
            changes, rows = fleet.changes, [member.row() for member in fleet.members() if member.was_asked]
            self._elsewhere = {row["name"]: row | {"place": row["folder"]} for row in rows}
            self._changed.notify()
            await anyio.sleep(REDRAW_SECONDS)
            await off_loop(partial(fleet.wait, changes))
            await self._wanted.until(lambda: self._listeners)

    def _look_for_sessions(self) -> dict[str, SessionDir]:
        known = {}
        with contextlib.suppress(CcwError):  # the state folder could be read when the command started
            known = {where.name: where for where in known_sessions(self._settings)}
        self._views = {name: self._views.get(name, {"name": name, "state": "connecting"}) for name in known}
        return known

    async def server_sent(self) -> AsyncIterator[bytes]:
        self._listeners += 1
        self._wanted.notify()
        sent, sent_at = "", 0.0
        try:
            while True:
                await self._changed.wait()
                known = self._elsewhere | self._views
                views = json.dumps([known[name] for name in sorted(known)])
                if views != sent or anyio.current_time() - sent_at > HEARTBEAT_SECONDS:
                    sent, sent_at = views, anyio.current_time()
                    yield f"data: {views}\n\n".encode()
        finally:
            self._listeners -= 1

    async def _ask(self, where: SessionDir, answered: anyio.Event) -> None:
        [view] = await off_loop(lambda: overview([where], is_polled=True))
        if view["state"] == "dead":
            view["work"] = await self._work_of_ended(where)
        else:
            self._ended.pop(where.name, None)
        self._views[where.name] = view | {"name": where.name, "place": from_home(view["folder"])}
        self._asking.remove(where.name)
        answered.set()

    async def _work_of_ended(self, where: SessionDir) -> dict[str, Any] | None:
        began = anyio.current_time()
        rests_until, work = self._ended.get(where.name, (began, None))
        if began >= rests_until:
            [work] = await off_loop(partial(work_on_disk, [where]))
            now = anyio.current_time()
            self._ended[where.name] = (now + min((now - began) / GIT_SHARE, MAX_REST_SECONDS), work)
        return work
