"""Runs a generator of bytes in a forked process, so that it works ahead on another core."""

import contextlib
import fcntl
import importlib
import marshal
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, BinaryIO, NoReturn

from wrapper.base.errors import CcwError

PIPE_BYTES = 1 << 20
BACKLOG = 24  # how many results of up to PIPE_BYTES may wait for a busy caller

Parts = Sequence[bytes]


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Standby:
    """Runs a module's `work`, in a process that imports the module before the arguments are known."""

    def __init__(self, module: str) -> None:
        self._module = module
        self._undo = contextlib.ExitStack()
        self._forked: tuple[BinaryIO, Iterator[Parts]] | None = None

    def fork(self) -> None:
        """With only one core, or where no process can be made, the caller of `run` does the work."""

        def arguments() -> Any:
            with outlet, inlet:  # Closed, so that a path such as /dev/fd/3 cannot lead to them.
                return marshal.load(outlet)

        with contextlib.suppress(OSError):  # such as a container's limit on processes
            if usable_cores() > 1:
                outlet, inlet = pipe(self._undo)
                self._forked = inlet, fork(self._work(arguments), self._undo)

    def run(self, *arguments: str | bool) -> Iterator[Parts]:
        if not self._forked:
            return self._work(lambda: arguments)
        inlet, results = self._forked
        marshal.dump(arguments, inlet)
        return results

    def end(self) -> None:
        self._undo.close()

    def _work(self, arguments: Callable[[], Iterable[object]]) -> Iterator[Parts]:
        work = importlib.import_module(self._module).work
        yield from work(*arguments())


def fork(results: Iterator[Parts], undo: contextlib.ExitStack) -> Iterator[Parts]:
    """`results` must not have been started. Its `OSError` or `CcwError` is raised in the caller.

    The process ends with `undo`, or with the caller. Threads are not forked.
    """
    # Where this signal is ignored, the process's id could be used again before it is killed.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    (outlet, inlet), (lifeline, held) = pipe(undo), pipe(undo)
    if not (process := os.fork()):
        outlet.close()
        held.close()
        _serve(results, inlet, lifeline)
    undo.callback(os.waitpid, process, 0)
    undo.callback(os.kill, process, signal.SIGKILL)
    inlet.close()
    return _received(outlet)


def pipe(undo: contextlib.ExitStack) -> tuple[BinaryIO, BinaryIO]:
    outlet, inlet = os.pipe()
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    return undo.enter_context(open(outlet, "rb")), undo.enter_context(open(inlet, "wb", buffering=0))


def send(inlet: BinaryIO, parts: Parts, *, is_last: bool = False) -> None:
    """The parts follow their lengths, so that a huge one is never copied."""
    for part in (marshal.dumps((is_last, list(map(len, parts)))), *parts):
        rest = memoryview(part)
        while rest:
            rest = rest[inlet.write(rest) :]


def receive(outlet: BinaryIO) -> tuple[list[bytes], bool]:
    with contextlib.suppress(EOFError):
        is_last, lengths = marshal.load(outlet)
        if list(map(len, parts := list(map(outlet.read, lengths)))) == lengths:
            return parts, is_last
    raise CcwError("one of the processes that shared the work has been killed")


def _received(outlet: BinaryIO) -> Iterator[Parts]:
    parts, is_last = receive(outlet)
    while not is_last:
        yield parts
        parts, is_last = receive(outlet)
    if parts:
        import pickle

        raise pickle.loads(parts[0])


def _serve(results: Iterable[Parts], inlet: BinaryIO, lifeline: BinaryIO) -> NoReturn:
    backlog: queue.Queue[Parts] = queue.Queue(BACKLOG)

    def end_with_caller() -> None:
        lifeline.read()
        os._exit(0)

    def send_backlog() -> None:
        with contextlib.suppress(BrokenPipeError):
            while True:
                send(inlet, backlog.get())
                backlog.task_done()

    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The caller gets it too, and says so once.
        for job in (end_with_caller, send_backlog):
            threading.Thread(target=job, daemon=True).start()
        failure = []
        try:
            for parts in results:
                backlog.put(parts)
                if sum(map(len, parts)) > PIPE_BYTES:
                    backlog.join()
        except (OSError, CcwError) as error:
            import pickle

            failure.append(pickle.dumps(error))
        backlog.join()
        send(inlet, failure, is_last=True)
    except BrokenPipeError:
        pass
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)
