"""The parser of a live session. It gives each event its turn, and gathers what records say about turns."""

from collections.abc import Callable

from msgspec import Struct

from wrapper.protocol.events import Usage
from wrapper.transcript.parse.emitter import Agent
from wrapper.transcript.parse.facts import Fact, Ruling, fact_of
from wrapper.transcript.parse.memory import ParserMemory
from wrapper.transcript.parse.parser import Parser
from wrapper.transcript.parse.rulings import ruling_of
from wrapper.transcript.records.authorship import MADE_UP_MODEL
from wrapper.transcript.records.record_types import (
    CUT_PREFIX,
    FORK_HEADER,
    QUEUE,
    SCHEDULE_FIRED,
    Record,
    TurnRecord,
)

# From a record's prompt id and agent id, and whether it follows words queued in mid-work.
TurnOf = Callable[[str, str, bool], str]
# Whether a record is from before a resume. From the id of the prompt that it is, if any, and its timestamp.
IsOld = Callable[[str, str], bool]


class Spent(Struct):
    """The usage on one assistant record. The last for a message id is the true one."""

    turn_id: str
    message_id: str
    usage: Usage
    model: str = ""


class Gathered(Struct):
    """What a session needs of the records, beside their events."""

    spent: list[Spent] = []
    facts: list[Fact | Ruling] = []
    folders: set[str] = set()  # Where claude worked as it wrote them.


class TurnParser(Parser):
    _needed = frozenset({FORK_HEADER, QUEUE})
    _record_type = TurnRecord

    def __init__(
        self,
        memory: ParserMemory,
        turn_of: TurnOf,
        *,
        is_old: IsOld = lambda *_: False,
        agent_id: str = "",
        debug: bool = True,
    ) -> None:
        super().__init__(memory, agent_id=agent_id, debug=debug)
        self._gathered = Gathered()
        self._turn_of = turn_of
        self._is_old = is_old
        self._steered: str | None = None  # The id of the last prompt whose work took in queued words.

    def take_gathered(self) -> Gathered:
        """All since the last call."""
        gathered = self._gathered
        self._gathered = Gathered()
        return gathered

    def _turn(self, prompt_id: str, agent: Agent) -> str:
        return self._turn_of(prompt_id, agent or "", prompt_id == self._steered)

    def _note(self, record: Record) -> None:
        assert isinstance(record, TurnRecord)
        agent = self._emit.agent
        if isinstance(record.cwd, str):
            self._gathered.folders.add(record.cwd)
        if self._is_old(str(record.turn_prompt_id or ""), record.timestamp):
            self._emit.turn_id = ""  # It says nothing of any turn, and its tokens were not spent now.
            return
        if not agent:
            self._note_fact(record)
        # A steer can change the turn, so this comes after the fact.
        self._emit.turn_id = self._turn(self._prompt_id, agent)
        if record.subtype == SCHEDULE_FIRED:
            self._emit.turn_id = ""  # It comes ahead of its own prompt, and is no part of the one before.
        elif record.type == "user":
            self._note_ruling(record)
        elif record.type == "assistant" and not self._in_parents_call:
            self._note_usage(record)

    def _note_fact(self, record: TurnRecord) -> None:
        fact = fact_of(record, self._prompt_id)
        if fact:
            self._gathered.facts.append(fact)
            if fact.kind == "steered":
                self._steered = self._prompt_id

    def _note_ruling(self, record: TurnRecord) -> None:
        ruling = ruling_of(record, self._memory.tools, self._emit.turn_id)
        if ruling:
            self._gathered.facts.append(ruling)

    def _note_usage(self, record: TurnRecord) -> None:
        message = record.message
        if not message or not message.usage:
            return
        message_id = message.id.removeprefix(CUT_PREFIX) or record.uuid
        model = "" if message.model == MADE_UP_MODEL else message.model
        self._gathered.spent.append(Spent(self._emit.turn_id, message_id, message.usage.total(), model))
