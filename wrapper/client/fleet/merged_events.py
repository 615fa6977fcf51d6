"""The events of several sessions as one stream, which new and restarted sessions join."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

import msgspec

from wrapper.base.clock import timestamp
from wrapper.base.errors import CcwError
from wrapper.client.api import Client
from wrapper.client.errors import Gone
from wrapper.client.local.sessions import is_running
from wrapper.client.transport.interface import Transport
from wrapper.client.transport.unix import UnixSocket
from wrapper.protocol.decoding import decode
from wrapper.protocol.events import AnyEvent, Gap, Live
from wrapper.store.folder import SessionDir

if TYPE_CHECKING:
    from wrapper.client.fleet.member import Member

SCAN_SECONDS = 0.25
MAX_WAITING_EVENTS = 256

Named = tuple[str, AnyEvent, bytes]  # the session, and the event with its JSON


class Merged:
    def __init__(
        self,
        find: Callable[[], list[SessionDir]],
        *,
        last: int,
        live: bool = False,
        elsewhere: "Callable[[], list[Member]]" = list,
    ) -> None:
        """A session that runs already starts `last` events back. A later one starts at its own start."""
        self._find = find
        self._elsewhere = elsewhere
        self._last = last
        self._live = live
        self._began = timestamp()
        self._backlog = {where.name: last for where in find() if is_running(where)}
        self._seen: dict[str, int] = {}  # each entry belongs to that session's reader
        self._latest: dict[str, tuple[int, str]] = {}  # the number and time of the last event that was read
        self._readers: dict[str, threading.Thread] = {}
        self._events: queue.Queue[Named] = queue.Queue(MAX_WAITING_EVENTS)

    def add(self, name: str, source: Callable[[Callable[[bytes], None]], None]) -> None:
        """For events that no session serves. The source runs in a thread, and passes on each one's JSON."""

        def put(line: bytes) -> None:
            self._events.put((name, decode(line), line))

        threading.Thread(target=source, args=(put,), daemon=True).start()

    def __iter__(self) -> Iterator[Named]:
        while True:
            self._scan()
            next_scan = time.monotonic() + SCAN_SECONDS
            with contextlib.suppress(queue.Empty):
                while (left := next_scan - time.monotonic()) > 0:
                    yield self._events.get(timeout=left)

    def _scan(self) -> None:
        self._readers = {name: reader for name, reader in self._readers.items() if reader.is_alive()}
        for where in self._find():
            if where.name not in self._readers and where.socket.exists():
                self._start(UnixSocket(where))
        for member in self._elsewhere():
            if member.name and member.name not in self._readers and not member.problem:
                self._backlog[member.name] = self._last
                self._start(member.transport())

    def _start(self, transport: Transport) -> None:
        reader = threading.Thread(target=self._read, args=(Client(transport),), daemon=True)
        self._readers[transport.name] = reader
        reader.start()

    def _read(self, client: Client) -> None:
        name = client.name
        try:
            last_seq = client.describe().last_seq
            if name not in self._seen:
                old = client.last_seq_before(self._began, last_seq)
                self._seen[name] = max(old - self._backlog.get(name, 0), 0)
            elif name in self._latest and _has_begun_again(client, last_seq, *self._latest[name]):
                self._seen[name] = 0
                del self._latest[name]
        except CcwError:
            return  # dead or hung; the next scan tries again
        try:
            for line in client.lines(self._seen[name], deltas=self._live, output=self._live):
                event = decode(line)
                if isinstance(event, Gap):
                    self._seen[name] = event.next_seq - 1
                elif not isinstance(event, Live):
                    self._seen[name], self._latest[name] = event.seq, (event.seq, event.time)
                self._events.put((name, event, line))
        except Gone:
            notice = {"time": timestamp(), "level": "error", "msg": "ended abruptly", "action": "log"}
            line = msgspec.json.encode(notice)
            self._events.put((name, decode(line), line))
        except CcwError:
            return


def _has_begun_again(client: Client, last_seq: int, seq: int, time: str) -> bool:
    """Whether that event is no longer the session's. A pod that lost its volume numbers from 1 again."""
    if last_seq < seq:
        return True
    with contextlib.closing(client.lines(seq - 1)) as lines:
        return any(event.seq == seq and event.time != time for event in map(decode, islice(lines, 1)))
