"""Spreads one long job over several cores, with the same result as if one process had done it.

The job is cut into slices, which forked runners take in turn. A step that needs only its slice runs in all of
them at once. A step that needs what earlier slices left behind is run while holding the baton. That goes
round in the order of the slices, and carries each runner's changes to the others.
"""

import contextlib
import fcntl
import itertools
import marshal
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, BinaryIO, NamedTuple, NoReturn, Protocol

from wrapper.base.errors import CcwError

SLICE_BYTES = 1 << 20
MAX_RUNNERS = 4  # With more, they would only wait for the baton.
PIPE_BYTES = 1 << 20  # how far a runner's results can get ahead of the caller

Parts = Sequence[bytes]


class Slice(NamedTuple):
    start: int
    stop: int
    is_last: bool
    baton: AbstractContextManager[None]  # to be held exactly once


class Shared(Protocol):
    def changes(self) -> bytes:
        """What has changed here since the last call of either method."""

    def follow(self, changes: bytes) -> None: ...


Work = Callable[[Slice], Iterable[Parts]]


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextlib.contextmanager
def in_slices(size: int, work: Work, state: Shared) -> Iterator[Iterator[Parts]]:
    """The results of `work` on each slice of `size` bytes, in order. Threads are not forked.

    An `OSError` or a `CcwError` in a runner is raised here. With only one core, or where no process can be
    made, the caller does the work itself.
    """
    starts, count = range(0, size, SLICE_BYTES), min(usable_cores(), MAX_RUNNERS)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # Where it is ignored, a runner's id could be used again.
    bytes(16 * SLICE_BYTES)  # After freeing so large a block, glibc keeps a slice's pages for the next.
    with contextlib.ExitStack() as undo:
        try:
            results = _start_runners(count, starts, work, state, undo) if count > 1 else []
        except OSError:  # such as a container's limit on processes
            results = []
        if results:
            yield (parts for _, pipe in zip(starts, itertools.cycle(results)) for parts in _results_of(pipe))
        else:
            yield (parts for start in starts for parts in work(_slice(start, size, _alone(state))))


def _start_runners(
    count: int, starts: range, work: Work, state: Shared, undo: contextlib.ExitStack
) -> list[BinaryIO]:
    def pipe() -> tuple[BinaryIO, BinaryIO]:
        outlet, inlet = os.pipe()
        if sys.platform == "linux":
            with contextlib.suppress(OSError):
                fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        return undo.enter_context(open(outlet, "rb")), undo.enter_context(open(inlet, "wb", buffering=0))

    batons, results, lifeline = [pipe() for _ in range(count)], [pipe() for _ in range(count)], pipe()
    ends = set(itertools.chain(*batons, *results, lifeline))
    for place in range(count):
        if not (runner := os.fork()):
            own = batons[place][0], batons[(place + 1) % count][1], results[place][1], lifeline[0]
            for end in ends.difference(own):
                end.close()
            _run(starts[place::count], count, work, state, *own)
        undo.callback(os.waitpid, runner, 0)
        undo.callback(os.kill, runner, signal.SIGKILL)
    _send(batons[0][1])
    outlets = [outlet for outlet, _ in results]
    for end in ends.difference([*outlets, lifeline[1]]):
        end.close()
    return outlets


def _run(starts: range, count: int, work: Work, state: Shared, *pipes: BinaryIO) -> NoReturn:
    behind, ahead, results, lifeline = pipes

    @contextlib.contextmanager
    def baton() -> Iterator[None]:
        _, others = _receive(behind)
        for changes in others:
            state.follow(changes)
        yield
        with contextlib.suppress(BrokenPipeError):  # The next runner may have no slice left.
            _send(ahead, [*others, state.changes()][1 - count :])

    def end_with_caller() -> None:
        lifeline.read()
        os._exit(0)

    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The caller gets it too, and says so once.
        threading.Thread(target=end_with_caller, daemon=True).start()  # even behind a full stdout
        try:
            for start in starts:
                for parts in work(_slice(start, starts.stop, baton())):
                    _send(results, parts)
                _send(results, ending=("done",))
        except OSError as error:
            _send(results, ending=("os", error.errno, error.strerror))
        except CcwError as error:
            _send(results, ending=("ccw", str(error)))
    except BrokenPipeError:
        pass
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)


def _slice(start: int, size: int, baton: AbstractContextManager[None]) -> Slice:
    return Slice(start, start + SLICE_BYTES, start + SLICE_BYTES >= size, baton)


@contextlib.contextmanager
def _alone(state: Shared) -> Iterator[None]:
    yield
    state.changes()  # or they would pile up


def _results_of(pipe: BinaryIO) -> Iterator[Parts]:
    while True:
        match _receive(pipe):
            case (), parts:
                yield parts
            case ("os", number, words), _:
                raise OSError(number, words)
            case ("ccw", words), _:
                raise CcwError(words)
            case _:
                return


def _send(pipe: BinaryIO, parts: Parts = (), ending: tuple[Any, ...] = ()) -> None:
    """The parts follow their lengths, so that a huge one is never copied."""
    for part in (marshal.dumps((ending, list(map(len, parts)))), *parts):
        rest = memoryview(part)
        while rest:
            rest = rest[pipe.write(rest) :]


def _receive(pipe: BinaryIO) -> tuple[tuple[Any, ...], list[bytes]]:
    with contextlib.suppress(EOFError):
        ending, lengths = marshal.load(pipe)
        if list(map(len, parts := list(map(pipe.read, lengths)))) == lengths:
            return ending, parts
    raise CcwError("one of the processes that shared the work has been killed")
