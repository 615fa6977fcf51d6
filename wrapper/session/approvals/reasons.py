"""Puts the thinking, the text and the call that lead to a request into the log, ahead of the request.

While claude's dialog is open, it often keeps the model's response out of the transcript until someone has
decided, and for good if it is killed first. So the blocks are emitted from the mod's copy of them, or without
the mod the call alone from its hook. When their records do arrive, those events are left out. All else that a
record gives, such as usage and the turn's answer, still comes from the transcript alone.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from wrapper.base.clock import timestamp
from wrapper.base.recent import Recent
from wrapper.claude.mod import rows
from wrapper.claude.mod.reports import Rows
from wrapper.claude.mod.rows import BlockEvent
from wrapper.claude.mod.shielding import strings_in
from wrapper.claude.signals import Hook, ToolEnded, ToolStarted
from wrapper.feed.live import Feed
from wrapper.protocol.events import StreamEvent, ToolResult, ToolUse
from wrapper.transcript.records import tools

# claude writes its transcript every 100 ms. What has not come after this long, it is keeping back.
PATIENCE_SECONDS = 0.15
# The ids of what was emitted early are stored among the files' positions, under a name that is no path.
POSITION_NAME = "ahead of the transcript"
REMEMBERED_EARLY = 512
REMEMBERED_AGENTS = 256
REMEMBERED_FOR_EACH_AGENT = 512
MAX_OPEN_CALLS = 256
MAX_UNREAD_RESULTS = 32


@dataclass
class _Agent:
    """One agent's latest response as the mod saw it, and how far the transcript has come."""

    step: str = ""
    follows: str = ""  # the uuid of the prompt or result that the response answers
    blocks: list[BlockEvent] = field(default_factory=list)
    logged: deque[str] = field(default_factory=lambda: deque(maxlen=REMEMBERED_FOR_EACH_AGENT))

    def has_call(self, call_id: str) -> bool:
        return any(_id_of(block) == call_id for block in self.blocks)

    def unlogged_blocks(self) -> list[BlockEvent]:
        return [block for block in self.blocks if _id_of(block) not in self.logged]


