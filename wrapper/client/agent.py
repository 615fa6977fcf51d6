"""The async client for programs. It runs the commands' own client in threads."""

import contextlib
import os
import uuid
from collections.abc import AsyncIterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal

import anyio

from wrapper.base.errors import CcwError
from wrapper.base.threads import off_loop
from wrapper.client.api import Client
from wrapper.client.errors import Unavailable
from wrapper.client.files import read_attachment
from wrapper.client.following import Follower, OnApproval, OnEvent, Verdict, as_decision
from wrapper.client.transport.interface import Transport
from wrapper.client.transport.retry import retrying
from wrapper.protocol.bodies import Accepted, Attachment, Decided, MessageRequest, OpenApproval, SessionView
from wrapper.protocol.changes import PatchQuery
from wrapper.protocol.turns import Turn

WORK_SECONDS = 1.5  # how long a session may look at files that have only just changed
CONNECT_SECONDS = 3.0
CALL_SECONDS = 45.0
CANCEL_SECONDS = 3.0
MAX_SENDS = 5


@contextlib.asynccontextmanager
async def connect(address: str, *, token: str | None = None, patience: float = 120) -> AsyncIterator["Agent"]:
    """`address` is a URL, or the name of a session on this machine. `token` defaults to `CCW_API_TOKEN`.

    `patience` is how many seconds the session may be away, once it has been reached.
    """
    client = Client(await off_loop(partial(_transport, address, token)))
    await retrying(client.describe, min(patience, CONNECT_SECONDS))
    yield Agent(client, patience)


class Agent:
    """One session. Calls may overlap, and their turns then queue."""

    def __init__(self, client: Client, patience: float) -> None:
        self._client = client
        self._patience = patience

    async def run(
        self,
        text: str,
        *,
        fresh: bool = False,
        output_schema: Mapping[str, Any] | None = None,
        verify: bool | None = None,
        max_cost_usd: float | None = None,
        timeout: float | None = None,
        metadata: Mapping[str, str] | None = None,
        attachments: Sequence[Attachment | str | os.PathLike[str]] = (),
        on_approval: OnApproval | Literal["ask", "deny"] | None = None,
        on_event: OnEvent | None = None,
        deltas: bool = False,
        output: bool = False,
        key: str = "",
        traceparent: str = "",
    ) -> Turn:
        """Returns the turn once it has ended, complete or failed.

        The session's check runs if the turn changes files, always with `verify=True`, and never with False.

        With `deltas`, `on_event` also gets the model's words while they are being written. With
        `output`, it gets the lines of commands while they run.

        Leaving early, by cancellation or a callback's error, cancels the turn. With a `key` it goes on,
        and a later call with that key, from any process, joins it or returns its result.
        """
        files = [
            file if isinstance(file, Attachment) else await off_loop(partial(read_attachment, file))
            for file in attachments
        ]
        message = MessageRequest(
            text,
            queue=True,
            fresh=fresh,
            output_schema=None if output_schema is None else dict(output_schema),
            verify=verify,
            max_cost_usd=max_cost_usd,
            timeout_seconds=timeout,
            metadata=dict(metadata) if metadata else None,
            attachments=files or None,
            on_approval=None if callable(on_approval) else on_approval,
        )
        follower = Follower(
            self._client, self._patience, on_event, on_approval if callable(on_approval) else None
        )
        send = partial(
            self._send,
            message,
            follower,
            traceparent=traceparent,
            cancels=not key,
            deltas=deltas,
            output=output,
        )
        first_key = key or str(uuid.uuid4())
        turn = await send(first_key)
        # A restart fails the turns in the queue. They never began, so sending them again repeats nothing.
        for number in range(2, MAX_SENDS + 1):
            if turn.started_at or turn.stop_reason not in ("not_delivered", "shutdown"):
                break
            turn = await send(f"{first_key}/{number}")
        return turn

    async def describe(self) -> SessionView:
        return await retrying(partial(self._client.describe, WORK_SECONDS), self._patience)

    async def turn(self, turn_id: str) -> Turn:
        return await retrying(partial(self._client.turn, turn_id), self._patience)

    async def patch(self, turn: Turn | str | int = "", *, allow_secrets: bool = False) -> bytes:
        """The exact change of a turn, or with none of the session. Raises `Conflict` if it is refused."""
        query = PatchQuery(turn.turn_id if isinstance(turn, Turn) else str(turn), allow_secrets)
        return await retrying(partial(self._client.patch, query), self._patience)

    async def cancel(self, turn_id: str) -> Turn:
        return await retrying(partial(self._client.cancel, turn_id), self._patience)

    async def interrupt(self) -> str:
        """Ends whichever turn is running, and returns its id, or "" if none is."""
        return await off_loop(self._client.interrupt)  # never repeated, as that could end the next turn

    async def steer(self, turn_id: str, text: str) -> None:
        path = f"/v1/messages/{turn_id}/steers/{uuid.uuid4()}"
        await retrying(partial(self._client.call, "PUT", path, Accepted, {"text": text}), self._patience)

    async def approvals(self) -> list[OpenApproval]:
        return await retrying(self._client.approvals, self._patience)

    async def decide(self, approval_id: str, verdict: Verdict) -> Decided:
        return await off_loop(partial(self._client.decide, approval_id, as_decision(verdict)))

    async def _send(
        self,
        message: MessageRequest,
        follower: Follower,
        key: str,
        *,
        traceparent: str,
        cancels: bool,
        deltas: bool,
        output: bool,
    ) -> Turn:
        after = (await retrying(self._client.describe, self._patience)).last_seq
        turn = await retrying(partial(self._client.submit, message, key, traceparent), self._patience)
        try:
            return await follower.follow(
                turn, after, has_output=message.output_schema is not None, deltas=deltas, output=output
            )
        except BaseException as error:
            if cancels and not isinstance(error, Unavailable):
                with anyio.move_on_after(CANCEL_SECONDS, shield=True), contextlib.suppress(CcwError):
                    await off_loop(partial(self._client.cancel, turn.turn_id))
            raise


def _transport(address: str, token: str | None) -> Transport:
    if "://" in address:
        from wrapper.client.transport.tcp import Remote

        return Remote(address, os.environ.get("CCW_API_TOKEN", "") if token is None else token, CALL_SECONDS)
    from wrapper.client.local.sessions import choose
    from wrapper.client.transport.unix import UnixSocket
    from wrapper.config.settings import read_settings

    return UnixSocket(choose(read_settings(os.environ, {}, ["state_dir"]), address), CALL_SECONDS)
