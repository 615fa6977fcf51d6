"""Follows one turn to its end, through broken connections and restarts, and calls its owner back."""

import contextlib
import inspect
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any, Literal

import anyio
import msgspec
from anyio.abc import TaskGroup

from wrapper.base.threads import off_loop
from wrapper.client.api import Client, data_lines
from wrapper.client.errors import Conflict, NotFound, Unavailable
from wrapper.client.transport.retry import FIRST_PAUSE_SECONDS, retrying
from wrapper.protocol import events as ev
from wrapper.protocol.bodies import Decision, OpenApproval
from wrapper.protocol.decoding import decode
from wrapper.protocol.turns import Turn

Verdict = bool | Literal["allow", "deny"] | Decision
OnApproval = Callable[[OpenApproval], Verdict | Awaitable[Verdict]]
OnEvent = Callable[[ev.AnyEvent], object]


class Follower:
    def __init__(
        self, client: Client, patience: float, on_event: OnEvent | None, on_approval: OnApproval | None
    ) -> None:
        self._client = client
        self._patience = patience
        self._on_event = on_event
        self._on_approval = on_approval
        self._after = 0
        self._deciding: dict[str, anyio.CancelScope] = {}

    async def follow(self, turn: Turn, after: int, *, has_output: bool) -> Turn:
        """`after` is the last event from before the turn was sent."""
        self._after = after
        try:
            async with anyio.create_task_group() as decisions:
                while not (ended := await self._connect(turn.turn_id, decisions, has_output)):
                    await anyio.sleep(FIRST_PAUSE_SECONDS)
                decisions.cancel_scope.cancel()
        except ExceptionGroup as errors:  # callers catch their callback's own error, or ours
            raise errors.exceptions[0] from errors.exceptions[0].__cause__
        assert ended
        return ended

    async def _connect(self, turn_id: str, decisions: TaskGroup, has_output: bool) -> Turn | None:
        """One connection's worth. None when it broke first."""
        client = self._client
        turn = await retrying(partial(client.turn, turn_id), self._patience)
        last = (await retrying(client.describe, self._patience)).last_seq if turn.ended else None
        if last is not None and (self._after >= last or not self._on_event):
            return turn
        await self._take_approvals(turn_id, decisions)
        answer = await retrying(partial(client.events, self._after), self._patience)
        lines = data_lines(answer)
        with contextlib.closing(answer):
            while line := await off_loop(lambda: _next_line(lines)):
                event = decode(line)
                self._after = event.next_seq - 1 if isinstance(event, ev.Gap) else event.seq or self._after
                if isinstance(event, ev.Gap) or getattr(event, "turn_id", "") == turn_id:
                    await self._take(event, turn_id, decisions)
                if isinstance(event, ev.TurnEnd) and event.turn_id == turn_id:
                    return await self._ended(turn, event, has_output)
                if isinstance(event, ev.Gap) or (last is not None and self._after >= last):
                    break
        return None

    async def _take(self, event: ev.AnyEvent, turn_id: str, decisions: TaskGroup) -> None:
        if self._on_event:
            await _called(self._on_event, event)
        if isinstance(event, ev.ApprovalRequest) and event.approval_id not in self._deciding:
            await self._take_approvals(turn_id, decisions)
        elif isinstance(event, ev.ApprovalResult) and event.decided_by != "api":
            self._deciding.get(event.approval_id, anyio.CancelScope()).cancel()

    async def _take_approvals(self, turn_id: str, decisions: TaskGroup) -> None:
        """From the list, which has only those that still wait, and has their input under any policy."""
        if not self._on_approval:
            return
        with contextlib.suppress(Unavailable):  # the stream then breaks too, and this is asked again
            for approval in await off_loop(self._client.approvals):
                if approval.turn_id == turn_id and approval.id not in self._deciding:
                    self._deciding[approval.id] = anyio.CancelScope()
                    decisions.start_soon(self._decide, self._on_approval, approval)

    async def _decide(self, ask: OnApproval, approval: OpenApproval) -> None:
        with self._deciding[approval.id]:
            decision = as_decision(await _called(ask, approval))
            with contextlib.suppress(Conflict, NotFound):  # it no longer waits
                await retrying(partial(self._client.decide, approval.id, decision), self._patience)

    async def _ended(self, turn: Turn, end: ev.TurnEnd, has_output: bool) -> Turn:
        """A session that is shutting down sends the ending, and then takes no more calls."""
        lacks_output = has_output and end.state == "complete" and end.output is msgspec.UNSET
        try:
            return await retrying(partial(self._client.turn, turn.turn_id), self._patience * lacks_output)
        except Unavailable:
            if lacks_output:
                raise
        return turn.ended_by(end)


def as_decision(verdict: object) -> Decision:
    """Strict, since a callback that returns nothing, or a reason, must not pass for a yes."""
    match verdict:
        case Decision():
            return verdict
        case True | "allow":
            return Decision("allow")
        case False | "deny":
            return Decision("deny")
        case dict():
            return msgspec.convert(verdict, Decision)
    raise TypeError(f'a decision is True, False, "allow", "deny" or a Decision, not {type(verdict).__name__}')


def _next_line(lines: Iterator[bytes]) -> bytes:
    try:
        return next(lines, b"")
    except Unavailable:
        return b""


async def _called(callback: Callable[[Any], object], argument: object) -> object:
    result = callback(argument)
    return await result if inspect.isawaitable(result) else result
