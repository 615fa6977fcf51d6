"""Tells which process is at the other end of a local connection.

That stops an accident, not an attack: an agent runs as ccw's own user, and can have another process call.
"""

import contextlib
import os
import socket
import struct
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psutil

from wrapper.base.users import user
from wrapper.store.folder import SessionDir
from wrapper.terminal import tree
from wrapper.terminal.cleanup_guard import MARKER_PREFIX, Keeper, marker

SOL_LOCAL, LOCAL_PEERPID = 0, 2  # macOS


class Callers:
    def __init__(self, where: SessionDir, keeper: Keeper) -> None:
        self._where = where
        self._keeper = keeper

    def name(self, connection: socket.socket) -> str:
        """`agent:<session>` or `user:<login>`, for a connection to the Unix socket."""
        pid, uid = _peer(connection)
        if session := self._session_of(pid):
            return f"agent:{session}"
        return user(uid)

    def is_own_agent(self, connection: socket.socket) -> bool:
        """Over TCP this looks through the agent's open sockets, which takes some milliseconds."""
        if connection.family == socket.AF_UNIX:
            return self._session_of(_peer(connection)[0]) == self._where.name
        try:
            # The listener's own `getpeername` gives the connection's number, and not its address.
            ends = _plain(socket.socket.getpeername(connection), connection.getsockname())
        except OSError:
            return False
        for process in tree.descendants(self._keeper.pid, spare_own=True):
            with contextlib.suppress(psutil.Error):
                if any(c.raddr and _plain(c.laddr, c.raddr) == ends for c in process.net_connections("tcp")):
                    return True
        return False

    def _session_of(self, pid: int) -> str:
        if pid in (0, os.getpid()):  # 0 is a process outside our PID namespace
            return ""
        lineage = tree.lineage(pid)
        if any(tree.is_started_since(process, self._keeper.pid, spare_own=True) for process in lineage):
            return self._where.name
        # Any other agent's processes, and on macOS our own orphans, are known by an inherited variable.
        markers = {name for name in _variables(lineage) if name.startswith(MARKER_PREFIX)}
        cards = self._where.path.parent.glob("*/lock") if markers else ()
        found: dict[int, str] = {}
        for name in (lock.parent.name for lock in cards):
            card = SessionDir(self._where.path.parent, name).read_card()
            if card.get("scratch") and marker(Path(card["scratch"])) in markers:
                found[card.get("pid", 0)] = name
        # One agent may have started another, whose processes then have both variables.
        nearest = [found[process.pid] for process in lineage if process.pid in found]
        return next(iter([*nearest, *found.values()]), "")


def _plain(*addresses: Sequence[Any]) -> list[tuple[str, int]]:
    """A listener for both families sees an IPv4 address in its IPv6 form."""
    return [(address[0].removeprefix("::ffff:"), address[1]) for address in addresses]


def _variables(lineage: list[psutil.Process]) -> dict[str, str]:
    """The first that can be read: a `ccw` that holds a secret closes its own to others."""
    for process in lineage:
        with contextlib.suppress(psutil.Error, OSError):
            if variables := process.environ():
                return variables
    return {}


def _peer(connection: socket.socket) -> tuple[int, int]:
    """Its pid and uid, or 0 and our own uid when it has gone."""
    with contextlib.suppress(OSError, psutil.Error):
        if sys.platform == "linux":
            pid, uid, _ = struct.unpack(
                "iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            )
        else:
            pid = connection.getsockopt(SOL_LOCAL, LOCAL_PEERPID)
            uid = psutil.Process(pid).uids().effective
        return pid, uid
    return 0, os.getuid()
