"""Who may call the hooks' port, and what a bad payload gets."""

from unittest.mock import AsyncMock, Mock

import httpx
import pytest

from wrapper.api.hook_listener import hook_app
from wrapper.claude.mod import install

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("path", "secret", "status"),
    [
        ("/", "", 401),
        ("/", "righ", 401),
        (install.PATH, "", 401),
        ("/", "right", 200),
        (install.PATH, "right", 400),
    ],
)
async def test_a_bad_call_never_reaches_the_session(path, secret, status):
    session = AsyncMock()
    launcher = Mock(hook_secret="right")
    async with httpx.AsyncClient(transport=httpx.ASGITransport(hook_app(session, launcher))) as client:
        answer = await client.post(f"http://hooks{path}", headers={"authorization": secret}, content=b"[]")
    assert (answer.status_code, answer.headers["connection"]) == (status, "close")
    assert session.mock_calls == []
    assert launcher.keeper.files.restore.called is (path != install.PATH)
