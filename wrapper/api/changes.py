"""The routes that give a session's changes: the masked diff, and the exact patch."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from starlette.requests import Request
from starlette.responses import Response

from wrapper.api.callers import Callers
from wrapper.api.http import read_query
from wrapper.api.operations import JSON, PATCH, TEXT
from wrapper.base.errors import CcwError, SettingError
from wrapper.config.settings import Settings
from wrapper.protocol.changes import DiffQuery, PatchQuery
from wrapper.redact import Redactor
from wrapper.session import refusal
from wrapper.session.manager import Session
from wrapper.workspace.snapshots.ledger import NoSuchTurn
from wrapper.workspace.snapshots.store import Store
from wrapper.workspace.spans import TurnSpan

T = TypeVar("T")


class ChangeRoutes:
    def __init__(self, settings: Settings, session: Session, callers: Callers, *, is_local: bool) -> None:
        self._session = session
        self._callers = callers
        self._is_local = is_local
        self._may_show_code = is_local or (settings.stream_policy == "full" and settings.log_transcript)

    async def diff(self, request: Request) -> Response:
        from wrapper.workspace.review import rendered_diff  # Most sessions are never asked for one.

        query = read_query(request, DiffQuery)
        body = await self._read(query.turn, partial(rendered_diff, query=query))
        return Response(body, media_type=JSON if query.format == "json" else TEXT)

    async def patch(self, request: Request) -> Response:
        from wrapper.workspace.patches import note_of_release, patch_of

        query = read_query(request, PatchQuery)
        caller = self._callers.name(request.state.socket) if self._is_local else request.state.caller
        patch = await self._read(query.turn, partial(patch_of, allow_secrets=query.allow_secrets))
        if patch.secrets:
            self._session.feed.emit([note_of_release(patch, caller)])
        return Response(patch.content, media_type=PATCH, headers={"Cache-Control": "no-store"})

    async def _read(self, turn: str, reader: Callable[[Store, TurnSpan, Redactor], T]) -> T:
        if not self._may_show_code:
            raise refusal.Conflict("this session's stream policy lets no code leave the machine")
        try:
            return await self._session.changes.read(turn, reader)
        except SettingError as error:
            raise refusal.BadInput(str(error)) from None
        except NoSuchTurn as error:
            raise refusal.Unknown(str(error)) from None
        except (CcwError, OSError) as error:
            raise refusal.Conflict(str(error)) from None
