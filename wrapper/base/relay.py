"""Spreads one long job over several cores, with the same result as if one process had done it.

The job is cut into slices, which forked processes take in turn. A step that needs only its slice runs in all
of them at once. A step that needs what earlier slices left behind is run while holding a baton. That goes
round in the order of the slices, and carries each runner's changes to the others.
"""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple, Protocol

import msgspec

from wrapper.base.errors import CcwError

SLICE_BYTES = 1 << 20
MAX_RUNNERS = 4  # With more, they would only wait for the batons.


class Slice(NamedTuple):
    start: int
    stop: int
    is_last: bool


class Shared(Protocol):
    def changes(self) -> bytes:
        """What has changed here since the last call of either method."""

    def follow(self, changes: bytes) -> None: ...


class _DroppedError(Exception):
    """Another runner has ended early."""


class Baton:
    def __init__(self, received: BinaryIO, sent: BinaryIO, runners: int, *, is_here: bool) -> None:
        self._received, self._sent, self._runners, self._is_here = received, sent, runners, is_here

    @contextlib.contextmanager
    def held(self, state: Shared) -> Iterator[None]:
        others = [] if self._is_here else self._receive()
        self._is_here = False
        for changes in others:
            state.follow(changes)
        yield
        message = msgspec.msgpack.encode([*others, state.changes()][1 - self._runners :])
        with contextlib.suppress(BrokenPipeError):  # The next runner may have no slice left.
            rest = memoryview(len(message).to_bytes(8) + message)
            while rest:
                rest = rest[self._sent.write(rest) :]

    def _receive(self) -> list[bytes]:
        try:
            message = self._received.read(int.from_bytes(self._received.read(8)))
            return msgspec.msgpack.decode(message, type=list[bytes])
        except msgspec.DecodeError:
            raise _DroppedError from None


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextlib.contextmanager
def relay(size: int, batons: int) -> Iterator[tuple[Iterator[Slice], list[Baton]] | None]:
    """Runs the body in each runner, with its share of `size` bytes. Only the caller goes on after it.

    A runner that fails reports its own error, and the caller exits with its status. Threads are not forked.
    With only one core, or where no process can be made, the body runs once, with None.
    """
    if (runners := min(usable_cores(), MAX_RUNNERS)) < 2:
        yield None
        return
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If a parent left it ignored, no status would be kept.
    pipes = [[os.pipe() for _ in range(batons)] for _ in range(runners)]
    lifeline, alive = os.pipe()
    children: list[int] = []
    place: int | None = 0
    try:
        while place == 0 and len(children) < runners - 1:
            if child := os.fork():
                children.append(child)
            else:
                place = len(children) + 1
    except OSError:  # such as a container's limit on processes
        place = None
    with contextlib.ExitStack() as opened, contextlib.suppress(_DroppedError):
        mine = []
        if place is not None:
            for (outlet, _), (_, inlet) in zip(pipes[place], pipes[(place + 1) % runners], strict=True):
                received = opened.enter_context(open(os.dup(outlet), "rb"))
                sent = opened.enter_context(open(os.dup(inlet), "wb", buffering=0))
                mine.append(Baton(received, sent, runners, is_here=place == 0))
        for fd in (fd for row in pipes for pipe in row for fd in pipe):
            os.close(fd)
        if place:
            _end_with_caller(lifeline, alive)
        yield None if place is None else (_slices(size, place, runners), mine)
    if place:
        os._exit(0)
    statuses = [os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children]
    os.close(lifeline)
    os.close(alive)
    if min(statuses, default=0) < 0:
        raise CcwError(f"one of its processes was ended by {signal.Signals(-min(statuses)).name}")
    if any(statuses):
        sys.exit(max(statuses))


def _slices(size: int, place: int, runners: int) -> Iterator[Slice]:
    for start in range(0, size, SLICE_BYTES)[place::runners]:
        yield Slice(start, start + SLICE_BYTES, is_last=start + SLICE_BYTES >= size)


def _end_with_caller(lifeline: int, alive: int) -> None:
    """Even while it is blocked on a full stdout."""

    def wait() -> None:
        os.read(lifeline, 1)
        os._exit(0)

    os.close(alive)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The caller gets it too, and says so once.
    threading.Thread(target=wait, daemon=True).start()
