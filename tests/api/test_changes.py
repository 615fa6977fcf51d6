"""Who may read a session's code, and the refusal that each failure becomes."""

from unittest.mock import AsyncMock, Mock

import pytest
from starlette.requests import Request

from wrapper.api.changes import ChangeRoutes
from wrapper.base.errors import CcwError, SettingError
from wrapper.session import refusal
from wrapper.workspace.snapshots.ledger import NoSuchTurn

pytestmark = pytest.mark.anyio


async def diff(read, *, is_local=False, policy="full", log_transcript=True):
    settings = Mock(stream_policy=policy, log_transcript=log_transcript)
    routes = ChangeRoutes(settings, Mock(changes=Mock(read=read)), Mock(), is_local=is_local)
    return await routes.diff(Request({"type": "http", "query_string": b"", "headers": []}))


@pytest.mark.parametrize("strict", [{"policy": "metadata"}, {"log_transcript": False}])
async def test_a_strict_policy_keeps_code_on_the_machine(strict):
    read = AsyncMock(return_value=b"code")
    assert (await diff(read, is_local=True, **strict)).body == b"code"
    with pytest.raises(refusal.Conflict, match="lets no code leave"):
        await diff(read, **strict)


@pytest.mark.parametrize(
    ("error", "refused"),
    [
        (SettingError, refusal.BadInput),
        (NoSuchTurn, refusal.Unknown),
        (CcwError, refusal.Conflict),
        (OSError, refusal.Conflict),
    ],
)
async def test_a_failure_is_a_refusal_with_its_cause(error, refused):
    with pytest.raises(refused, match="the cause"):
        await diff(AsyncMock(side_effect=error("the cause")))
