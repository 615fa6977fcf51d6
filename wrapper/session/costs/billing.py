"""Books what claude spends, and stops the turn that reaches a cap."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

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

# How often a turn that has reached its cap is checked for work that still has to be stopped.
LOOK_AGAIN_SECONDS = 0.1
# These endings have a cause of their own, which a cap that was reached meanwhile must not hide.
OWN_CAUSES = ("interrupted", "timeout", "crashed", "shutdown")


class _Submitted(NamedTuple):
    cap: float | None = None
    is_command: bool = False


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
        self.turn_cap = settings.max_cost_usd
        self.spent_in_this_run = 0.0
        self._journal = journal
        self._machine = machine
        self._turns = turns
        self._step = step
        self._tasks = tasks
        self._day = ""  # the UTC date that `_spent_on_day` is for
        self._spent_on_day = 0.0
        self._submitted: dict[str, _Submitted] = {}
        self._stopped: dict[str, str] = {}  # why each of these turns fails as `budget`

    def submitted(self, turn_id: str, cap: float | None, *, is_command: bool) -> None:
        self._submitted[turn_id] = _Submitted(cap, is_command)

    def begin_turn(self, begin: msg.Begin, why_unmetered: str) -> None:
        """`why_unmetered` says why claude gives no figures, if it does not."""
        submitted = self._submitted.get(begin.turn_id, _Submitted())
        if why_unmetered:
            self.budget.begin_turn(begin.origin, None)
        else:
            self.budget.begin_turn(begin.origin, submitted.cap)
            self._turns.set_cost(begin.turn_id, 0.0)

        refusal = ""
        if submitted.cap and why_unmetered:
            refusal = f"its cap cannot be kept: {why_unmetered}"
        elif begin.origin == "api" and not submitted.is_command:  # A command such as /cost spends nothing.
            refusal = self._refusal_of_turn()
        if refusal:
            # The prompt is not typed at all: it would stay in the conversation, and be acted on later.
            self._stopped[begin.turn_id] = refusal
            self._step(msg.OverBudget())

    def end_turn(self, end: msg.End) -> msg.End:
        """To claude, a refused request is an empty answer or an API error. Returns the true ending."""
        self._submitted.pop(end.turn_id, None)
        why = self._stopped.pop(end.turn_id, "")
        if not why or end.stop_reason in OWN_CAUSES:
            return end
        return replace(end, stop_reason="budget", error=why)

    def lose_count(self) -> None:
        """A part of a turn's cost must not pass for the whole."""
        if self._machine.turn:
            self._turns.set_cost(self._machine.turn.turn_id, None)

    def book(self, charges: Sequence[Charge]) -> None:
        """Stored at once, so that a kill in the middle of a turn loses nothing."""
        if not charges:
            return
        for charge in charges:
            self._book(charge)
        self._journal.commit()
        self._stop_turn(self._refusal_of_turn())

    def _book(self, charge: Charge) -> None:
        self._spent_on_day = self._spent_today() + charge.usd
        self.spent_in_this_run += charge.usd
        self._journal.add_cost(charge.model, Usage(), charge.usd, unknown_price=charge.unknown_price)
        turn_id = self._assign(charge.agent_id)
        if turn_id:
            self._turns.charge(turn_id, charge.usd, unknown_price=charge.unknown_price)
        self.budget.charge(charge.agent_id, charge.usd, beside_turn=self._is_beside_turn(charge.agent_id))

    def refusal_of_step(self, agent_id: str) -> str:
        """Why this agent may not make its next request, or nothing."""
        is_for_a_turn = bool(self._assign(agent_id))
        beside_turn = self._is_beside_turn(agent_id)
        refusal = self.budget.refusal(agent_id, self._spent_today(), beside_turn=beside_turn)
        if is_for_a_turn:
            self._stop_turn(refusal)
        return refusal

    def refusal_of_request(self) -> str:
        """It does not say whose it is, so it is judged as the latest turn's."""
        refusal = self._refusal_of_turn()
        self._stop_turn(refusal)
        return refusal

    def turn_of(self, agent_id: str) -> str:
        """The turn that this agent's present request is for, if any."""
        turn = self._machine.turn
        if not agent_id and turn and turn.has_lent_main_agent:
            return ""
        return self._machine.turn_of("", agent_id)

    def _is_beside_turn(self, agent_id: str) -> bool:
        return bool(self._machine.turn_id) and not self.turn_of(agent_id)

    def _assign(self, agent_id: str) -> str:
        """As `turn_of`, and a subagent draws on that turn's allowance from now on."""
        turn = self._machine.turn
        turn_id = self.turn_of(agent_id)
        # A turn that claude began by itself takes over subagents that have an allowance already.
        is_asked_for = turn is not None and turn.origin != "agent"
        if agent_id and turn_id and is_asked_for:
            self.budget.adopt(agent_id)
        return turn_id

    def _refusal_of_turn(self) -> str:
        return self.budget.refusal("", self._spent_today())

    def _spent_today(self) -> float:
        today, _, _ = timestamp().partition("T")
        if today != self._day:
            self._day = today
            self._spent_on_day = self._journal.cost_since(today)
        return self._spent_on_day

    def _stop_turn(self, why: str) -> None:
        turn = self._machine.turn
        if why and turn and turn.turn_id not in self._stopped:
            self._stopped[turn.turn_id] = why
            self._tasks.start_soon(self._end_its_work, turn.turn_id)

    async def _end_its_work(self, turn_id: str) -> None:
        """With no tool or subagent running, claude stops by itself, and its last answer is kept."""
        while self._machine.turn and self._machine.turn.turn_id == turn_id:
            if self._machine.turn.has_work_under_way:
                self._step(msg.OverBudget())
            await anyio.sleep(LOOK_AGAIN_SECONDS)
