"""What the mod sends to ccw, and what ccw answers."""

from typing import Any, Literal

import msgspec

from wrapper.claude.hooks.payloads import decode


class Shape(msgspec.Struct, rename="camel", kw_only=True):
    pass


class Dollars(Shape):
    usd: float = 0.0
    has_unknown_price: bool = False  # some of it is for a model that claude does not know


class Context(Shape):
    percent: float | None = None


class Subagent(Shape):
    id: str
    model: str = ""
    cost: Dollars = msgspec.field(default_factory=Dollars)


class Reading(Shape):
    """claude's own figures, as `/cost` and the status line have them."""

    number: int  # reports can overtake one another
    conversation: str
    started_at: float
    model: str
    cost: Dollars
    context: Context
    agents: list[Subagent]
    is_model_unknown: bool = False  # asked once for each model, and only where the answer may matter


class _Report(Shape, tag_field="kind", tag=str.lower):
    pass


class Start(_Report):
    """The mod has been loaded, or loaded again."""

    reading: Reading


class Watch(_Report):
    """Held until ccw wants another reading, and then answered with `Orders`."""

    reading: Reading


class End(_Report):
    """The last reading before claude exits, or swaps its conversation and with it its total."""

    reading: Reading


class Request(_Report):
    """A model request is about to leave: an agent's next step, or with `url` any that claude sends."""

    reading: Reading
    agent_id: str = ""
    url: str = ""

    @property
    def is_free(self) -> bool:
        return "count_tokens" in self.url or "count-tokens" in self.url


class Piece(Shape):
    kind: Literal["text", "thinking"]
    index: int  # of its block in the response
    position: int  # among all of the step's chunks, with or without words
    text: str


class Words(_Report, kw_only=True):
    agent_id: str = ""
    step: str
    pieces: list[Piece]


class Response(_Report, kw_only=True):
    reading: Reading
    agent_id: str = ""
    step: str
    whole: bool  # it was not cut or interrupted, and all of its words were sent


class Row(Shape):
    """A finished block of a response, which claude will write to its transcript under this uuid."""

    uuid: str
    time: str
    content: list[Any]


class Rows(_Report, kw_only=True):
    """Sent at each call, before it can be asked about: the rows of its response since the last report."""

    agent_id: str = ""
    step: str
    follows: str = ""  # the uuid of the prompt or result that the response answers
    follows_result: bool = False
    rows: list[Row]


class Renamed(_Report):
    """A gateway can answer under another name than the one that claude has asked for, and prices."""

    asked: str
    answered: str


class Allowed(_Report):
    """A hook or a person has allowed a call. Nothing else tells of that until the call has ended."""

    call: str
    source: str

    @property
    def by(self) -> Literal["hook", "terminal"]:
        return "terminal" if self.source.startswith("user") else "hook"


class Refused(_Report):
    """Another mod has refused a call that was about to run. The transcript has it as the tool's own error."""

    call: str
    tool: str
    agent_id: str = ""


class Trusted(_Report):
    """Proves that no organisation's guard stands before the mod, which would keep prompts' files from it."""


class Hide(_Report):
    """Something on its way to the model or the transcript. With `tool`, it is that tool's result."""

    value: Any
    tool: str = ""
    call: str = ""  # its id


class Reveal(_Report):
    """A tool call that is about to run: its input, with the tool's name beside it."""

    value: dict[str, Any]


WithReading = Start | Watch | End | Request | Response
Report = WithReading | Words | Rows | Renamed | Allowed | Refused | Trusted | Hide | Reveal
Change = tuple[tuple[str | int, ...], str]  # the path to a string, and its replacement


class Orders(Shape):
    enforcing: bool
    wants_words: bool
    notice: str = ""  # for the person at claude's screen
    flushes: int = 0  # each change makes claude write out its transcript


class Verdict(Shape):
    refusal: str = ""
    changes: list[Change] = []


_REPORT: "msgspec.json.Decoder[Report]" = msgspec.json.Decoder(Report)


def parse(body: bytes) -> Report:
    return decode(body, _REPORT)
