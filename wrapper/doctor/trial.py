"""One real `ccw run` in a scratch folder, seen from the outside as an orchestrator sees it."""

import contextlib
import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from wrapper.base.errors import CcwError
from wrapper.claude import probes
from wrapper.client.api import Client, data_lines
from wrapper.client.transport.unix import UnixSocket
from wrapper.protocol.bodies import MessageRequest
from wrapper.protocol.decoding import decode
from wrapper.protocol.events import Delta, TurnEnd
from wrapper.scripted.model import ScriptedModel
from wrapper.store.folder import SessionDir

T = TypeVar("T")
Json = dict[str, Any]

NAME = "doctor"
POLL_SECONDS = 0.01
SCREEN_LINES = 4


class Trial:
    """Every wait raises CcwError, with the cause, when ccw exits or `deadline` passes."""

    def __init__(self, root: Path, environ: dict[str, str], arguments: Sequence[str]) -> None:
        self.root, self.environ = root, environ
        self._arguments = arguments
        self.work = root / "work"
        self.where = SessionDir(Path(environ["CCW_STATE_DIR"]), NAME)
        self.deadline = 0.0
        self._lines: list[Json] = []
        self._read_bytes = 0

    def start(self) -> None:
        """The caller's keeper ends the process, if no check did."""
        with (self.root / "stdout").open("wb") as stdout, (self.root / "stderr").open("wb") as stderr:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "wrapper", "run", "--name", NAME, "--", *self._arguments],
                env=self.environ,
                cwd=self.work,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,  # Ctrl-C is for the doctor alone
            )

    def events(self, **fields: object) -> list[Json]:
        """The lines on stdout so far that have these fields."""
        with (self.root / "stdout").open("rb") as stdout:
            stdout.seek(self._read_bytes)
            whole = [line for line in stdout if line.endswith(b"\n")]
        self._read_bytes += sum(map(len, whole))
        self._lines += map(json.loads, whole)
        return [line for line in self._lines if all(line.get(k) == v for k, v in fields.items())]

    def until(self, condition: Callable[[], T], otherwise: str) -> T:
        while True:
            exited = self.process.poll() is not None
            if value := condition():
                return value
            if exited:
                raise CcwError(self.last_words())
            if time.monotonic() > self.deadline:
                raise CcwError(otherwise)
            time.sleep(POLL_SECONDS)

    def client(self) -> Client:
        if self.process.poll() is not None:
            raise CcwError(self.last_words())
        return Client(UnixSocket(self.where, max(self.deadline - time.monotonic(), 1)))

    def submit(self, text: str, max_cost_usd: float | None = None) -> str:
        return self.client().submit(MessageRequest(text, queue=True, max_cost_usd=max_cost_usd)).turn_id

    def during(self, turn_id: str, condition: Callable[[], T], otherwise: str) -> T:
        """Waits for something that must happen before the turn ends."""
        self.until(lambda: condition() or self.events(action="turn_end", turn_id=turn_id), otherwise)
        if not (value := condition()):
            raise CcwError(f"{otherwise}: {_outcome(self.end_of(turn_id))}")
        return value

    def end_of(self, turn_id: str, otherwise: str = "the turn did not end") -> Json:
        ended = partial(self.events, action="turn_end", turn_id=turn_id)
        return self.until(ended, otherwise)[0]

    def answer_to(self, turn_id: str) -> Json:
        """The `turn_end` of a turn that must complete."""
        end = self.end_of(turn_id)
        if end["state"] != "complete":
            raise CcwError(_outcome(end))
        return end

    @contextlib.contextmanager
    def live_words(self) -> Iterator[list[str]]:
        """Gathers the pieces of the next turn's answer. The body must see that turn to its end."""
        pieces: list[str] = []
        client = self.client()
        answer = client.events(client.describe().last_seq, deltas=True)

        def read() -> None:
            with contextlib.suppress(CcwError), contextlib.closing(answer):
                for event in map(decode, data_lines(answer)):
                    if isinstance(event, TurnEnd):
                        return
                    if isinstance(event, Delta) and event.stream_type == "text":
                        if event.restart:
                            pieces.clear()
                        pieces.append(event.retry_text or event.text)

        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        yield pieces
        self.until(lambda: not reader.is_alive(), "the live words did not end with their turn")

    def is_ready(self) -> bool:
        states = self.events(action="session_state")
        return self.process.poll() is None and bool(states) and states[-1]["state"] == "ready"

    def last_words(self) -> str:
        """Why ccw exited, with the end of claude's screen if it logged one."""
        said = (self.root / "stderr").read_text(errors="replace").strip().splitlines()
        cause = (
            said[-1].removeprefix("ccw: ") if said else f"ccw exited with status {self.process.returncode}"
        )
        for stuck in self.events(msg="claude did not become ready"):
            # Its advice, after the first sentence, is for a session of the person's own.
            cause = cause.partition(". ")[0].removesuffix("; run `ccw doctor`")
            shown = [line.strip() for line in stuck["screen"].splitlines() if any(map(str.isalpha, line))]
            cause += f"; its screen ends: {' | '.join(shown[-SCREEN_LINES:])}" if shown else ""
        return cause


class ScriptedTrial(Trial):
    def __init__(self, root: Path, environ: dict[str, str], model: ScriptedModel) -> None:
        super().__init__(root, environ, probes.DOCTOR_ARGUMENTS)
        self.model = model

    @contextlib.contextmanager
    def beside(self, folder: str, variables: dict[str, str]) -> Iterator["ScriptedTrial"]:
        """A second run with other settings, in the same home and working folder."""
        (root := self.root / folder).mkdir()
        other = ScriptedTrial(
            root, self.environ | variables | {"CCW_STATE_DIR": str(root / "state")}, self.model
        )
        other.work, other.deadline = self.work, self.deadline
        other.start()
        try:
            yield other
        finally:
            other.process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                other.process.wait(max(self.deadline - time.monotonic(), 0))


def _outcome(end: Json) -> str:
    if end["state"] == "complete":
        return "the turn completed without it"
    return f"the turn failed ({end['stop_reason']}): {end['error']}"
