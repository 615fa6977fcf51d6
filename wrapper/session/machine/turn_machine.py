"""The machine that decides. It does no I/O and reads no clock: inputs go in, and effects come out.

claude's main agent works on one prompt at a time, in a *round*, with *tasks* beside it: subagents, workflows
and shells. A *turn* is a prompt together with the rounds and tasks that it caused. Turns never overlap, and
each one that is submitted or begun gets exactly one `End`.

Three sources report on the work, and none is enough alone. Hooks come at once, but a `Stop` can be overruled
and an interrupt fires none. The status file says when claude rests, but late, and not why. The transcript has
the last word, some 100 ms after the fact. So a turn is over when they agree, or after a stated time of quiet.
It ends only if it is still over once the transcript has been read to its end.

Small machines side by side each follow one thing and change only their own state. This one connects them:

    seen.py               claude's status, and whether a person is at its terminal
    work.py               whose each round and task is, by the table in ownership.py
      rounds.py           prompted -> working -> stopped
      tasks.py            running, then owing a report
      schedules.py        the prompts that claude will give itself
      usage_limit.py      clear -> hit -> will_continue
    open_turn.py          the turn that is running
      delivery.py         typing -> entered -> received, and again for each steer
      abort.py            idle -> escaping -> restarting
      steps.py            clearing -> cleared -> asking -> checking, for a turn that is more than one prompt
        check.py          idle -> running -> judged, for the user's check
    waiting_approvals.py  waiting, until someone decides

From their states, `over.py` says when the turn is over, `endings.py` how it ended, and `escaping.py` when to
press Escape.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import Literal, NamedTuple

from msgspec.structs import replace

from wrapper.claude import signals as sig
from wrapper.claude.input.prompt import NEW_CONVERSATION
from wrapper.protocol.events import BackgroundTask
from wrapper.protocol.states import Origin, StopReason
from wrapper.session.machine import escaping, over
from wrapper.session.machine import messages as msg
from wrapper.session.machine.abort import Reason
from wrapper.session.machine.check import Check
from wrapper.session.machine.delivery import DELIVERY_SECONDS, Delivery
from wrapper.session.machine.endings import ending, ending_at_exit
from wrapper.session.machine.open_turn import OpenTurn
from wrapper.session.machine.seen import Seen
from wrapper.session.machine.steps import Steps
from wrapper.session.machine.waiting_approvals import Approvals
from wrapper.session.machine.work import Work
from wrapper.transcript.parse.facts import Fact

# A timer this late shows that ccw was frozen, and probably claude with it. Such silence proves nothing.
FROZEN_SECONDS = 1.0

Phase = Literal["booting", "up", "stopping", "dead"]  # After a crash, claude is booting again.


class _Timer(NamedTuple):
    due_at: float
    act: Callable[[OpenTurn], None]


class Machine:
    def __init__(
        self,
        new_id: Callable[[], str],
        *,
        stall_seconds: float,
        approval_seconds: float,
        waits_for_limit: bool = False,
        check_tries: int = 0,
    ) -> None:
        """`check_tries` is 0 if the user has given no check."""
        self.check_tries = check_tries
        self.phase: Phase = "booting"
        self.seen = Seen()
        self.turn: OpenTurn | None = None
        self.queue: deque[msg.Submit] = deque()
        self.approvals = Approvals(approval_seconds)
        self._work = Work()
        self._new_id = new_id
        self._waits_for_limit = waits_for_limit
        self._stall_seconds = stall_seconds
        self._approval_seconds = approval_seconds
        self._thawed_at = -math.inf  # When ccw last went on after it had been frozen.
        self._cleared: str | None = None  # The turn that may start, or None if any may.
        self._due_at = math.inf
        self._reading_since: float | None = None  # It is set while a `CatchUp` is under way.
        # These two belong to the step that is being taken.
        self._now = 0.0
        self._effects: list[msg.Effect] = []

    def step(self, message: msg.Input, now: float) -> list[msg.Effect]:
        self._now = now
        self._effects = []
        if now > self._due_at + FROZEN_SECONDS:
            self._thawed_at = now
        self._take(message)
        self._effects += self.approvals.take(message, now, self.seen.mode, aborting=self._is_aborting)
        self.seen.note_approvals(self.approvals.waiting, now)
        if self._is_open_for_turns:
            self._adopt_round()
        while self._is_acting and self._act():
            pass
        self._due_at = self._next_due()
        return self._effects

    def next_tick(self) -> float:
        """When time alone next changes something."""
        return self._due_at

    def turn_of(self, prompt_id: str, agent_id: str, steered: bool = False) -> str:
        """The turn that a transcript record belongs to: the open one, or none."""
        return self.turn_id if self._work.is_own_record(prompt_id, agent_id, steered) else ""

    @property
    def background_tasks(self) -> list[BackgroundTask]:
        return self._work.still_running()

    @property
    def turn_id(self) -> str:
        """Of the open turn, or empty."""
        return self.turn.turn_id if self.turn else ""

    def why_stopping(self, turn_id: str) -> Reason | None:
        """Why ccw is stopping this turn, if it is."""
        if self.turn and self.turn.turn_id == turn_id:
            return self.turn.abort.reason
        return None

    @property
    def turn_to_clear(self) -> str:
        """The queued turn that would start now if it were cleared, or empty."""
        if self.turn or not self.queue or self.phase != "up":
            return ""
        return "" if self._is_cleared(self.queue[0]) else self.queue[0].turn_id

    def _is_cleared(self, request: msg.Submit) -> bool:
        return self._cleared in (None, request.turn_id)

    @property
    def shows_dialog(self) -> bool:
        return self.seen.mode == "dialog"

    @property
    def shows_command_dialog(self) -> bool:
        return self.shows_dialog and self.turn is not None and self._work.is_command

    @property
    def is_over_once_caught_up(self) -> bool:
        """Any sign of life during the read has moved the turn's end past the read's start."""
        if self._reading_since is None or not self.turn or not self._is_acting:
            return False
        return self._over_at(self.turn) <= self._reading_since

    @property
    def _is_open_for_turns(self) -> bool:
        """A prompt among claude's arguments begins its turn before the boot is over."""
        return self.phase in ("booting", "up")

    @property
    def _is_acting(self) -> bool:
        is_restarting = self.turn is not None and self.turn.abort.state == "restarting"
        return self.phase == "up" and not is_restarting

    @property
    def _is_aborting(self) -> bool:
        """Whether a dialog that goes now may have been closed by ccw, or by claude's exit."""
        return self.phase != "up" or (self.turn is not None and self.turn.abort.is_under_way)

    # Inputs.

    def _take(self, message: msg.Input) -> None:
        self.seen.take(message, self._now)
        turn = self.turn
        match message:
            case sig.Hook():
                self._take_hook(message)
            case sig.Status():
                self._take_status()
            case Fact():
                self._take_fact(message)
            case msg.Request():
                self._take_request(message)
            case msg.Submit():
                self._enqueue(message)
            case msg.Cancel():
                self._cancel(message.turn_id)
            case msg.Interrupt() if turn:
                self._abort(turn, "interrupted")
            case msg.OverBudget() if turn:
                self._abort(turn, "budget")
            case msg.NotTaken() if turn and turn.delivery.state == "typing":
                self._end(msg.End(turn.turn_id, "blocked", error=message.why))
            case msg.CaughtUp():
                self._caught_up(message)
            case msg.Ready() if self.phase == "booting":
                self.phase = "up"
            case msg.Down() if self._is_open_for_turns:
                self.phase = "stopping" if message.for_good else "booting"
            case msg.Gone() if self.phase != "up":
                self._gone(message)
            case msg.Inherited() if not turn:
                self._open_under_way(message.turn_id, "api")
            case msg.ClearEachTurn():
                self._cleared = ""
            case msg.Cleared():
                self._cleared = message.turn_id
            case _ if turn:
                turn.take(message, self._now)

    def _take_hook(self, hook: sig.Hook) -> None:
        if isinstance(hook, sig.Compacting) and not self.turn and self._is_open_for_turns:
            # A compaction costs tokens and fires no prompt's hook, so it begins a turn here.
            self._begin_unasked(by_claude=bool(hook.agent_id), is_command=True)
        turn = self.turn
        if isinstance(hook, sig.Prompted):
            typed = turn.unconfirmed_words if turn else ""
            by_person = self.seen.person_just_entered(self._now)
            hook = replace(hook, is_scheduled=self._work.is_scheduled(hook, typed=typed, by_person=by_person))
        if turn and self._work.diverts_report(hook):
            turn.ask_for_own_answer()
        self._work.take_hook(hook, self._now, waiting=turn is not None and turn.is_waiting)
        if turn:
            turn.take_hook(hook, self._now)

    def _take_fact(self, fact: Fact) -> None:
        self._work.take_fact(fact, self._now)
        turn = self.turn
        if turn:
            turn.take_fact(fact, self._now)
            if turn.steps.lacks_images:
                self._abort(turn, "blocked")

    def _take_status(self) -> None:
        if self.turn:
            self.turn.take_status(self.seen, self._now)
        elif self.phase == "up" and self.seen.mode == "busy" and self.seen.person_just_entered(self._now):
            # A person's command can show in nothing but the status.
            self._begin_unasked(by_claude=False, is_command=True)

    def _take_request(self, request: msg.Request) -> None:
        asked = request.asked
        turn_id = self.turn_of(asked.prompt_id, asked.agent_id)
        calls = list(self._work.tools.values())
        self._effects.append(self.approvals.open(request, turn_id, calls, self._now))
        self._take_hook(asked)

    def _enqueue(self, request: msg.Submit) -> None:
        if self.phase == "dead":
            self._effects.append(msg.End(request.turn_id, "shutdown", error="the session has ended"))
        else:
            self.queue.append(request)

    def _cancel(self, turn_id: str) -> None:
        if self.turn and self.turn.turn_id == turn_id:
            self._abort(self.turn, "interrupted")
            return
        for request in self.queue:
            if request.turn_id == turn_id:
                self.queue.remove(request)
                self._effects.append(msg.End(turn_id, "cancelled", error="it was cancelled"))
                return

    def _abort(self, turn: OpenTurn, reason: Reason) -> None:
        turn.take_no_further_step(reason)
        if turn.is_aborted or turn.is_superseded or over.has_answered(turn, self.seen, self._now):
            return  # It comes too late, and the turn keeps the ending that it has.
        turn.begin_abort(reason, self._now)
        if turn.delivery.state == "typing":
            self._end(ending(turn))  # claude has not got the prompt, so there is nothing to stop.

    def _caught_up(self, caught_up: msg.CaughtUp) -> None:
        is_over = self.is_over_once_caught_up
        self._reading_since = None
        if is_over and self.turn:
            self.turn.steps.check.note_changes(caught_up.has_changed_files)
            self._finish_step(self.turn)

    def _gone(self, gone: msg.Gone) -> None:
        while self.turn:
            self._end(ending_at_exit(self.turn, gone))
            self._adopt_round()  # What claude took up after that turn needs an ending too.
        self._effects += self.approvals.withdraw(self.approvals.waiting)
        self.seen.claude_gone()
        self._work = Work()
        if self.phase == "stopping":
            self.phase = "dead"
            reason: StopReason = "not_delivered" if gone.cause == "crashed" else "shutdown"
            for request in self.queue:
                self._effects.append(msg.End(request.turn_id, reason, error=gone.error or gone.cause))
            self.queue.clear()

    # Beginning and ending.

    def _adopt_round(self) -> None:
        """What the main agent does while no turn is open gets a turn of its own."""
        unowned = self._work.unowned_round
        if unowned and not self.turn:
            self._begin_unasked(by_claude=unowned.is_by_claude)

    def _begin_unasked(self, *, by_claude: bool, is_command: bool = False) -> None:
        by_person = not by_claude and self.seen.person_just_entered(self._now)
        self.seen.forget_enter()
        origin: Origin = "terminal" if by_person else "agent"
        turn_id = self._new_id()
        self._open_under_way(turn_id, origin, is_command=is_command)
        self._effects.append(msg.Begin(turn_id, origin))

    def _open_under_way(self, turn_id: str, origin: Origin, *, is_command: bool = False) -> None:
        """Opens a turn whose prompt claude already has."""
        steps = Steps(msg.Submit(turn_id, "", is_command), check=Check(self.check_tries))
        self._open(origin, steps.request, steps, Delivery("received", self._now))

    def _deliver(self, request: msg.Submit) -> None:
        self._effects.append(msg.Begin(request.turn_id, "api"))
        steps = Steps(request, "clearing" if request.fresh else "asking", Check.of(request, self.check_tries))
        self._type_step(steps, deadline=self._now + (request.timeout or math.inf), steers=[])

    def _type_step(self, steps: Steps, *, deadline: float, steers: list[msg.Steer]) -> None:
        step = steps.request
        if steps.is_clearing:
            step = msg.Submit(step.turn_id, NEW_CONVERSATION, is_command=True)
        delivery = Delivery(
            "typing",
            self._now,
            deque(steers),
            keeps_steers=steps.is_clearing,
            images=len(step.images),
            text=step.text,
        )
        self._open("api", step, steps, delivery, deadline)
        self._effects.append(msg.Type(step.text, images=step.images, pdfs=step.pdfs))

    def _open(
        self, origin: Origin, step: msg.Submit, steps: Steps, delivery: Delivery, deadline: float = math.inf
    ) -> None:
        now = self._now
        self._work.begin_turn(
            now, adopts=origin != "api", is_command=step.is_command, holds_all=step.lingers is not None
        )
        self.turn = OpenTurn(
            turn_id=step.turn_id,
            origin=origin,
            began=now,
            work=self._work,
            delivery=delivery,
            steps=steps,
            deadline=deadline,
            lingers=step.lingers,
            # A person at claude's screen sees the wait, and can cancel it.
            waits_for_limit=self._waits_for_limit or origin == "terminal",
            last_hook=now,
            last_progress=now,
        )

    def _finish_step(self, turn: OpenTurn) -> None:
        following = turn.steps.after(ending(turn))
        match following:
            case msg.End():
                self._end(following)
            case msg.Validate():
                self._effects.append(following)
            case msg.Verify():
                turn.take(msg.Progress(), self._now)
                self._effects.append(following)
            case msg.Steer():
                turn.delivery.queue_steer(following)
            case msg.Submit():
                # The new conversation is there. The same turn opens afresh, now for its prompt.
                self._work.end_turn()
                self._type_step(turn.steps, deadline=turn.deadline, steers=turn.waiting_steers)

    def _end(self, end: msg.End) -> None:
        own = [approval for approval in self.approvals.waiting if self._work.is_own_hook(approval.asked)]
        self._effects += self.approvals.withdraw(own)
        self._effects.append(end)
        self._work.end_turn()
        self.turn = None

    # What the machine does by itself.

    def _act(self) -> bool:
        """Does the next thing that is due, and says whether there was one."""
        if self.turn:
            return self._act_in_turn(self.turn)
        if self.queue and self._is_cleared(self.queue[0]) and not self.seen.has_watched_dialog:
            self._deliver(self.queue.popleft())
            return True
        if self._work.tasks.running_agents(own=False):
            self._begin_unasked(by_claude=True)  # An earlier turn's subagent has woken.
            return True
        return False

    def _act_in_turn(self, turn: OpenTurn) -> bool:
        if turn.can_steer(self.seen):
            steer = turn.delivery.begin_steer(self._now)
            self._effects.append(msg.Type(steer.text, is_steer=True))
            return True
        for timer in self._timers(turn):
            if timer.due_at <= self._now:
                timer.act(turn)
                self._adopt_round()
                return True
        return False

    def _timers(self, turn: OpenTurn) -> list[_Timer]:
        """When several are due, the earlier in this list goes first."""
        overdue_at = turn.delivery.overdue_at(self.seen, aborting=turn.is_aborted)
        awaits_answer = self._reading_since is not None or turn.steps.awaits_result
        return [
            _Timer(turn.deadline, self._time_out),
            _Timer(max(overdue_at, self._thawed_at + DELIVERY_SECONDS), self._give_up_delivery),
            _Timer(escaping.due_at(turn, self.seen, self._now, self._approval_seconds), self._escape),
            _Timer(turn.last_progress + self._stall_seconds, self._report_stall),
            _Timer(math.inf if awaits_answer else self._over_at(turn), self._catch_up),
        ]

    def _next_due(self) -> float:
        moments = [self.approvals.due_at]
        if self.turn and self._is_acting:
            moments += [timer.due_at for timer in self._timers(self.turn)]
            if self.turn.is_delivering:
                # Only a late tick shows a freeze, and the delivery's own timer is too far off to be late.
                moments.append(self._now + FROZEN_SECONDS)
        return min(moments)

    def _over_at(self, turn: OpenTurn) -> float:
        return max(over.over_at(turn, self.seen), self._thawed_at + over.DOUBT_SECONDS)

    def _time_out(self, turn: OpenTurn) -> None:
        self._abort(turn, "timeout")

    def _give_up_delivery(self, turn: OpenTurn) -> None:
        if turn.delivery.has_prompt:
            self._work.expect_queued_words()  # claude may well have queued the steer.
            turn.delivery.move("give_up", self._now)
        elif turn.delivery.state == "entered":
            # A claude that is only slow would still run the prompt, and `not_delivered` would be untrue.
            self._effects.append(turn.abort.restart("claude did not confirm the prompt"))
        else:
            error = "claude's input box did not take the prompt; `ccw doctor` may say why"
            self._end(msg.End(turn.turn_id, "not_delivered", error=error))

    def _escape(self, turn: OpenTurn) -> None:
        self._effects += escaping.press(turn, self.seen, self._now)

    def _report_stall(self, turn: OpenTurn) -> None:
        self._effects.append(turn.report_stall(self._now))

    def _catch_up(self, turn: OpenTurn) -> None:
        self._reading_since = self._now
        self._effects.append(msg.CatchUp())
