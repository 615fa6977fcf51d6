"""Follows one turn to its end, through broken connections and restarts, and calls its owner back."""

import contextlib
import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Literal

import anyio
import msgspec
from anyio.abc import TaskGroup

from wrapper.base.threads import off_loop
from wrapper.client.api import Client
from wrapper.client.errors import Conflict, NotFound, Unavailable
from wrapper.client.transport.retry import retrying
from wrapper.client.turn_reader import RECONNECT_SECONDS, TurnReader
from wrapper.protocol import events as ev
from wrapper.protocol.bodies import Decision, OpenApproval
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
        self._deciding: dict[str, anyio.CancelScope] = {}

    async def follow(
        self, turn: Turn, after: int, *, has_output: bool, deltas: bool = False, output: bool = False
    ) -> Turn:
        """`after` is the last event from before the turn was sent."""
        reader = TurnReader(
            self._client, turn, after, deltas=deltas, output=output, replays=self._on_event is not None
        )
        try:
            async with anyio.create_task_group() as decisions:
                await self._read_one_connection(reader, decisions)
                while not reader.is_over:
                    await anyio.sleep(RECONNECT_SECONDS)
                    await self._read_one_connection(reader, decisions)
                decisions.cancel_scope.cancel()
        except ExceptionGroup as errors:  # callers catch their callback's own error, or ours
            raise errors.exceptions[0] from errors.exceptions[0].__cause__
        return await retrying(partial(reader.result, has_output=has_output), self._patience)

    async def _read_one_connection(self, reader: TurnReader, decisions: TaskGroup) -> None:
        with contextlib.closing(reader):
            await retrying(reader.connect, self._patience)
            if not reader.is_over:  # a request may be older than this connection's first event
                await self._take_approvals(reader.turn_id, decisions)
            while event := await off_loop(reader.next_event):
                if isinstance(event, ev.Gap) or getattr(event, "turn_id", "") == reader.turn_id:
                    await self._take(event, reader.turn_id, decisions)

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


async def _called(callback: Callable[[Any], object], argument: object) -> object:
    result = callback(argument)
    return await result if inspect.isawaitable(result) else result
