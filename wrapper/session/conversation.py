"""Which conversation claude is in, and the way from its transcript to the feed."""

from collections.abc import Callable
from pathlib import Path

import anyio
import msgspec
import structlog

from wrapper.claude import verdict
from wrapper.claude.home import Home
from wrapper.claude.hooks import Payload
from wrapper.claude.signals import Recorded, Verdict
from wrapper.config.settings import Settings
from wrapper.feed.live import Feed
from wrapper.protocol.events import Passthrough
from wrapper.session import messages as msg
from wrapper.session.machine import Machine
from wrapper.session.turns import Turns
from wrapper.store.folder import SessionDir
from wrapper.transcript.tailer import Batch, Position, Tailer

log = structlog.get_logger()


class Conversation:
    def __init__(
        self,
        settings: Settings,
        where: SessionDir,
        home: Home,
        feed: Feed,
        machine: Machine,
        turns: Turns,
        step: Callable[[msg.Input], None],
    ) -> None:
        self._where = where
        self._home = home
        self._feed = feed
        self._turns = turns
        self._step = step
        self._machine = machine
        self._card = where.read_card()
        self.session_id = self._card.get("session_id", "")
        self._transcript: Path | None = None
        self._refused = ""
        self._turn_start = 0
        self._tailer: Tailer | None = None
        if settings.log_transcript:
            stored = {
                path: msgspec.json.decode(at, type=Position) for path, at in feed.journal.positions().items()
            }
            self._tailer = Tailer(
                deliver=self._deliver, room=feed.room, turn_of=machine.turn_of, positions=stored
            )
        if self._card.get("transcript"):
            self._follow(Path(self._card["transcript"]))

    async def tail(self) -> None:
        if self._tailer:
            await self._tailer.run()

    def note(self, payload: Payload) -> None:
        """Any hook can bring a new path: `/clear`, `/resume` and a worktree all change it."""
        path = Path(payload.transcript_path)
        if not payload.transcript_path or path == self._transcript or payload.agent_id:
            return
        if not self._home.holds_transcript(path):
            if payload.transcript_path != self._refused:
                self._refused = payload.transcript_path
                log.error(
                    "a hook named a transcript outside claude's projects folder; it is not read", path=path
                )
            return
        self.session_id = payload.session_id
        self._follow(path)
        self._card |= {"session_id": payload.session_id, "transcript": payload.transcript_path}
        self._where.write_card(self._card)

    def resumable(self) -> str:
        """The id to resume. claude saves nothing before the first prompt."""
        return self.session_id if verdict.size(self._transcript) else ""

    def forget(self) -> None:
        self.session_id = self._card["session_id"] = ""
        self._where.write_card(self._card)

    def mark_turn_start(self) -> None:
        self._turn_start = verdict.size(self._transcript)

    async def drain(self, *, final: bool = False) -> None:
        if self._tailer:
            await self._tailer.drain(final=final)

    async def settle(self, *, needs_verdict: bool) -> Verdict:
        await self.drain()
        if not needs_verdict:
            return Verdict()
        return await anyio.to_thread.run_sync(verdict.read_verdict, self._transcript, self._turn_start)

    def _follow(self, path: Path) -> None:
        self._transcript, self._turn_start = path, 0
        if self._tailer:
            self._tailer.follow(path)

    def lag_bytes(self) -> int:
        return self._tailer.lag_bytes if self._tailer else 0

    def _deliver(self, batch: Batch) -> None:
        self._turns.spend(batch.spent)
        self._feed.emit(batch.events, batch.positions)
        if not self._machine.turn:
            return
        turn_id = self._machine.turn.turn_id
        ours = [event for event in batch.events if event.turn_id == turn_id and event.level != "debug"]
        if ours:
            self._step(msg.Progress())
        for event in ours:
            if type(event) is Passthrough and event.subtype == "turn_duration" and not event.agent_id:
                self._step(Recorded())
