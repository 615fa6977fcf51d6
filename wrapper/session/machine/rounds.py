"""A round: the main agent's work on one prompt, or on several notifications that it answers together."""

import math
from typing import Literal

from msgspec import Struct, field

from wrapper.claude import signals as sig
from wrapper.transcript.parse.facts import Fact, join_blocks


class Round(Struct, eq=False):
    owner: Literal["turn", "nobody", "past"]
    began: float
    # As the hooks tell it. A turn opens with a round in one of the first two, which its prompt then replaces.
    state: Literal["command", "unprompted", "prompted", "working", "stopped"] = "unprompted"
    is_notification: bool = False
    is_tick: bool = False  # of a monitor, which goes on
    stop: sig.Stopped | sig.ApiFailed | None = None
    # As the transcript tells it.
    last_record: Fact | None = None
    recorded_at: float = math.inf
    closed: bool = False
    _blocks: list[str] = field(default_factory=list)  # the text of each record of the last message
    _continues: str = ""  # the messages before it that ran out of tokens

    @property
    def said(self) -> str:
        return self._continues + join_blocks(self._blocks)

    def record(self, fact: Fact, now: float) -> None:
        last = self.last_record
        is_aside = fact.kind == "notice" and (last or self.is_notification)
        if not fact.prompt_id and (self.state in ("working", "stopped") or is_aside):
            return  # about something else: the round before, or a command that a person typed meanwhile
        self.recorded_at, self.closed = now, fact.kind == "closed"
        if fact.message_id:
            if not last or last.message_id != fact.message_id:
                self._continues = self.said if last and last.kind == "continued" else ""
                self._blocks = []
            self._blocks.append(fact.text)
        self.last_record = last if self.closed else fact

    @property
    def is_refused(self) -> bool:
        """A hook kept its prompt from the model."""
        record = self.last_record
        return record is not None and record.kind == "blocked" and not record.prompt_id

    @property
    def may_be_refused(self) -> bool:
        return self.state == "prompted" and not (self.is_notification or self.last_record)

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
