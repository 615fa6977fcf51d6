"""The parser of a live session. It gives each event its turn, and gathers what records say about turns."""

from collections.abc import Callable

from msgspec import Struct

from wrapper.protocol.events import Usage
from wrapper.transcript.parse.emitter import Agent
from wrapper.transcript.parse.facts import Fact, Ruling, fact_of, ruling_of
from wrapper.transcript.parse.memory import Memory
from wrapper.transcript.parse.parser import Parser
from wrapper.transcript.records.authorship import MADE_UP_MODEL
from wrapper.transcript.records.record_types import CUT_PREFIX, FORK_HEADER, QUEUE, TurnRecord

# From a record's prompt id and agent id, and whether it follows words queued in mid-work.
TurnOf = Callable[[str, str, bool], str]
# Whether a record is from before a resume. From the id of the prompt that it is, if any, and its timestamp.
IsOld = Callable[[str, str], bool]


class Spent(Struct, gc=False):
    """The usage on one assistant record. The last for a message id is the true one."""

    turn_id: str
    message_id: str
    usage: Usage
    model: str = ""


class TurnParser(Parser):
    _needed = frozenset({FORK_HEADER, QUEUE})
    _record_type = TurnRecord

    def __init__(
        self,
        memory: Memory,
        turn_of: TurnOf,
        *,
        is_old: IsOld = lambda *_: False,
        agent_id: str = "",
        debug: bool = True,
    ) -> None:
        super().__init__(memory, agent_id=agent_id, debug=debug)
        self.spent: list[Spent] = []
        self.facts: list[Fact | Ruling] = []
        self.folders: set[str] = set()
        self._turn_of = turn_of
        self._is_old = is_old
        self._steered: str | None = None  # the prompt id
        self._note = self._gather

    def _turn(self, prompt_id: str, agent: Agent) -> str:
        return self._turn_of(prompt_id, agent or "", prompt_id == self._steered)

    def _gather(self, record: TurnRecord) -> None:
        agent, message = self._emit.agent, record.message
        if type(record.cwd) is str:
            self.folders.add(record.cwd)
        if self._is_old(str(record.turn_prompt_id or ""), record.timestamp):
            self._emit.turn_id = ""  # It says nothing of any turn, and its tokens were not spent now.
            return
        if not agent and (fact := fact_of(record, self._prompt_id)):
            self.facts.append(fact)
            self._steered = self._prompt_id if fact.kind == "steered" else self._steered
        self._emit.turn_id = turn_id = self._turn(self._prompt_id, agent)
        if record.type == "user":
            if ruling := ruling_of(record, self._memory.tools, turn_id):
                self.facts.append(ruling)
        elif record.type == "assistant" and message and message.usage and not self._in_parents_call:
            named = message.id.removeprefix(CUT_PREFIX) or record.uuid
            model = "" if message.model == MADE_UP_MODEL else message.model
            self.spent.append(Spent(turn_id, named, message.usage.total(), model))
