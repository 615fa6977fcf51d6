"""The machine that decides. It does no I/O and reads no clock: inputs go in, and effects come out.

claude's main agent works on one prompt at a time, in a *round*, with *tasks* beside it: subagents, workflows
and shells. A *turn* is a prompt together with the rounds and tasks that it caused. Turns never overlap, and
each one that is submitted or begun gets exactly one `End`.

Three sources report on the work, and none is enough alone. Hooks come at once, but a `Stop` can be overruled
and an interrupt fires none. The status file says when claude rests, but late, and not why. The transcript has
the last word, some 100 ms after the fact. So a turn is over when they agree, or after a stated time of quiet.
It ends only if it is still over once the transcript has been read to its end.

Small machines side by side each follow one thing, and this one connects them:

    delivery.py    typing -> entered -> received, and again for each steer
    rounds.py      prompted -> working -> stopped
    tasks.py       running, then owing a report
    work.py        whose each round and task is
    abort.py       idle -> escaping -> restarting
    steps.py       clearing -> cleared -> asking -> checking, for a turn that is more than one prompt
    approvals.py   waiting, until someone decides

`open_turn.py` reads their states, and says when the turn is over. `endings.py` says how it ended, and
`escaping.py` when to press Escape.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import Literal

from wrapper.claude import signals as sig
from wrapper.claude.input.prompt import NEW_CONVERSATION
from wrapper.protocol.events import BackgroundTask
from wrapper.protocol.states import Origin, StopReason
from wrapper.session.machine import escaping
from wrapper.session.machine import messages as msg
from wrapper.session.machine.abort import Reason
from wrapper.session.machine.delivery import DELIVERY_SECONDS, Delivery
from wrapper.session.machine.endings import ending, ending_at_exit
from wrapper.session.machine.open_turn import DOUBT_SECONDS, OpenTurn, Seen
from wrapper.session.machine.steps import Steps
from wrapper.session.machine.waiting_approvals import Approvals
from wrapper.session.machine.work import Work
from wrapper.transcript.parse.facts import Fact, Ruling

# A timer this late shows that ccw was frozen, and probably claude with it. Such silence proves nothing.
FROZEN_SECONDS = 1.0
PERSON_SECONDS = 5.0  # work that starts this soon after a person's Enter is theirs


class Machine:
    def __init__(
        self,
        new_id: Callable[[], str],
        *,
        stall_seconds: float,
        approval_seconds: float,
        waits_for_limit: bool = False,
    ) -> None:
        self.phase: Literal["booting", "up", "stopping", "dead"] = "booting"  # again after a crash
        self.seen = Seen()
        self.turn: OpenTurn | None = None
        self.queue: deque[msg.Submit] = deque()
        self.approvals = Approvals(approval_seconds)
        self._work = Work()
        self._new_id = new_id
        self._waits_for_limit = waits_for_limit
        self._stall_seconds = stall_seconds
        self._approval_seconds = approval_seconds
        self._person_entered = -math.inf
        self._thawed = -math.inf  # when ccw last went on after it had been frozen
        self._due = math.inf
        self._reading_since: float | None = None  # while a `CatchUp` is under way
        self._now = 0.0
        self._effects: list[msg.Effect] = []

    def step(self, message: msg.Input, now: float) -> list[msg.Effect]:
        self._now, self._effects = now, []
        if now > self._due + FROZEN_SECONDS:
            self._thawed = now
        self._take(message)
        aborting = self.phase != "up" or bool(self.turn and self.turn.abort.is_under_way)
        self._effects += self.approvals.take(message, now, self.seen.mode, aborting=aborting)
        self.seen.has_approval = bool(self.approvals.waiting)
        if self.phase in ("booting", "up"):
            self._adopt_round()
        while self._is_acting and self._act():
            pass
        timers = self._timers(self.turn) if self.turn and self._is_acting else []
        # Regular ticks show a freeze during delivery, whose own timer is too far off to be late.
        is_delivering = timers and self.turn and self.turn.delivery.state != "received"
        pulse = now + FROZEN_SECONDS if is_delivering else math.inf
        self._due = min([self.approvals.due_at, pulse, *(when for when, _ in timers)])
        return self._effects

    def next_tick(self) -> float:
        """When time alone next changes something."""
        return self._due

    def turn_of(self, prompt_id: str, agent_id: str, steered: bool = False) -> str:
        """The turn that a transcript record belongs to: the open one, or none."""
        return self.turn.turn_id if self.turn and self._work.is_own(prompt_id, agent_id, steered) else ""

    @property
    def background_tasks(self) -> list[BackgroundTask]:
        """Those that claude last listed, unless they are known to have ended since."""
        return [
            task for task in self._work.listed if (known := self._work.tasks.get(task.id)) and known.running
        ]

    @property
    def turn_id(self) -> str:
        """Of the open turn, or empty."""
        return self.turn.turn_id if self.turn else ""

    @property
    def shows_dialog(self) -> bool:
        return self.seen.mode == "dialog"

    @property
    def shows_command_dialog(self) -> bool:
        return self.shows_dialog and self.turn is not None and self._work.is_command

    @property
    def _is_acting(self) -> bool:
        return self.phase == "up" and not (self.turn and self.turn.abort.state == "restarting")

    def _over_at(self, turn: OpenTurn) -> float:
        return max(turn.over_at(turn.rest_since(self.seen)), self._thawed + DOUBT_SECONDS)

    # Inputs.

    def _take(self, message: msg.Input) -> None:
        turn = self.turn
        match message:
            case sig.Hook():
                self._hook(message)
            case sig.Status():
                self._status(message)
            case Fact():
                self._fact(message)
            case msg.Request(asked=asked):
                turn_id, calls = self.turn_of(asked.prompt_id, asked.agent_id), [*self._work.tools.values()]
                self._effects.append(self.approvals.open(message, turn_id, calls, self._now))
                self._hook(asked)
            case msg.Progress() if turn:
                turn.last_progress = self._now
            case msg.Submit() if self.phase == "dead":
                self._effects.append(msg.End(message.turn_id, "shutdown", error="the session has ended"))
            case msg.Submit():
                self.queue.append(message)
            case msg.Steer() if turn and turn.takes_steers:
                turn.delivery.steers.append(message)
            case msg.CancelSteer() if turn and message.steer in turn.delivery.steers:
                turn.delivery.steers.remove(message.steer)
            case msg.Interrupt() if turn:
                self._abort(turn, "interrupted")
            case msg.OverBudget() if turn:
                self._abort(turn, "budget")
            case msg.Cancel() if turn and turn.turn_id == message.turn_id:
                self._abort(turn, "interrupted")
            case msg.Cancel() if queued := [r for r in self.queue if r.turn_id == message.turn_id]:
                self.queue.remove(queued[0])
                self._effects.append(msg.End(message.turn_id, "cancelled", error="it was cancelled"))
            case msg.Entered() if turn:
                turn.delivery.move("enter", self._now)
            case msg.NotTaken() if turn and turn.delivery.state == "typing":
                self._end(msg.End(turn.turn_id, "blocked", error=message.why))
            case msg.Checked() if turn and turn.turn_id == message.turn_id:
                turn.steps.take(message)
            case msg.PersonTyped():
                self._person_entered = self._now if message.enter else self._person_entered
                if turn:
                    turn.stopped_by = "person"
            case Ruling(by=None) if turn and turn.stopped_by == "unknown" and not turn.abort.has_escaped:
                turn.stopped_by = "hook"  # it is recorded as a person's no, and nobody pressed a key
            case msg.Attended():
                self.seen.attended = message.attended
            case msg.DialogDrawn():
                self.seen.drawn_at = self._now
            case msg.DialogRead() if turn:
                turn.dialog = message
            case msg.CaughtUp():
                since, self._reading_since = self._reading_since, None
                # Any sign of life during the read has moved the turn's end past the read's start.
                if turn and since and self._is_acting and self._over_at(turn) <= since:
                    self._finish_step(turn)
            case msg.Ready() if self.phase == "booting":
                self.phase = "up"
            case msg.Down() if self.phase in ("booting", "up"):
                self.phase = "stopping" if message.for_good else "booting"
            case msg.Gone() if self.phase != "up":
                self._gone(message)
            case msg.Inherited() if not turn:
                self._open(message.turn_id, "api", Delivery("received", self._now))

    def _hook(self, hook: sig.Hook) -> None:
        if not self.turn and self.phase in ("booting", "up") and isinstance(hook, sig.Compacting):
            self._begin_unasked(by_claude=bool(hook.agent_id), is_command=True)
        turn = self.turn
        delivering = bool(turn and not turn.delivery.is_done)
        self._work.note(hook, self._now, in_turn=bool(turn), delivering=delivering)
        if not turn:
            return
        if isinstance(hook, sig.SessionStarted):
            turn.steps.conversation_began()
        if self._work.is_own_hook(hook):
            turn.last_hook = turn.last_progress = self._now
            if isinstance(hook, sig.Stopped) and not self._work.answer.is_tick:
                turn.idle_since = self._now
        if isinstance(hook, sig.ApiFailed):
            turn.api_failed_at = self._now
        if isinstance(hook, sig.Prompted):
            turn.abort.next_escape = min(turn.abort.next_escape, self._now + escaping.DIALOG_DRAW_SECONDS / 2)
        # Many commands fire no hook of this kind, and any other is their receipt.
        if self._work.is_command or (isinstance(hook, sig.Prompted) and not hook.notifies):
            turn.delivery.move("receipt", self._now)

    def _fact(self, fact: Fact) -> None:
        self._work.record(fact, self._now, in_turn=bool(self.turn))
        if not (turn := self.turn):
            return
        if turn.lingers and fact.kind == "task_ended":
            turn.last_hook = self._now  # whoever waited for it is about to wake
        if self._work.answer.is_refused:
            turn.delivery.steers.clear()
        if fact.kind in ("prompted", "steered") and turn.delivery.state == "entered":
            turn.delivery.move("receipt", self._now)  # its hook was lost, and it runs all the same
        if self._work.is_own(fact.prompt_id, "") and turn.steps.finds_images_missing(fact):
            self._abort(turn, "blocked")

    def _status(self, status: sig.Status) -> None:
        self.seen.mode, self.seen.since = status.mode, self._now - status.age
        if turn := self.turn:
            if self.seen.mode != "dialog":
                turn.abort.dialog_closed()
            if self._work.is_command and self.seen.since >= turn.delivery.since:
                turn.delivery.move("receipt", self._now)
        elif (
            self.phase == "up"
            and self.seen.mode == "busy"
            and self._now - self._person_entered < PERSON_SECONDS
        ):
            self._begin_unasked(by_claude=False, is_command=True)

    def _abort(self, turn: OpenTurn, reason: Reason) -> None:
        turn.deadline, turn.steps.halted = math.inf, turn.steps.halted or reason
        has_finished = (
            self._work.answer.stop and turn.rest_since(self.seen) <= self._now and not turn.expects_more
        )
        if turn.abort.reason or has_finished or turn.is_superseded:
            return
        turn.abort.reason = reason
        turn.delivery.steers.clear()
        if turn.delivery.state == "typing":
            self._end(ending(turn))
        elif turn.delivery.state == "typing_steer":
            turn.delivery.move("give_up", self._now)

    def _gone(self, gone: msg.Gone) -> None:
        while turn := self.turn:
            self._end(ending_at_exit(turn, gone))
            self._adopt_round()
        self._effects += self.approvals.withdraw(self.approvals.waiting)
        self.seen.mode, self._work = "busy", Work()
        if self.phase == "stopping":
            self.phase, error = "dead", gone.error or gone.cause
            reason: StopReason = "not_delivered" if gone.cause == "crashed" else "shutdown"
            self._effects += [msg.End(request.turn_id, reason, error=error) for request in self.queue]
            self.queue.clear()

    # Beginning and ending.

    def _adopt_round(self) -> None:
        if not self.turn and (unowned := self._work.unowned_round):
            self._begin_unasked(by_claude=unowned.is_notification)

    def _begin_unasked(self, *, by_claude: bool, is_command: bool = False) -> None:
        by_person = not by_claude and self._now - self._person_entered < PERSON_SECONDS
        self._person_entered = -math.inf
        origin: Origin = "terminal" if by_person else "agent"
        turn = self._open(self._new_id(), origin, Delivery("received", self._now), is_command)
        self._effects.append(msg.Begin(turn.turn_id, origin))

    def _deliver(self, request: msg.Submit) -> None:
        self._effects.append(msg.Begin(request.turn_id, "api"))
        steps = Steps(request, "clearing" if request.fresh else "asking")
        self._type_step(steps, self._now + (request.timeout or math.inf))

    def _type_step(self, steps: Steps, deadline: float) -> OpenTurn:
        clears = steps.state == "clearing"
        step = msg.Submit(steps.request.turn_id, NEW_CONVERSATION, True) if clears else steps.request
        delivery = Delivery("typing", self._now, keeps_steers=clears, images=len(step.images))
        turn = self._open(step.turn_id, "api", delivery, step.is_command, step.lingers)
        turn.steps, turn.deadline = steps, deadline
        self._effects.append(msg.Type(step.text, images=step.images, pdfs=step.pdfs))
        return turn

    def _open(
        self,
        turn_id: str,
        origin: Origin,
        delivery: Delivery,
        is_command: bool = False,
        lingers: msg.Linger | None = None,
    ) -> OpenTurn:
        now = self._now
        self._work.begin(now, adopts=origin != "api", is_command=is_command, holds_all=bool(lingers))
        self.turn = OpenTurn(
            turn_id,
            origin,
            now,
            self._work,
            delivery,
            Steps(msg.Submit(turn_id, "")),
            last_hook=now,
            last_progress=now,
        )
        # A person at claude's screen sees the wait, and can cancel it.
        self.turn.lingers, self.turn.waits_for_limit = lingers, self._waits_for_limit or origin == "terminal"
        return self.turn

    def _finish_step(self, turn: OpenTurn) -> None:
        match following := turn.steps.after(ending(turn)):
            case msg.End():
                self._end(following)
            case msg.Check():
                self._effects.append(following)
            case msg.Steer():
                turn.delivery.steers.append(following)
            case msg.Submit():
                self._work.end()
                self._type_step(turn.steps, turn.deadline).delivery.steers = turn.delivery.steers

    def _end(self, end: msg.End) -> None:
        own = [approval for approval in self.approvals.waiting if self._work.is_own_hook(approval.asked)]
        self._effects += [*self.approvals.withdraw(own), end]
        self._work.end()
        self.turn = None

    # What the machine does by itself.

    def _act(self) -> bool:
        """Does the next thing that is due, if there is one."""
        turn = self.turn
        # A dialog that a person is looking at is theirs to close.
        if not turn and self.queue and not (self.seen.mode == "dialog" and self.seen.attended):
            self._deliver(self.queue.popleft())
        elif not turn and self._work.tasks.running_agents(own=False):
            self._begin_unasked(by_claude=True)
        elif turn and turn.can_steer(self.seen):
            turn.delivery.move("steer", self._now)
            self._effects.append(msg.Type(turn.delivery.steers.popleft().text, is_steer=True))
        elif turn and (due := [act for when, act in self._timers(turn) if when <= self._now]):
            due[0](turn)
            self._adopt_round()
        else:
            return False
        return True

    def _timers(self, turn: OpenTurn) -> list[tuple[float, Callable[[OpenTurn], None]]]:
        overdue = turn.delivery.overdue_at(self.seen.mode, self.seen.since, aborting=bool(turn.abort.reason))
        return [
            (turn.deadline, lambda turn: self._abort(turn, "timeout")),
            (max(overdue, self._thawed + DELIVERY_SECONDS), self._give_up_delivery),
            (escaping.due_at(turn, self.seen, self._now, self._approval_seconds), self._escape),
            (turn.last_progress + self._stall_seconds, self._report_stall),
            (
                math.inf if self._reading_since or turn.steps.state == "checking" else self._over_at(turn),
                self._catch_up,
            ),
        ]

    def _give_up_delivery(self, turn: OpenTurn) -> None:
        if turn.delivery.has_prompt:
            self._work.queued_words += 1  # claude may well have queued the steer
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
        self._effects.append(msg.Stalled(self._now - turn.last_progress))
        turn.last_progress = math.inf

    def _catch_up(self, turn: OpenTurn) -> None:
        self._reading_since = self._now
        self._effects.append(msg.CatchUp())
