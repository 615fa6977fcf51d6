"""What is known about the running turn, and what follows from that: when it is over, and how it ended."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import cast

from wrapper.claude import signals as sig
from wrapper.protocol.states import StopReason
from wrapper.session.messages import End

# How long claude must have rested before a turn is taken to be over, when nothing proves it sooner.
FLUSH_SECONDS = 0.4  # the ending is known; the transcript is flushed about every 0.1 s
DOUBT_SECONDS = 1.0  # more may follow; claude rests for some 20 ms between two prompts
CONTRADICTION_SECONDS = 30.0  # the status says rest, and the hooks say work

ERRORS = {
    "interrupted": "the turn was interrupted",
    "timeout": "the turn ran past its timeoutSeconds",
}


@dataclass
class OpenTurn:
    turn_id: str
    began: float
    is_command: bool = False
    from_api: bool = False
    deadline: float = math.inf
    # A prompt or a steer is `typing`, then `entered`; it is empty again once claude confirms it.
    delivery: str = ""
    delivery_since: float = 0.0
    received: bool = True
    steers: deque[str] = field(default_factory=deque)
    prompt_ids: set[str] = field(default_factory=set)
    reached_model: bool = False
    replays_history: bool = False  # `/resume` brings records of another time
    tools: dict[str, sig.ToolStarted] = field(default_factory=dict)
    compacting: bool = False
    subagents: set[str] = field(default_factory=set)  # still running
    unreported: set[str] = field(default_factory=set)  # subagents whose notification has not come
    was_steered: bool = False  # claude may hold a queued prompt, and will run it with no hook
    result: sig.Stopped | sig.ApiFailed | None = None  # withdrawn when claude goes on
    answers: set[str] = field(default_factory=set)  # the prompts that have had a Stop
    answers_recorded: int = 0
    abort: StopReason | None = None
    escaping_since: float = math.inf
    next_escape: float = 0.0
    successor: sig.Prompted | None = None  # a prompt that proves this turn is over
    looked_at: float = 0.0  # when the transcript last failed to show an end
    last_hook: float = 0.0
    last_progress: float = 0.0
    stall_reported: bool = False

    def note(self, hook: sig.Hook) -> None:
        main = not hook.agent_id
        match hook:
            case sig.Prompted():
                self.was_steered |= hook.prompt_id in self.prompt_ids and self.reached_model
                self.subagents -= hook.notifies
                self.unreported -= hook.notifies
                self.reached_model, self.result = True, None
            case sig.ToolStarted():
                self.tools[hook.tool_use_id] = hook
                if main:
                    self.reached_model, self.result, self.compacting = True, None, False
            case sig.ToolEnded():
                self.tools.pop(hook.tool_use_id, None)
            case sig.SubagentStarted():
                self.subagents.add(hook.agent_id)
                self.unreported.add(hook.agent_id)
            case sig.SubagentStopped():
                self.subagents.discard(hook.agent_id)
                self._forget_tools(hook.agent_id)
            case sig.Compacting():
                self.compacting = main
            case sig.SessionStarted():
                self.compacting = False
                self.replays_history |= hook.resumed
            case sig.Stopped() if main:
                self.reached_model, self.result = True, hook
                self.answers.add(hook.prompt_id)
                self.subagents = hook.agents
                self.unreported |= self.subagents
                self._forget_tools("")
            case sig.ApiFailed() if main:
                self.reached_model, self.result = True, hook
                self._forget_tools("")
        if hook.prompt_id:
            self.prompt_ids.add(hook.prompt_id)

    def _forget_tools(self, agent_id: str) -> None:
        # A tool that was denied or interrupted reports no end.
        self.tools = {key: tool for key, tool in self.tools.items() if tool.agent_id != agent_id}

    @property
    def expects_more(self) -> bool:
        return bool(self.delivery or self.steers or self.subagents or self.unreported or self.was_steered)

    @property
    def recorded(self) -> bool:
        """Whether the last answer is final and on disk: claude closes one only when no Stop hook blocks."""
        return isinstance(self.result, sig.Stopped) and self.answers_recorded >= len(self.answers)

    def is_continued_by(self, prompt: sig.Prompted, resting: bool) -> bool:
        if self.delivery or self.steers or self.subagents or prompt.prompt_id in self.prompt_ids:
            return True
        if prompt.notifies:
            return bool(prompt.notifies & self.unreported) or (self.was_steered and not resting)
        return (self.is_command and not self.reached_model) or (self.expects_more and not resting)

    def over_at(self, rest_since: float, tailing: bool) -> float:
        """When the turn is over if nothing else happens. `rest_since` is infinite while claude works."""
        if self.successor:
            return self.last_hook + (0 if self.recorded else FLUSH_SECONDS)
        if self.steers or (self.delivery and not self.command_is_unconfirmed):
            return math.inf
        calm = max(rest_since, self.last_hook)
        if self.subagents and not self.abort:
            return calm + CONTRADICTION_SECONDS
        if self._status_is_silent(rest_since):
            return max(calm, self.delivery_since, self.looked_at) + DOUBT_SECONDS
        if self.expects_more:
            return calm + DOUBT_SECONDS
        if isinstance(self.result, sig.Stopped):
            proven = self.recorded if tailing else rest_since >= self.last_hook
            return calm + (0 if proven else DOUBT_SECONDS)
        known = self.abort or self.result or not self.reached_model
        return calm + (FLUSH_SECONDS if known else DOUBT_SECONDS)

    @property
    def command_is_unconfirmed(self) -> bool:
        return self.is_command and not self.received and self.delivery == "entered"

    def _status_is_silent(self, rest_since: float) -> bool:
        """Work that is over within milliseconds, such as an unknown command, can leave no trace in it."""
        return self.command_is_unconfirmed or (rest_since < self.began and not self.result)

    def is_over(self, verdict: sig.Verdict, rest_since: float, now: float) -> bool:
        """The last word, once `over_at` has passed and the transcript has been read."""
        if self.successor or verdict.kind or not self._status_is_silent(rest_since):
            return True
        # Any hook is a sign of life, and the only one that a command such as /clear may give.
        patience = CONTRADICTION_SECONDS if self.reached_model or self.compacting else DOUBT_SECONDS
        return self.received and now - self.last_hook >= patience

    @property
    def needs_verdict(self) -> bool:
        # A person can interrupt what follows a Stop, and that fires no hook.
        is_last_word = self.recorded and not self.expects_more
        return not (self.abort or is_last_word or isinstance(self.result, sig.ApiFailed))

    def ending(self, verdict: sig.Verdict) -> End:
        tasks = self.result.tasks if isinstance(self.result, sig.Stopped) else ()
        if self.abort:
            return End(self.turn_id, self.abort, error=ERRORS[self.abort])
        if isinstance(self.result, sig.ApiFailed):
            return End(self.turn_id, "api_error", error=self.result.error or "the API call failed")
        if self.result and verdict.kind != "interrupted":
            return End(self.turn_id, "end_turn", self.result.text, tasks=tasks)
        if self.replays_history and not self.reached_model:  # the transcript's end may be another time's
            return End(self.turn_id, "command", verdict.text if verdict.kind == "output" else "")
        if verdict.kind == "answered":
            return End(self.turn_id, "end_turn", verdict.text)
        if verdict.kind in ("blocked", "api_error", "not_delivered"):
            return End(self.turn_id, cast(StopReason, verdict.kind), error=verdict.text or verdict.kind)
        if not self.reached_model and verdict.kind != "interrupted":
            return End(self.turn_id, "command", verdict.text)
        if verdict.kind == "output":  # claude refused the prompt with a notice of its own
            return End(self.turn_id, "blocked", error=verdict.text or "blocked")
        return End(self.turn_id, "interrupted", error="claude stopped without an answer")

    def activity(self) -> str:
        if not self.received:
            return "delivering"
        if self.abort:
            return "interrupting"
        if own := [tool.tool for tool in self.tools.values() if not tool.agent_id]:
            return f"tool: {own[-1]}"
        if self.subagents and self.result:
            return f"subagents: {len(self.subagents)}"
        if self.compacting:
            return "compacting"
        return "model" if self.reached_model else "command"
