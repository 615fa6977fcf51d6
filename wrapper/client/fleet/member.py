"""One session elsewhere: where it is, and what it last said of itself."""

import contextlib
import re
import socket
import threading
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any
from urllib.parse import SplitResult

import httpx
import msgspec

from wrapper.base.clock import timestamp
from wrapper.base.errors import CcwError
from wrapper.client.api import Client
from wrapper.client.errors import NothingListens, Unauthorized, Unresponsive
from wrapper.client.local.overview import PATIENCE_SECONDS, WORK_SECONDS, blank_row, in_brief
from wrapper.client.transport.tcp import SILENT_STREAM_SECONDS, Remote, proxy_to
from wrapper.protocol.bodies import OpenApproval, SessionView
from wrapper.protocol.decoding import decode
from wrapper.protocol.events import SessionState
from wrapper.protocol.lines import TRANSCRIPT_EVENT
from wrapper.sinks.proxies import DEFAULT_PORTS
from wrapper.store.folder import NAME

RECONNECT_SECONDS = 0.5


def pods_of(url: SplitResult) -> list[SplitResult]:
    """The URL of each session that this one stands for. It blocks, and raises OSError for an unknown name."""
    if proxy_to(httpx.URL(url.geturl())):  # only the proxy may know the name
        return [url]
    port = url.port or DEFAULT_PORTS[url.scheme]
    found = {str(each[4][0]) for each in socket.getaddrinfo(url.hostname, port, type=socket.SOCK_STREAM)}
    # A pod with both families has an address in each.
    hosts = [address for address in found if ":" not in address] or [f"[{address}]" for address in found]
    if url.scheme == "https" and len(hosts) == 1:  # most often an ingress, whose address may change
        return [url]
    return [url._replace(netloc=f"{host}:{port}") for host in sorted(hosts)]


class Member:
    def __init__(
        self, given: SplitResult, pod: SplitResult, token: Callable[[], str], *, is_alone: bool
    ) -> None:
        self.url = pod.geturl()
        self.address = _label(given if is_alone else pod)
        self.name = ""  # the fleet gives it one, once it has answered
        self.view: SessionView | None = None  # kept while it is away
        self.problem: CcwError | None = Unresponsive(f"{self.address} does not answer")
        self.has_left = False  # its address is no longer one of the name's
        self.was_asked = False
        self._host = given.netloc
        self._places = {self.address, _label(pod), pod.hostname, (given if is_alone else pod).hostname}
        self._token = token
        self._approvals: list[OpenApproval] = []
        self._away_since = timestamp()
        self._asking = threading.Lock()

    @property
    def label(self) -> str:
        return self.name or self.address

    def names(self) -> list[str]:
        """What it could be called, shortest first."""
        if not self.view:
            return []
        places = [self.view.host] if NAME.fullmatch(self.view.host) else []
        return [self.view.name, *(f"{self.view.name}@{place}" for place in [*places, self.address])]

    def answers_to(self, name: str) -> bool:
        names = self.names()
        return name in (*self._places, *names, *(each.partition("@")[2] for each in names[1:]))

    def standing(self) -> object:
        """What a person must learn of at once, when it changes."""
        return self.was_asked, bool(self.problem), self.name, self.view and self.view.state, self._approvals

    def transport(self, patience: float = 10, silence: float = SILENT_STREAM_SECONDS) -> Remote:
        return Remote(self.url, self._token(), patience, name=self.label, host=self._host, silence=silence)

    def row(self) -> dict[str, Any]:
        row = blank_row(self.label, "", "unresponsive", 0) | msgspec.to_builtins(self.view or {})
        row |= {"name": self.label, "url": self.url}
        row["approvals"] = in_brief(msgspec.to_builtins(self._approvals))
        if problem := self.problem:
            row |= {"state": "unresponsive", "stateSince": self._away_since, "activity": self._why(problem)}
            row |= {"approvals": [], "lastFailure": "", "turnsQueued": 0}
            if self._has_stopped():
                row |= {"state": "dead", "activity": "dead", "turnId": ""}
        return dict(row)

    def ask(self, *, unless_asking: bool = False) -> None:
        """Blocks. One at a time, so that an older answer never replaces a newer one."""
        if not self._asking.acquire(blocking=not unless_asking):
            return
        try:
            self._ask()
        except CcwError as error:
            self._away_since = self._away_since if self.problem else timestamp()
            hint = "; set CCW_API_TOKEN to its token" * isinstance(error, Unauthorized)
            self.problem = type(error)(f"{error}{hint}")
        finally:
            self.was_asked = True
            self._asking.release()

    def follow(self, changed: Callable[[], None]) -> None:
        """Asks again at each event of the session's own, such as an approval, until it has left."""
        while not self.has_left:
            if self.view and not self.problem:
                with contextlib.suppress(CcwError):
                    for line in Client(self.transport()).lines(self.view.last_seq):
                        if self.has_left:
                            return
                        if not TRANSCRIPT_EVENT.match(line):
                            self._note_shutdown(line)
                            self.ask()
                            changed()
            time.sleep(RECONNECT_SECONDS)

    def _note_shutdown(self, line: bytes) -> None:
        """A session that stops is often gone before it can be asked, so its last events have to tell."""
        event = decode(line)
        if self.view and isinstance(event, SessionState) and event.state in ("stopping", "dead"):
            self.view.state = event.state

    def _has_stopped(self) -> bool:
        """As opposed to hanging, or being out of reach, either of which a person should look into."""
        if not self.view:
            return False
        return isinstance(self.problem, NothingListens) or self.view.state in ("stopping", "dead")

    def _why(self, problem: CcwError) -> str:
        """Without its own name, beside which this is shown."""
        return re.sub(rf"^(cannot reach )?{re.escape(self.label)}:? ", "", str(problem))

    def _ask(self) -> None:
        client = Client(self.transport(PATIENCE_SECONDS))
        view = client.describe(None if self.was_asked else WORK_SECONDS)
        if not (NAME.fullmatch(view.name) and _is_time(view.state_since)):
            raise CcwError(f"{self.address} gave an answer that is not ccw's")
        approvals = client.approvals() if view.state == "waiting" else []
        if self.view and (self.view.name, self.view.host) != (view.name, view.host):
            self.name = ""  # the address has gone to another pod
        self.view, self._approvals, self.problem = view, approvals, None


def _label(url: SplitResult) -> str:
    """It can stand in a path, a command line and a terminal."""
    return re.sub(r"[^\w.:\[\]-]+", "-", url.netloc + url.path.rstrip("/"), flags=re.ASCII)


def _is_time(text: str) -> bool:
    try:
        return bool(datetime.fromisoformat(text).tzinfo)
    except ValueError:
        return False
