"""The turn state machine. It does no I/O and reads no clock: inputs go in, effects come out.

Every turn that is submitted or begun gets exactly one `End`, and turns never overlap.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import Literal

from wrapper.claude import signals as sig
from wrapper.protocol.states import Origin, StopReason
from wrapper.session import messages as msg
from wrapper.session.open_turn import OpenTurn

DELIVERY_SECONDS = 20.0
STEER_RECEIPT_SECONDS = 5.0  # older releases send none
ESCAPE_EVERY_SECONDS = 1.0  # over claude's double-press window, in which a second Escape opens a menu
ESCAPE_SECONDS = 15.0  # a claude that ignores Escape for this long is restarted
DIALOG_DRAW_SECONDS = 0.4
APPROVAL_FIRST_SECONDS = 3.0  # a dialog that is also an approval is denied through its hook
PERSON_SECONDS = 5.0  # work that starts this soon after a person's Enter is theirs
REMEMBERED_PROMPTS = 4096


class Machine:
    def __init__(
        self, new_id: Callable[[], str], *, tailing: bool, stall_seconds: float, approval_seconds: float
    ) -> None:
        self.phase: Literal["booting", "up", "stopping", "dead"] = "booting"  # again after a crash
        self.mode = "busy"
        self.turn: OpenTurn | None = None
        self.queue: deque[msg.Submit] = deque()
        self._new_id = new_id
        self._tailing = tailing
        self._stall_seconds = stall_seconds
        self._dialog_seconds = approval_seconds + APPROVAL_FIRST_SECONDS
        self._mode_since = -math.inf
        self._attended = False
        self._person_entered = -math.inf
        self._past_prompts: dict[str, None] = {}
        self._ticket = 0  # changes with every sign of life, which makes an earlier `Settle` void
        self._settling = -1
        self._restarting = False
        self._now = 0.0
        self._effects: list[msg.Effect] = []

    def step(self, message: msg.Input, now: float) -> list[msg.Effect]:
        self._now, self._effects = now, []
        self._take(message)
        if self.phase == "up" and not self._restarting:
            self._advance()
        return self._effects

    def next_tick(self) -> float:
        """When time alone next changes something."""
        if self.phase != "up" or self._restarting or not self.turn:
            return math.inf
        return min(when for when, _ in self._timers(self.turn))

    def turn_of(self, prompt_id: str) -> str:
        """The turn that a transcript record belongs to. Nothing joins a turn that has ended."""
        turn = self.turn
        if turn and not turn.replays_history:
            if turn.is_command and not turn.reached_model:
                return turn.turn_id  # a command's records have no prompt id of their own
            held_back = turn.successor and turn.successor.prompt_id == prompt_id
            if prompt_id and prompt_id not in self._past_prompts and not held_back:
                # No hook announces a prompt that claude had queued.
                return turn.turn_id
        elif prompt_id and not (turn and prompt_id in turn.prompt_ids):
            self._retire_prompt(prompt_id)
        return turn.turn_id if turn and prompt_id in turn.prompt_ids else ""

    def _take(self, message: msg.Input) -> None:
        turn = self.turn
        match message:
            case sig.Hook():
                self._hook(message)
            case sig.Status():
                self._status(message)
            case sig.Recorded() if turn:
                turn.answers_recorded = min(turn.answers_recorded + 1, len(turn.answers))
            case msg.Progress() if turn:
                turn.last_progress, turn.stall_reported = self._now, False
            case msg.Submit() if self.phase == "dead":
                self._effects.append(msg.End(message.turn_id, "shutdown", error="the session has ended"))
            case msg.Submit():
                self.queue.append(message)
            case msg.Steer() if turn and not turn.abort and not turn.successor:
                turn.steers.append(message.text)
                self._ticket += 1
            case msg.Interrupt() if turn:
                self._abort(turn, "interrupted")
            case msg.Entered() if turn and turn.delivery == "typing":
                turn.delivery, turn.delivery_since = "entered", self._now
            case msg.PersonEntered():
                self._person_entered = self._now
            case msg.Attended():
                self._attended = message.attended
            case msg.Settled() if turn and message.ticket == self._ticket == self._settling:
                if self.phase == "up" and turn.is_over(message.verdict, self._rest_since, self._now):
                    self._end(turn.ending(message.verdict))
                else:
                    turn.looked_at = self._now
                    self._ticket += 1
            case msg.Ready() if self.phase == "booting":
                self.phase = "up"
            case msg.Down() if self.phase in ("booting", "up"):
                self.phase = "stopping" if message.for_good else "booting"
            case msg.Buried() if self.phase != "up":
                self._bury(message)
            case msg.Inherited() if not turn:
                self.turn = OpenTurn(message.turn_id, self._now)

    def _hook(self, hook: sig.Hook) -> None:
        if self.turn and self.turn.successor and not hook.agent_id:
            self._end(self.turn.ending(sig.Verdict()))  # claude would not wait for us any longer
        if not self.turn and self.phase in ("booting", "up") and self._starts_work(hook):
            self._begin_unasked(is_command=isinstance(hook, sig.Compacting), own=_is_claudes_own(hook))
        elif self.turn and isinstance(hook, sig.Prompted):
            if not self.turn.is_continued_by(hook, self.mode == "rest"):
                self.turn.successor = hook
                self._ticket += 1
                return
            self.turn.next_escape = min(self.turn.next_escape, self._now + DIALOG_DRAW_SECONDS / 2)
        if turn := self.turn:
            turn.note(hook)
            turn.last_hook = turn.last_progress = self._now
            turn.stall_reported = False
            self._ticket += 1
            is_ours = isinstance(hook, sig.Prompted) and not hook.notifies
            if (turn.delivery == "entered" and is_ours) or turn.command_is_unconfirmed:
                turn.delivery, turn.received = "", True

    def _starts_work(self, hook: sig.Hook) -> bool:
        if isinstance(hook, sig.SubagentStarted):  # one that had paused for a shell of its own wakes up
            return True
        if isinstance(hook, sig.Prompted | sig.Compacting):
            return not hook.agent_id
        is_work = isinstance(hook, sig.ToolStarted | sig.Stopped | sig.ApiFailed) and not hook.agent_id
        return is_work and hook.prompt_id not in self._past_prompts

    def _status(self, status: sig.Status) -> None:
        self.mode, self._mode_since = status.mode, self._now - status.age
        self._ticket += 1
        turn = self.turn
        if turn and not turn.abort and self.mode != "dialog":
            turn.escaping_since = math.inf
        if turn and turn.command_is_unconfirmed:
            # Many commands fire no hook. A status that is newer than Enter is their receipt.
            if self._mode_since >= turn.delivery_since:
                turn.delivery, turn.received = "", True
        elif not turn and self.phase == "up" and self.mode == "busy" and self._by_person():
            self._begin_unasked(is_command=True, own=False)

    @property
    def _rest_since(self) -> float:
        return self._mode_since if self.mode == "rest" else math.inf

    def _by_person(self) -> bool:
        return self._now - self._person_entered < PERSON_SECONDS

    def _begin_unasked(self, *, is_command: bool, own: bool) -> None:
        origin: Origin = "terminal" if self._by_person() and not own else "agent"
        self._person_entered = -math.inf
        self._begin(OpenTurn(self._new_id(), self._now, is_command), origin)

    def _begin(self, turn: OpenTurn, origin: Origin) -> None:
        turn.last_hook = turn.last_progress = self._now
        self.turn = turn
        self._ticket += 1
        self._effects.append(msg.Begin(turn.turn_id, origin))

    def _abort(self, turn: OpenTurn, reason: StopReason) -> None:
        turn.deadline = math.inf
        finished = turn.successor or (turn.result and self.mode == "rest" and not turn.expects_more)
        if turn.abort or finished:
            return
        turn.abort = reason
        turn.steers.clear()
        self._ticket += 1
        if turn.delivery == "typing":
            turn.delivery = ""
            if not turn.received:
                self._end(turn.ending(sig.Verdict()))

    def _end(self, end: msg.End) -> None:
        assert self.turn
        successor = self.turn.successor
        for prompt_id in self.turn.prompt_ids:
            self._retire_prompt(prompt_id)
        self.turn = None
        self._effects.append(end)
        if successor:
            self._hook(successor)

    def _retire_prompt(self, prompt_id: str) -> None:
        self._past_prompts[prompt_id] = None
        if len(self._past_prompts) > REMEMBERED_PROMPTS:
            del self._past_prompts[next(iter(self._past_prompts))]

    def _bury(self, burial: msg.Buried) -> None:
        reason: StopReason
        while turn := self.turn:
            answered = turn.successor or (turn.recorded and not turn.expects_more)
            if answered or turn.abort:
                self._end(turn.ending(sig.Verdict()))
            elif burial.stop_reason == "quit" and turn.is_command and not turn.reached_model:
                self._end(msg.End(turn.turn_id, "command"))
            elif self._restarting and not turn.received:
                self._end(msg.End(turn.turn_id, "not_delivered", error="claude did not confirm the prompt"))
            else:
                reason = "crashed" if burial.stop_reason == "crashed" else "shutdown"
                self._end(msg.End(turn.turn_id, reason, error=burial.error or reason))
        self.mode, self._restarting = "busy", False
        if self.phase == "stopping":
            self.phase = "dead"
            reason = "not_delivered" if burial.stop_reason == "crashed" else "shutdown"
            while self.queue:
                self._effects.append(
                    msg.End(self.queue.popleft().turn_id, reason, error=burial.error or reason)
                )

    def _advance(self) -> None:
        while not self._restarting:
            turn = self.turn
            # A dialog that a person is looking at is theirs to close.
            if not turn and self.queue and not (self.mode == "dialog" and self._attended):
                self._deliver(self.queue.popleft())
            elif turn and turn.steers and not turn.delivery and self.mode != "dialog":
                turn.delivery, turn.delivery_since = "typing", self._now
                self._effects.append(msg.Type(turn.steers.popleft(), is_steer=True))
            elif turn and (due := [act for when, act in self._timers(turn) if when <= self._now]):
                due[0](turn)
            else:
                return

    def _deliver(self, request: msg.Submit) -> None:
        turn = OpenTurn(request.turn_id, self._now, request.is_command, from_api=True, received=False)
        turn.deadline = self._now + (request.timeout or math.inf)
        turn.delivery, turn.delivery_since = "typing", self._now
        self._begin(turn, "api")
        self._effects.append(msg.Type(request.text))

    def _timers(self, turn: OpenTurn) -> list[tuple[float, Callable[[OpenTurn], None]]]:
        over = math.inf if self._settling == self._ticket else turn.over_at(self._rest_since, self._tailing)
        return [
            (turn.deadline, lambda turn: self._abort(turn, "timeout")),
            (self._undelivered_at(turn), self._give_up_delivery),
            (self._escape_at(turn), self._escape),
            (math.inf if turn.stall_reported else turn.last_progress + self._stall_seconds, self._stall),
            (over, self._settle),
        ]

    def _undelivered_at(self, turn: OpenTurn) -> float:
        if not turn.delivery:
            return math.inf
        since, entered = max(turn.delivery_since, self._mode_since), turn.delivery == "entered"
        if turn.received and not turn.abort:  # a steer, which waits for as long as an approval is open
            patience = STEER_RECEIPT_SECONDS if entered else DELIVERY_SECONDS
            return math.inf if self.mode == "dialog" else since + patience
        if entered and self._mode_since >= turn.delivery_since and not turn.abort:
            # claude has taken it, and runs the user's SessionStart hooks before it says so.
            return math.inf if self.mode == "busy" else since + DELIVERY_SECONDS
        return turn.delivery_since + DELIVERY_SECONDS

    def _escape_at(self, turn: OpenTurn) -> float:
        if turn.successor or turn.delivery:
            return math.inf
        # Just after the prompt, the status can still be the rest that came before it.
        working = self.mode != "rest" or (self._mode_since < turn.began and not turn.result)
        if turn.abort and working:
            return turn.next_escape
        if self.mode == "dialog" and turn.from_api and turn.is_command and not turn.reached_model:
            return max(turn.next_escape, self._mode_since + DIALOG_DRAW_SECONDS)
        if self.mode == "dialog" and not self._attended:  # some questions fire no hook
            return max(turn.next_escape, max(self._mode_since, turn.last_progress) + self._dialog_seconds)
        return math.inf

    def _escape(self, turn: OpenTurn) -> None:
        first = turn.escaping_since == math.inf
        turn.escaping_since = min(turn.escaping_since, self._now)
        turn.next_escape = self._now + ESCAPE_EVERY_SECONDS
        if turn.abort and isinstance(turn.result, sig.Stopped) and turn.result.is_beyond_escape:
            self._restart("no key stops a workflow")
        elif self._now - turn.escaping_since >= ESCAPE_SECONDS:
            self._restart("claude ignores Escape")
        else:
            self._effects.append(msg.PressEscape(bool(turn.subagents), read_screen=first and not turn.abort))

    def _give_up_delivery(self, turn: OpenTurn) -> None:
        entered, turn.delivery = turn.delivery == "entered", ""
        if turn.received:  # a steer, which claude may well have queued
            turn.was_steered = True
        elif entered:
            # A claude that is only slow would still run the prompt, and `not_delivered` would be untrue.
            self._restart("claude did not confirm the prompt")
        else:
            self._end(
                msg.End(
                    turn.turn_id,
                    "not_delivered",
                    error="claude's input box did not take the prompt; `ccw doctor` may say why",
                )
            )

    def _restart(self, why: str) -> None:
        self._restarting = True
        self._ticket += 1
        self._effects.append(msg.Restart(why))

    def _stall(self, turn: OpenTurn) -> None:
        turn.stall_reported = True
        self._effects.append(msg.Stalled(self._now - turn.last_progress))

    def _settle(self, turn: OpenTurn) -> None:
        self._settling = self._ticket
        self._effects.append(msg.Settle(self._ticket, turn.needs_verdict))


def _is_claudes_own(hook: sig.Hook) -> bool:
    return bool(hook.agent_id or (isinstance(hook, sig.Prompted) and hook.notifies))
