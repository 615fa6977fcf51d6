"""Spreads one long job over several cores, with the same result as if one process had done it.

The job is cut into slices, which forked runners take in turn. A step that needs only its slice runs in all of
them at once. A step that needs what earlier slices left behind is run while holding the baton. That goes
round in the order of the slices, and carries each runner's changes to the others.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import BinaryIO, NamedTuple, Protocol

from wrapper.base import forks

SLICE_BYTES = 1 << 20
MAX_RUNNERS = 4  # With more, they would only wait for the baton.


class Slice(NamedTuple):
    start: int
    stop: int
    is_last: bool
    baton: AbstractContextManager[None]  # to be held exactly once


class Shared(Protocol):
    def changes(self) -> bytes:
        """What has changed here since the last call of either method."""

    def follow(self, changes: bytes) -> None: ...


Work = Callable[[Slice], None]


def in_slices(size: int, work: Work, state: Shared) -> None:
    """Runs `work` on each slice of `size` bytes. An `OSError` or a `CcwError` in a runner is raised here.

    With only one core, or where no process can be made, the caller does the work itself.
    """
    starts, count = range(0, size, SLICE_BYTES), min(forks.usable_cores(), MAX_RUNNERS)
    with contextlib.ExitStack() as undo:
        try:
            runners = _start_runners(count, starts, work, state, undo) if count > 1 else []
        except OSError:  # such as a container's limit on processes
            runners = []
        # Each is heard in the order of the slices, so that the first failure is the one that is reported.
        for _, runner in zip(starts, itertools.cycle(runners)):
            next(runner)
        for start in () if runners else starts:
            work(_slice(start, size, contextlib.nullcontext()))
            state.changes()  # or they would pile up


def _start_runners(
    count: int, starts: range, work: Work, state: Shared, undo: contextlib.ExitStack
) -> list[Iterator[forks.Parts]]:
    batons = [forks.pipe(undo) for _ in range(count)]
    ends = set(itertools.chain(*batons))

    @contextlib.contextmanager
    def baton(behind: BinaryIO, ahead: BinaryIO) -> Iterator[None]:
        others, _ = forks.receive(behind)
        for changes in others:
            state.follow(changes)
        yield
        with contextlib.suppress(BrokenPipeError):  # The next runner may have no slice left.
            forks.send(ahead, [*others, state.changes()][1 - count :])

    def run(place: int) -> Iterator[forks.Parts]:
        own = batons[place][0], batons[(place + 1) % count][1]
        for end in ends.difference(own):
            end.close()
        for start in starts[place::count]:
            work(_slice(start, starts.stop, baton(*own)))
            yield ()

    runners = [forks.fork(run(place), undo) for place in range(count)]
    forks.send(batons[0][1], ())
    for end in ends:
        end.close()
    return runners


def _slice(start: int, size: int, baton: AbstractContextManager[None]) -> Slice:
    return Slice(start, start + SLICE_BYTES, start + SLICE_BYTES >= size, baton)