class Reasons:
    def __init__(
        self,
        feed: Feed,
        *,
        emits: bool,
        session_id: Callable[[], str],
        flush: Callable[[], None],
        end_message: Callable[[str], None],
    ) -> None:
        """`flush` asks claude to write its transcript now.

        `end_message` delivers the `message_end` that the transcript's reader holds back for an agent.
        """
        self._feed = feed
        self._emits = emits
        self._flush = flush
        self._session_id = session_id
        self._end_message = end_message
        self._agents: Recent[str, _Agent] = Recent(REMEMBERED_AGENTS)
        self._open_calls: Recent[str, ToolStarted] = Recent(MAX_OPEN_CALLS)
        self._unread_results: Recent[str, tuple[ToolStarted, object]] = Recent(MAX_UNREAD_RESULTS)
        stored = feed.journal.positions().get(POSITION_NAME, b"[]")
        self._early = dict.fromkeys(msgspec.json.decode(stored, type=list[str]))

    def note_rows(self, report: Rows) -> None:
        agent = self._agent(report.agent_id)
        if report.step != agent.step:
            agent.step = report.step
            agent.follows = report.follows
            # After a very quick step, claude can be keeping back the response before this one too.
            agent.blocks = agent.unlogged_blocks() if report.follows_result else []
        agent.blocks += rows.events_of(report)

    def note_hook(self, hook: Hook) -> None:
        if isinstance(hook, ToolStarted):
            self._open_calls[hook.tool_use_id] = hook
        elif isinstance(hook, ToolEnded):
            call = self._open_calls.pop(hook.tool_use_id, None)
            if call and self._emits:
                self._unread_results[hook.tool_use_id] = (call, hook.output)

    def without_repeats(self, events: Sequence[StreamEvent]) -> list[StreamEvent]:
        """Takes the transcript's events, and returns those that were not emitted early."""
        new = [event for event in events if not self._was_early(event)]
        for event in new:
            if isinstance(event, BlockEvent | ToolResult):
                self._agent(event.agent_id or "").logged.append(_id_of(event))
            if isinstance(event, ToolResult):
                self._unread_results.pop(event.tool_use_id, None)
        return new

    def has_response_of(self, call: ToolStarted) -> bool:
        return self._agent(call.agent_id).has_call(call.tool_use_id)

    def _are_next(self, call_id: str) -> bool:
        """Whether this call's reasons can be emitted now, with nothing to gain from the transcript."""
        call = self._open_calls.get(call_id)
        if not self._emits or call is None:
            return True
        agent = self._agent(call.agent_id)
        if call_id in agent.logged:
            return True
        # The log keeps the conversation's order, so the prompt or result before the response comes first.
        return agent.has_call(call_id) and agent.follows in agent.logged

    async def until_next(self, call_id: str) -> None:
        """Await this before `emit`."""
        if not self._are_next(call_id):
            self._flush()
            await self._feed.journal.changed.within(PATIENCE_SECONDS, lambda: self._are_next(call_id))
        call = self._open_calls.get(call_id)
        if self._emits and call and call_id not in self._agent(call.agent_id).logged:
            blocks = self._agent(call.agent_id).unlogged_blocks()
            await self._feed.renderer.search_ahead([blocks, _event_of(call), self._unread_events()])

    def emit(self, call_id: str, turn_id: str) -> None:
        """Emits whatever the log still lacks of the response that holds this call."""
        call = self._open_calls.get(call_id)
        if not self._emits or call is None:
            return
        agent = self._agent(call.agent_id)
        if call_id in agent.logged:
            return
        missing = agent.unlogged_blocks() if agent.has_call(call_id) else [_event_of(call)]
        if missing == agent.blocks:  # The log has none of this response, so the one before it is over.
            self._end_message(call.agent_id)
        self._learn_unread_results()
        ids = [_id_of(block) for block in missing]
        agent.logged.extend(ids)
        remembered = [*self._early, *ids][-REMEMBERED_EARLY:]
        self._early = dict.fromkeys(remembered)
        events = [replace(block, session_id=self._session_id(), turn_id=turn_id) for block in missing]
        # They are stored as one, so a ccw that is killed and started again does not repeat them either.
        self._feed.emit(events, {POSITION_NAME: remembered})

    def _learn_unread_results(self) -> None:
        """The model can repeat a secret that only a result shows to be one, and which is not logged yet."""
        for pair in self._unread_events():
            self._feed.renderer.learn_only(msgspec.json.Encoder().encode_lines(pair))
        self._unread_results.clear()

    def _unread_events(self) -> list[tuple[ToolUse, ToolResult]]:
        return [(_event_of(call), _result_of(call, output)) for call, output in self._unread_results.values()]

    def _was_early(self, event: StreamEvent) -> bool:
        return isinstance(event, BlockEvent) and _id_of(event) in self._early

    def _agent(self, agent_id: str) -> _Agent:
        agent = self._agents.get(agent_id) or _Agent()
        self._agents[agent_id] = agent  # So the agents that are forgotten are those longest at rest.
        return agent


def _id_of(event: StreamEvent) -> str:
    """A call goes by its own id, since its hook does not give the uuid of its record."""
    return event.tool_use_id if isinstance(event, ToolUse) else event.transcript_uuid


def _event_of(call: ToolStarted) -> ToolUse:
    given = call.input if isinstance(call.input, dict) else {}
    return ToolUse(
        session_id="",
        transcript_uuid="",
        ts=timestamp(),
        turn_id="",
        agent_id=call.agent_id or UNSET,
        tool=call.tool,
        tool_use_id=call.tool_use_id,
        input=given,
        summary=tools.summary(given),
    )


def _result_of(call: ToolStarted, output: object) -> ToolResult:
    return ToolResult(
        session_id="",
        transcript_uuid="",
        ts="",
        turn_id="",
        tool_use_id=call.tool_use_id,
        tool=call.tool,
        is_error=False,
        content="\n".join(text for _, text in strings_in(output)),
        attachments=[],
    )
