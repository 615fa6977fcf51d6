"""One turn's events as spans. It has no clock and no chance, so the same events give the same spans."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from msgspec import UNSET

from wrapper.protocol import events as ev
from wrapper.sinks.traces import genai
from wrapper.transcript.records import tools

MAX_PARTS = 32  # of the content on each side of a span
MAIN = ""  # in place of a subagent's id


@dataclass
class TraceSpan:
    turn: ev.TurnStart
    key: str  # unique in the turn; the span's id is made from it
    parent: str | None  # a key, or None for the caller's span
    name: str
    start: int  # nanoseconds
    end: int
    attributes: genai.Attributes
    error: str = ""
    detail: str = ""


def _parts() -> deque[genai.Part]:
    return deque(maxlen=MAX_PARTS)


@dataclass
class _Agent:
    start: int
    latest: int  # its last input or output, after which claude makes the next request
    prompts: deque[genai.Part] = field(default_factory=_parts)
    answer: str = ""
    unsent: deque[genai.Part] = field(default_factory=_parts)  # input for the next request
    # The message that is being written.
    asked_at: int | None = None
    asked: deque[genai.Part] = field(default_factory=_parts)
    written: deque[genai.Part] = field(default_factory=_parts)
    # Its last message, if claude made that up. Should the agent then fail, this was a request that failed.
    unanswered: TraceSpan | None = None

    def begin_message(self) -> None:
        if self.asked_at is None:
            self.asked_at, self.asked, self.unsent = self.latest, self.unsent, _parts()


class TurnSpans:
    def __init__(self, turn: ev.TurnStart, session: str, *, content: bool, provider: str) -> None:
        self.turn = turn
        self._session = session
        self._content = content
        self._provider = {"gen_ai.provider.name": provider}
        self._start = _nanoseconds(turn.time)
        self._called_at = self._start  # when the main agent last called tools
        self._conversation = ""
        self._agents = {MAIN: _Agent(self._start, self._start)}
        # The open ones, each with the subagent that it asks for.
        self._calls: dict[str, tuple[TraceSpan, str]] = {}
        self._launches: dict[str, tuple[str, str]] = {}  # by task: the call's key, and that subagent's name
        self._failed_tasks: dict[str, str] = {}
        # A wait can end before its call is read from the transcript, so it is kept until the call ends.
        self._waits: dict[str, tuple[TraceSpan, str]] = {}  # by approval, each with its call's id

    def take(self, event: ev.AnyEvent) -> Iterator[TraceSpan]:
        """The spans that this event ends."""
        match event:
            case ev.Text() | ev.Thinking() | ev.ToolUse() | ev.ToolResult() | ev.MessageEnd():
                yield from self._follow(event)
            case ev.ApprovalRequest():
                key, at = f"approval {event.approval_id}", _nanoseconds(event.time)
                about: genai.Attributes = {"ccw.approval.kind": event.kind or "tool"}
                wait = self._span(key, event.agent_id or MAIN, f"await_approval {event.tool}", at, about)
                self._waits[event.approval_id] = wait, event.tool_use_id
            case ev.ApprovalResult() if event.approval_id in self._waits:
                wait, _ = self._waits[event.approval_id]
                wait.end = _nanoseconds(event.time)
                wait.attributes["ccw.approval.decision"] = event.decision
                wait.attributes["ccw.approval.decided_by"] = event.decided_by
                wait.attributes |= {"ccw.caller": event.caller} if event.caller else {}
            case ev.VerifyEnd():
                yield self._check(event)
            case ev.TurnEnd():
                yield from self._end(event)

    def _follow(self, event: genai.Content | ev.MessageEnd) -> Iterator[TraceSpan]:
        at = max(_nanoseconds(event.ts) or _nanoseconds(event.time), self._start)
        self._conversation = event.session_id or self._conversation
        agent_id = event.agent_id or MAIN
        if not (agent := self._agents.get(agent_id)):
            # Where the policy hides a subagent's prompt, the message that called for it marks its start.
            start = min(self._called_at, at) if isinstance(event, ev.MessageEnd) else at
            agent = self._agents[agent_id] = _Agent(start, start)
        if isinstance(event, ev.MessageEnd):
            agent.begin_message()  # if the policy has hidden all of it
            if event.usage == ev.Usage():
                agent.unanswered = self._unanswered(event, agent, at)
            else:
                agent.unanswered = None
                yield self._chat(event, agent, at)
            if agent_id == MAIN and event.stop_reason == "tool_use":
                self._called_at = at
            agent.asked_at, agent.asked, agent.written = None, _parts(), _parts()
        else:
            self._note(event, agent)
        agent.latest = max(agent.latest, at)
        if isinstance(event, ev.ToolUse):
            call = self._call(event, at)
            if self._content:
                call.attributes["gen_ai.tool.call.arguments"] = genai.arguments(event)
            self._calls[event.tool_use_id] = call, tools.subagent_name(event.input)
        elif isinstance(event, ev.ToolResult):
            yield from self._end_call(event, at)

    def _note(self, event: genai.Content, agent: _Agent) -> None:
        is_input = isinstance(event, ev.ToolResult) or getattr(event, "role", "") == "user"
        if not is_input:
            agent.begin_message()
        if self._content:
            (agent.unsent if is_input else agent.written).append(genai.part(event))
        if isinstance(event, ev.Text):
            self._failed_tasks |= {t.id: t.status for t in event.tasks or () if t.status != "completed"}
            if self._content and not event.injected:
                if is_input:
                    agent.prompts.append(genai.part(event))
                else:
                    agent.answer = genai.cut(event.text)

    def _chat(self, end: ev.MessageEnd, agent: _Agent, at: int) -> TraceSpan:
        about = self._operation("chat") | self._provider | genai.usage(end.usage)
        if end.model:  # the transcript has only the model that answered
            about["gen_ai.request.model"] = about["gen_ai.response.model"] = end.model
        if end.stop_reason:
            about["gen_ai.response.finish_reasons"] = [end.stop_reason]
        about |= genai.messages(agent.asked, agent.written, end.stop_reason)
        return self._request(f"chat {end.model or ''}".strip(), end, agent, about, at)

    def _unanswered(self, end: ev.MessageEnd, agent: _Agent, at: int) -> TraceSpan:
        about = self._operation("chat") | self._provider | genai.messages(agent.asked, [], "")
        return replace(self._request("chat", end, agent, about, at), error="api_error")

    def _request(
        self, name: str, end: ev.MessageEnd, agent: _Agent, about: genai.Attributes, at: int
    ) -> TraceSpan:
        start = min(agent.asked_at or at, at)
        return self._span(f"chat {end.seq}", end.agent_id or MAIN, name, start, about, at)

    def _call(self, event: ev.ToolUse | ev.ToolResult, start: int) -> TraceSpan:
        about = self._operation("execute_tool")
        about |= {"gen_ai.tool.name": event.tool, "gen_ai.tool.call.id": event.tool_use_id}
        name = f"execute_tool {event.tool}".strip()
        return self._span(f"call {event.seq}", event.agent_id or MAIN, name, start, about)

    def _end_call(self, result: ev.ToolResult, at: int) -> Iterator[TraceSpan]:
        # A subagent's call can have begun before this turn took its work over.
        call, subagent = self._calls.pop(result.tool_use_id, (self._call(result, self._start), ""))
        call.error = "tool_error" if result.is_error else ""
        if self._content:
            call.attributes["gen_ai.tool.call.result"] = genai.cut(result.content)
        if result.task:
            self._launches[result.task.id] = call.key, subagent
        yield from self._close_call(call, result.tool_use_id, at)

    def _check(self, end: ev.VerifyEnd) -> TraceSpan:
        at = _nanoseconds(end.time)
        start = max(at - end.duration_ms * 10**6, self._start)
        main = self._agents[MAIN]
        main.latest = max(main.latest, at)
        about: genai.Attributes = {"ccw.verify.passed": end.passed, "ccw.verify.attempt": end.attempt}
        if end.exit_code is not UNSET:
            about["process.exit.code"] = end.exit_code
        if self._content and end.text:
            about["ccw.verify.output"] = genai.cut(end.text)
        span = self._span(f"check {end.seq}", MAIN, "verify", start, about, at)
        span.error = "" if end.passed else "check_failed"
        return span

    def _close_call(self, call: TraceSpan, call_id: str, at: int) -> Iterator[TraceSpan]:
        call.end = max(at, call.start)
        for approval_id in [name for name, (_, its_call) in self._waits.items() if its_call == call_id]:
            wait, _ = self._waits.pop(approval_id)
            # At the terminal, ccw may learn of the answer only from the call's result.
            wait.parent, wait.end = call.key, max(min(wait.end or call.end, call.end), wait.start)
            call.attributes["ccw.approval.wait_seconds"] = (wait.end - wait.start) / 1e9
            if call.error and wait.attributes.get("ccw.approval.decision") == "deny":
                call.error = "denied"
            yield wait
        yield call

    def _end(self, end: ev.TurnEnd) -> Iterator[TraceSpan]:
        at, failure = _nanoseconds(end.time), end.stop_reason if end.state == "failed" else ""
        for call_id, (call, _) in self._calls.items():
            call.error = failure
            yield from self._close_call(call, call_id, at)
        for wait, _ in self._waits.values():
            wait.end = wait.end or at
            if wait.parent not in self._agents:  # a subagent none of whose records may be shown
                wait.parent = MAIN
            yield wait
        main = self._agents.pop(MAIN)
        for agent_id, agent in self._agents.items():
            parent, name = self._launches.get(agent_id, (MAIN, ""))
            span = self._invocation(agent_id, parent, name or "subagent", agent, "end_turn")
            span.attributes["gen_ai.agent.id"] = agent_id
            # The policy can hide the report of its failure.
            span.error = self._failed_tasks.get(agent_id, "failed" if agent.unanswered else "")
            if agent.unanswered and span.error == "failed":
                yield agent.unanswered
            yield span
        if main.unanswered and failure == "api_error":
            yield main.unanswered
        main.latest, main.answer = at, end.final_text if self._content else ""
        span = self._invocation(MAIN, None, self._session, main, end.stop_reason)
        span.attributes |= {"ccw.turn.id": end.turn_id, "ccw.turn.origin": end.origin}
        span.attributes |= {f"ccw.metadata.{name}": text for name, text in self.turn.metadata.items()}
        span.attributes["ccw.caller"] = self.turn.caller
        span.attributes["gen_ai.response.finish_reasons"] = [end.stop_reason]
        span.attributes |= genai.usage(end.usage) if end.usage else {}
        if end.cost_usd is not UNSET:
            span.attributes["ccw.cost_usd"] = end.cost_usd
        if end.verification:
            span.attributes["ccw.verify.passed"] = end.verification.passed
        if end.unknown_price:
            span.attributes["ccw.unknown_price"] = True
        span.error, span.detail = failure, genai.cut(end.error) if self._content else ""
        yield span

    def _invocation(
        self, key: str, parent: str | None, name: str, agent: _Agent, stop_reason: str
    ) -> TraceSpan:
        about = self._operation("invoke_agent") | self._provider | {"gen_ai.agent.name": name}
        answer = [genai.text_part(agent.answer)] if agent.answer else []
        about |= genai.messages(agent.prompts, answer, stop_reason)
        return self._span(key, parent, f"invoke_agent {name}", agent.start, about, agent.latest)

    def _operation(self, name: str) -> genai.Attributes:
        about: genai.Attributes = {"gen_ai.operation.name": name}
        return about | ({"gen_ai.conversation.id": self._conversation} if self._conversation else {})

    def _span(
        self, key: str, parent: str | None, name: str, start: int, about: genai.Attributes, end: int = 0
    ) -> TraceSpan:
        return TraceSpan(self.turn, key, parent, name, start, end, about)


def _nanoseconds(time: str) -> int:
    """0 for what is no time: a record's own can be anything."""
    try:
        moment = round(datetime.fromisoformat(time).timestamp() * 1000) * 10**6
    except (ValueError, OverflowError):
        return 0
    return moment if 0 < moment < 2**63 else 0
