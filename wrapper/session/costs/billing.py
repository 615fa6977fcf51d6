"""Books what claude spends, and stops the turn that reaches a cap."""

from collections.abc import Callable, Sequence

import anyio
from anyio.abc import TaskGroup
from msgspec.structs import replace

from wrapper.base.clock import timestamp
from wrapper.claude.mod.ledger import Charge
from wrapper.config.settings import Settings
from wrapper.protocol.events import Usage
from wrapper.session.costs.caps import Budget
from wrapper.session.machine import messages as msg
from wrapper.session.machine.turn_machine import Machine
from wrapper.session.turns.turn_log import Turns
from wrapper.store.journal import Journal

LOOK_AGAIN_SECONDS = 0.1


class Costs:
    def __init__(
        self,
        settings: Settings,
        journal: Journal,
        machine: Machine,
        turns: Turns,
        step: Callable[[msg.Input], None],
        tasks: TaskGroup,
    ) -> None:
        self.budget = Budget(settings.max_cost_usd, settings.daily_cost_usd)
        self.spent_in_this_run = 0.0
        self._journal = journal
        self._machine = machine
        self._turns = turns
        self._step = step
        self._tasks = tasks
        self._today = ("", 0.0)
        self._submitted: dict[str, tuple[float | None, bool]] = {}  # the cap, and whether it is a command
        self._stopped: dict[str, str] = {}  # why each of these turns fails as `budget`

    def submitted(self, turn_id: str, cap: float | None, *, is_command: bool) -> None:
        self._submitted[turn_id] = cap, is_command

    def begin_turn(self, begin: msg.Begin, why_unmetered: str) -> None:
        cap, is_command = self._submitted.get(begin.turn_id, (None, False))
        self.budget.begin_turn(begin.origin, None if why_unmetered else cap)
        if not why_unmetered:
            self._turns.set_cost(begin.turn_id, 0.0)
        refusal = self._refusal("") if begin.origin == "api" and not is_command else ""
        if cap and why_unmetered:
            refusal = f"its cap cannot be kept: {why_unmetered}"
        if refusal:
            # The prompt is not typed at all: it would stay in the conversation, and be acted on later.
            self._stopped[begin.turn_id] = refusal
            self._step(msg.OverBudget())

    def end_turn(self, end: msg.End) -> msg.End:
        """To claude, a refused request is an empty answer or an API error. Returns the true ending."""
        self._submitted.pop(end.turn_id, None)
        why = self._stopped.pop(end.turn_id, "")
        is_overruled = why and end.stop_reason not in ("interrupted", "timeout", "crashed", "shutdown")
        return replace(end, stop_reason="budget", error=why) if is_overruled else end

    def lose_count(self) -> None:
        """A part of a turn's cost must not pass for the whole."""
        if self._machine.turn:
            self._turns.set_cost(self._machine.turn.turn_id, None)

    def book(self, charges: Sequence[Charge]) -> None:
        """Stored at once, so that a kill in the middle of a turn loses nothing."""
        if not charges:
            return
        for usd, model, agent_id in charges:
            self._today = timestamp()[:10], self._spent_today() + usd
            self.spent_in_this_run += usd
            self._journal.add_cost(model, Usage(), usd)
            if turn_id := self._assign(agent_id):
                self._turns.charge(turn_id, usd)
            self.budget.charge(agent_id, usd, beside_turn=self._is_beside_turn(agent_id))
        self._journal.commit()
        self._stop_turn(self._refusal(""))

    def refusal_of_step(self, agent_id: str) -> str:
        is_for_a_turn = self._assign(agent_id)
        beside_turn = self._is_beside_turn(agent_id)
        refusal = self.budget.refusal(agent_id, self._spent_today(), beside_turn=beside_turn)
        if is_for_a_turn:
            self._stop_turn(refusal)
        return refusal

    def refusal_of_request(self) -> str:
        """It does not say whose it is, so it is judged as the latest turn's."""
        refusal = self._refusal("")
        self._stop_turn(refusal)
        return refusal

    def turn_of(self, agent_id: str) -> str:
        """The turn that this agent's present request is for, if any."""
        turn = self._machine.turn
        is_for_no_turn = not agent_id and turn and turn.work.unowned_round
        return "" if is_for_no_turn else self._machine.turn_of("", agent_id)

    def _is_beside_turn(self, agent_id: str) -> bool:
        return bool(self._machine.turn_id) and not self.turn_of(agent_id)

    def _assign(self, agent_id: str) -> str:
        """As `turn_of`, and a subagent draws on that turn's allowance from now on."""
        turn, turn_id = self._machine.turn, self.turn_of(agent_id)
        if agent_id and turn and turn_id and turn.origin != "agent":
            self.budget.adopt(agent_id)
        return turn_id

    def _refusal(self, agent_id: str) -> str:
        return self.budget.refusal(agent_id, self._spent_today())

    def _spent_today(self) -> float:
        if (day := timestamp()[:10]) != self._today[0]:
            self._today = day, self._journal.cost_since(day)
        return self._today[1]

    def _stop_turn(self, why: str) -> None:
        turn = self._machine.turn
        if why and turn and turn.turn_id not in self._stopped:
            self._stopped[turn.turn_id] = why
            self._tasks.start_soon(self._end_its_work, turn.turn_id)

    async def _end_its_work(self, turn_id: str) -> None:
        """With no tool or subagent running, claude stops by itself, and its last answer is kept."""
        while (turn := self._machine.turn) and turn.turn_id == turn_id:
            if turn.work.tools or turn.expects_more:
                self._step(msg.OverBudget())
            await anyio.sleep(LOOK_AGAIN_SECONDS)
