"""Where a hook or a report goes once it is understood, and what comes back."""

import json
from unittest.mock import AsyncMock, Mock, call

import anyio
import pytest

from wrapper.api.hook_listener import hook_app
from wrapper.claude.hooks.payloads import Payload
from wrapper.claude.mod import install, reports

pytestmark = pytest.mark.anyio

READING = {
    "number": 1,
    "conversation": "c",
    "startedAt": 0,
    "model": "m",
    "cost": {},
    "context": {},
    "agents": [],
}


@pytest.fixture
def session():
    session = Mock()
    session.take_hook = AsyncMock(return_value=b'{"from":"hook"}')
    session.mod.answer = AsyncMock(return_value={"from": "mod"})
    return session


async def post(session, path, body, *, hangs_up=False, restore=None):
    """Returns the answer's status and body."""
    launcher = Mock(hook_secret="right")
    launcher.keeper.files.restore.side_effect = restore
    unread = [{"type": "http.request", "body": json.dumps(body).encode()}]
    if hangs_up:
        unread.append({"type": "http.disconnect"})

    async def receive():
        return unread.pop(0) if unread else await anyio.sleep_forever()

    send = AsyncMock()
    scope = {"type": "http", "method": "POST", "path": path, "headers": [(b"authorization", b"right")]}
    await hook_app(session, launcher)(scope, receive, send)
    head, rest = (sent.args[0] for sent in send.call_args_list)
    return head["status"], rest["body"]


@pytest.mark.parametrize("event", ["Stop", "PermissionRequest"])
async def test_a_hook_gets_the_sessions_answer(session, event):
    assert await post(session, "/", {"hook_event_name": event}) == (200, b'{"from":"hook"}')
    assert session.mock_calls == [call.take_hook(Payload(event))]


async def test_changed_settings_are_checked_before_the_hook_is_taken(session):
    await post(session, "/", {"hook_event_name": "ConfigChange"})
    assert session.mock_calls == [call.claude.check_settings(), call.take_hook(Payload("ConfigChange"))]


async def test_settings_may_change_while_no_claude_runs(session):
    session.claude = None
    assert await post(session, "/", {"hook_event_name": "ConfigChange"}) == (200, b'{"from":"hook"}')


async def test_a_hook_is_taken_even_if_the_run_files_cannot_be_restored(session):
    assert await post(session, "/", {"hook_event_name": "Stop"}, restore=OSError) == (200, b'{"from":"hook"}')


@pytest.mark.parametrize(("kind", "shape"), [("start", reports.Start), ("watch", reports.Watch)])
async def test_a_report_gets_the_answer_for_the_mod(session, kind, shape):
    assert await post(session, install.PATH, {"kind": kind, "reading": READING}) == (200, b'{"from":"mod"}')
    assert isinstance(session.mod.answer.call_args.args[0], shape)
    session.take_hook.assert_not_called()


@pytest.mark.parametrize(
    ("path", "body", "is_given_up"),
    [
        ("/", {"hook_event_name": "PermissionRequest"}, True),
        ("/", {"hook_event_name": "Stop"}, False),
        (install.PATH, {"kind": "watch", "reading": READING}, True),
        (install.PATH, {"kind": "start", "reading": READING}, False),
    ],
)
async def test_only_a_wait_is_given_up_when_claude_hangs_up(session, path, body, is_given_up):
    finished = []

    async def work(_):
        await anyio.wait_all_tasks_blocked()
        finished.append(True)
        return b"{}"

    session.take_hook = session.mod.answer = work
    status, _ = await post(session, path, body, hangs_up=True)
    assert (status, not finished) == (200, is_given_up)
