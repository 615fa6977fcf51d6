"""A round: the main agent's work on one prompt, or on several notifications that it answers together."""

import math
from dataclasses import dataclass
from typing import Literal

from wrapper.claude import signals as sig
from wrapper.transcript.facts import Fact


@dataclass(eq=False)
class Round:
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
    said: str = ""  # in all blocks of the last message, and in the messages that it continues

    def record(self, fact: Fact, now: float) -> None:
        last = self.last_record
        if not fact.prompt_id and (self.state in ("working", "stopped") or (fact.kind == "notice" and last)):
            return  # about something else, such as a command that a person typed meanwhile
        self.recorded_at, self.closed = now, fact.kind == "closed"
        if fact.message_id:
            self.said = _joined(self.said, last, fact)
        self.last_record = last if self.closed else fact

    @property
    def is_refused(self) -> bool:
        """A hook kept its prompt from the model."""
        return self.last_record is not None and (self.last_record.kind, self.last_record.prompt_id) == (
            "blocked",
            "",
        )

    @property
    def may_be_refused(self) -> bool:
        return self.state == "prompted" and not (self.is_notification or self.last_record)

    @property
    def is_written(self) -> bool:
        """Whether its last record is on disk. claude closes only a round that it has seen through."""
        match self.last_record:
            case Fact("interrupted" | "output" | "not_delivered"):
                return True
            case Fact("api_error") if self.state == "stopped":  # after a tool call, claude goes on from one
                return True
        return self.closed or self.is_refused


def _joined(said: str, last: Fact | None, block: Fact) -> str:
    """As `claude -p` joins blocks: directly, or as paragraphs where a thought stands between them."""
    if not last or (last.kind != "continued" and last.message_id != block.message_id):
        return block.text
    is_paragraph = said and block.text and last.message_id and not last.text
    return f"{said.rstrip()}\n\n{block.text}" if is_paragraph else said + block.text
