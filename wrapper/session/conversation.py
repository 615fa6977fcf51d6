"""The way from claude's transcript to the feed, and to the machine."""

import os
from collections.abc import Callable
from pathlib import Path

import msgspec
import structlog

from wrapper.base.clock import timestamp
from wrapper.claude.home import Home
from wrapper.claude.hooks.payloads import Payload
from wrapper.feed.live import Feed
from wrapper.session.approvals.reasons import POSITION_NAME, Reasons
from wrapper.session.machine import messages as msg
from wrapper.session.machine.turn_machine import Machine
from wrapper.session.turns.turn_log import Turns
from wrapper.session.workplace import Workplace
from wrapper.transcript.follow.position import Position
from wrapper.transcript.follow.tailer import Batch, Tailer
from wrapper.transcript.parse.facts import Ruling

MAX_FOLDERS = 256

log = structlog.get_logger()


class Conversation:
    def __init__(
        self,
        workplace: Workplace,
        home: Home,
        feed: Feed,
        machine: Machine,
        turns: Turns,
        reasons: Reasons,
        step: Callable[[msg.Input], None],
        *,
        emits: bool,
    ) -> None:
        """Without `emits`, the transcript only tells the machine how turns end."""
        self._workplace = workplace
        self._home = home
        self._feed = feed
        self._machine = machine
        self._turns = turns
        self._reasons = reasons
        self._step = step
        self._emits = emits
        self._refused = ""
        self._folders_seen: set[str] = set()
        self._started_at = timestamp()
        self._history_before = ""  # when the conversation was last resumed
        stored = {
            path: msgspec.json.decode(at, type=Position)
            for path, at in feed.journal.positions().items()
            if path != POSITION_NAME
        }
        self.tailer = Tailer(
            deliver=self._deliver,
            room=feed.room,
            turn_of=self._turn_of,
            positions=stored,
            debug=feed.renderer.keeps_debug,
        )
        feed.renderer.work_in(workplace.folder)
        for transcript in workplace.unread:
            self.tailer.catch_up(transcript)
        if workplace.transcript and workplace.session_id:
            self.tailer.follow(workplace.transcript)

    def note(self, payload: Payload) -> None:
        """Any of the main agent's hooks can say that claude has moved."""
        workplace, path = self._workplace, Path(payload.transcript)
        if payload.resumes:
            self._history_before = timestamp()
        if payload.permission_mode and not payload.agent_id:
            workplace.set_mode(payload.permission_mode)
        is_known = (path, payload.session_id) == (workplace.transcript, workplace.session_id)
        if payload.resumes and payload.session_id == workplace.resumable() and not os.path.exists(path):
            # claude names a file of the launch folder here, and only then goes back into its worktree.
            is_known = workplace.folder.is_dir()
        if not payload.transcript or is_known or payload.agent_id:
            return
        if self._home.holds_transcript(path):
            workplace.move(payload.session_id, path, Path(payload.folder or workplace.folder))
            self._feed.renderer.work_in(workplace.folder)
            self.tailer.follow(path)
        elif payload.transcript != self._refused:
            self._refused = payload.transcript
            log.error("a hook named a transcript outside claude's projects folder; it is not read", path=path)

    def _is_history(self, written_at: str) -> bool:
        """claude can write old records, and ones that it makes up on resuming, under a new prompt's id."""
        return "" < written_at < self._history_before

    def _turn_of(self, prompt_id: str, agent_id: str, written_at: str, steered: bool) -> str:
        return "" if self._is_history(written_at) else self._machine.turn_of(prompt_id, agent_id, steered)

    def _learn_secrets_of(self, folders: set[str]) -> None:
        """A resumed conversation can come from another project, and a tool can `cd` into one."""
        if len(self._folders_seen) > 2 * MAX_FOLDERS:
            self._folders_seen.clear()
        for folder in map(Path, sorted(folders - self._folders_seen)[:MAX_FOLDERS]):
            if folder.is_absolute() and not folder.is_relative_to(self._workplace.folder):
                # All the folders that are gone from under one parent lead to the same files.
                parent = next((str(up) for up in (folder, *folder.parents) if os.path.exists(up)), "")
                if (key := parent if parent == str(folder) else f"gone:{parent}") not in self._folders_seen:
                    self._folders_seen.add(key)
                    self._feed.renderer.redactor.visit(folder)
        self._folders_seen |= folders

    def _deliver(self, batch: Batch) -> None:
        self._learn_secrets_of(batch.folders)
        if self._emits:
            since = max(self._started_at, self._history_before)
            self._turns.spend([spent for spent in batch.spent if spent.turn_id or spent.timestamp >= since])
        for fact in batch.facts:
            if type(fact) is Ruling and fact.decision == "deny" and fact.by:
                self._turns.deny(fact.turn_id, fact.tool, fact.tool_use_id)
        events = self._reasons.without_repeats(batch.events) if self._emits else []
        self._feed.emit(events, batch.positions)
        if any(event.turn_id and event.level != "debug" for event in batch.events):
            self._step(msg.Progress())
        for fact in batch.facts:
            # With no turn open, nothing is under way but a request of a subagent's.
            if (self._machine.turn or type(fact) is Ruling) and not self._is_history(fact.timestamp):
                self._step(fact)
