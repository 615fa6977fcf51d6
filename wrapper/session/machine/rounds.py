"""A round: the main agent's work on one prompt, or on several notifications that it answers together."""

import math
from typing import Literal

from msgspec import Struct, field

from wrapper.claude import signals as sig
from wrapper.transcript.parse.facts import Fact, join_blocks

Owner = Literal[
    "turn",  # The open one.
    "nobody",  # No turn caused it. The next turn that nobody submits can adopt it.
    "past",  # A turn that has ended.
]
# A turn opens with a placeholder in one of the first two states, which its prompt's round then replaces.
State = Literal["command", "unprompted", "prompted", "working", "stopped"]


class Round(Struct, eq=False):
    owner: Owner
    began: float
    # As the hooks tell it.
    state: State = "unprompted"
    is_notification: bool = False
    is_scheduled: bool = False
    is_tick: bool = False  # It only answers a monitor or a cron, which goes on.
    stop: sig.Stopped | sig.ApiFailed | None = None
    # As the transcript tells it.
    last_record: Fact | None = None
    recorded_at: float = math.inf
    closed: bool = False
    _blocks: list[str] = field(default_factory=list)  # The text of each record of the last message.
    _continues: str = ""  # The text of the messages before it that ran out of tokens.
    _is_continuation: bool = False
    unfinished_answer: str = ""  # What the model had written in parts, when the API failed it.

    @property
    def said(self) -> str:
        return self._continues + join_blocks(self._blocks)

    @property
    def is_by_claude(self) -> bool:
        return self.is_notification or self.is_scheduled

    @property
    def has_begun(self) -> bool:
        """Whether a hook or a record shows that it is more than a placeholder."""
        return self.state not in ("command", "unprompted") or self.last_record is not None

    @property
    def is_gathering(self) -> bool:
        """Notifications that have queued up each fire a hook, and then get one answer together."""
        return self.is_notification and self.state == "prompted" and not self.last_record

    @property
    def is_refused(self) -> bool:
        """A hook kept its prompt from the model."""
        record = self.last_record
        return record is not None and record.kind == "blocked" and not record.prompt_id

    @property
    def may_be_refused(self) -> bool:
        """Our hook has seen its prompt, and nothing shows yet that the user's hooks have let it through."""
        return self.state == "prompted" and not self.is_notification and not self.last_record

    @property
    def is_in_mid_message(self) -> bool:
        """The model's message, or its tools, were still under way at the last record."""
        return not self.closed and self.last_record is not None and self.last_record.kind == "working"

    @property
    def is_written(self) -> bool:
        """Whether its last record is on disk. claude closes only a round that it has seen through."""
        match self.last_record:
            case Fact("interrupted" | "output" | "command_failed" | "not_delivered"):
                return True
            case Fact("api_error") if isinstance(self.stop, sig.ApiFailed):
                return True
        return self.closed or self.is_refused

    def give_to(self, owner: Owner) -> None:
        self.owner = owner

    def gather(self, *, is_tick: bool) -> None:
        """One more notification joins it."""
        self.is_tick = self.is_tick and is_tick

    def go_on(self) -> None:
        """A tool has started, so any earlier `Stop` was overruled."""
        self.state = "working"
        self.stop = None

    def stop_with(self, hook: sig.Stopped | sig.ApiFailed) -> None:
        self.state = "stopped"
        self.stop = hook

    def record(self, fact: Fact, now: float) -> None:
        if self._is_about_something_else(fact):
            return
        self.recorded_at = now
        self.closed = fact.kind == "closed"
        if fact.message_id:
            self._add_block(fact)
        if fact.kind == "api_error" and self._is_in_long_answer():
            self.unfinished_answer = self.said
        if not self.closed:  # The record before the closing one says how the round ended.
            self.last_record = fact

    def _is_about_something_else(self, fact: Fact) -> bool:
        """A record with no prompt id can be about the round before, or a command typed meanwhile."""
        if fact.prompt_id:
            return False
        if self.state in ("working", "stopped"):
            return True
        # A notice can only be claude's refusal of typed words, and then it is the first record.
        return fact.kind == "notice" and (self.last_record is not None or self.is_notification)

    def _is_in_long_answer(self) -> bool:
        """claude lets an answer run out of tokens three times. At the fourth it reports an API error."""
        match self.last_record:
            case Fact("continued"):
                return True
            case Fact("answered"):
                return self._is_continuation
        return False

    def _add_block(self, fact: Fact) -> None:
        last = self.last_record
        if last is None or last.message_id != fact.message_id:
            self._is_continuation = last is not None and last.kind == "continued"
            self._continues = self.said if self._is_continuation else ""
            self.unfinished_answer = ""
            self._blocks = []
        self._blocks.append(fact.text)
