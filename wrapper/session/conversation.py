"""The way from claude's transcript to the feed, and to the machine."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
import structlog

from wrapper.base.clock import timestamp
from wrapper.claude.home import Home
from wrapper.claude.hooks.payloads import Payload
from wrapper.feed.live import Feed
from wrapper.protocol.events import StreamEvent, TranscriptGap
from wrapper.session import causes
from wrapper.session.approvals.reasons import POSITION_NAME, Reasons
from wrapper.session.history import OldRecords
from wrapper.session.machine import messages as msg
from wrapper.session.machine.turn_machine import Machine
from wrapper.session.turns.turn_log import Turns
from wrapper.session.workplace import Workplace
from wrapper.transcript.follow.position import Position
from wrapper.transcript.follow.tailer import Batch, Tailer
from wrapper.transcript.forking import Bookmark
from wrapper.transcript.parse.facts import Ruling

# The most folders that one batch of records can have searched for secrets, since each search reads files.
MAX_FOLDERS = 256
LOST_CONVERSATION = "the conversation is lost, and a new one begins"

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
        self._refused_transcript = ""
        self._folders_seen: set[str] = set()
        self._old_records = OldRecords()
        self._has_heard_claude = False
        stored = {
            path: msgspec.json.decode(at, type=Position)
            for path, at in feed.journal.positions().items()
            if path != POSITION_NAME
        }
        self.tailer = Tailer(
            deliver=self._deliver,
            room=feed.room,
            prepare=feed.renderer.search_ahead,
            turn_of=machine.turn_of,
            is_old=self._is_old,
            positions=stored,
            debug=feed.renderer.keeps_debug,
        )
        feed.renderer.work_in(workplace.folder)
        for transcript in workplace.unread:
            self.tailer.catch_up(transcript)
        if workplace.transcript and workplace.session_id:
            self.tailer.follow(workplace.transcript)
        if workplace.meant_to_resume and not workplace.resumed:
            self._report_lost_conversation()

    def note(self, payload: Payload) -> None:
        had_conversation = self._has_heard_claude or self._workplace.resumed
        if payload.launches_afresh and had_conversation:
            self._report_lost_conversation()  # This launch was meant to go on with it.
        self._has_heard_claude = True
        if payload.resumes:
            self._old_records.resumed(time.monotonic())
        if payload.agent_id:
            return
        if payload.prompt and payload.prompt_id:
            self._old_records.prompted(payload.prompt_id)
        if payload.permission_mode:
            self._workplace.set_mode(payload.permission_mode)
        if self._has_moved(payload):
            self._move(payload)

    def bookmark(self) -> Bookmark:
        """How far it has been read. A turn ends only once its records have been."""
        transcript = self._workplace.transcript
        last_record = self.tailer.last_record(transcript) if transcript else ""
        return Bookmark(str(transcript or ""), last_record, timestamp())

    def _report_lost_conversation(self) -> None:
        transcript = self._workplace.transcript
        # claude writes no file before the first prompt, and then nothing is lost.
        if not transcript or os.path.realpath(transcript) not in self._feed.journal.positions():
            return
        fault = "cannot be resumed" if transcript.exists() else "is gone"
        cause = f"claude's transcript {transcript} {fault}"
        self._feed.emit([TranscriptGap(msg=LOST_CONVERSATION, turn_id="", cause=cause)])
        self._workplace.note_loss(cause)

    def _has_moved(self, payload: Payload) -> bool:
        """Any of the main agent's hooks can say that claude has moved."""
        if not payload.transcript:
            return False
        workplace = self._workplace
        path = Path(payload.transcript)
        if payload.resumes and payload.session_id == workplace.resumable() and not os.path.exists(path):
            # claude names a file of the launch folder here, and only then goes back into its worktree.
            return not workplace.folder.is_dir()
        return path != workplace.transcript or payload.session_id != workplace.session_id

    def _move(self, payload: Payload) -> None:
        workplace = self._workplace
        path = Path(payload.transcript)
        if self._home.holds_transcript(path):
            workplace.move(payload.session_id, path, Path(payload.folder or workplace.folder))
            self._feed.renderer.work_in(workplace.folder)
            self.tailer.follow(path)
        elif payload.transcript != self._refused_transcript:  # Every hook repeats it, and one error will do.
            self._refused_transcript = payload.transcript
            log.error("a hook named a transcript outside claude's projects folder; it is not read", path=path)

    def _is_old(self, began_prompt: str, written_at: str) -> bool:
        return self._old_records.includes(
            began_prompt, written_at, now=time.monotonic(), wall_time=time.time()
        )

    def _learn_secrets_of(self, folders: set[str]) -> None:
        """A resumed conversation can come from another project, and a tool can `cd` into one."""
        if len(self._folders_seen) > 2 * MAX_FOLDERS:  # Each folder can leave two keys.
            self._folders_seen.clear()
        for name in sorted(folders - self._folders_seen)[:MAX_FOLDERS]:
            folder = Path(name)
            if not folder.is_absolute() or folder.is_relative_to(self._workplace.folder):
                continue
            key = _search_key(folder)
            if key not in self._folders_seen:
                self._folders_seen.add(key)
                self._feed.renderer.learn_secrets_in(folder)
        self._folders_seen |= folders

    def _add_causes(self, events: Sequence[StreamEvent]) -> None:
        for event in events:
            causes.add_failed_output(event, self._feed.renderer.mask)
            reason = self._machine.why_stopping(event.turn_id)
            if reason:
                causes.add_stop_reason(event, reason)

    def _deliver(self, batch: Batch) -> None:
        self._learn_secrets_of(batch.folders)
        if self._emits:
            # What is read before this run's claude has spoken was spent by an earlier one.
            self._turns.spend([spent for spent in batch.spent if spent.turn_id or self._has_heard_claude])
        for fact in batch.facts:
            if type(fact) is Ruling and fact.decision == "deny" and fact.by:
                self._turns.deny(fact.turn_id, fact.tool, fact.tool_use_id)
        events = self._reasons.without_repeats(batch.events) if self._emits else []
        self._add_causes(events)
        self._feed.emit(events, batch.positions)
        if any(event.turn_id and event.level != "debug" for event in batch.events):
            self._step(msg.Progress())
        for fact in batch.facts:
            # With no turn open, nothing is under way but a request of a subagent's.
            if self._machine.turn or type(fact) is Ruling:
                self._step(fact)


def _search_key(folder: Path) -> str:
    """All the folders that are gone from under one parent lead to the same files, so they share a key."""
    if os.path.exists(folder):
        return str(folder)
    nearest = next((parent for parent in folder.parents if os.path.exists(parent)), "")
    return f"gone:{nearest}"
