"""The limits and decoding that every route shares, and the hook listener's answers."""

from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import httpx
import msgspec
import pytest
from starlette.exceptions import HTTPException
from starlette.requests import Request

from wrapper.api import http, limits
from wrapper.api.auth import Auth
from wrapper.api.hook_listener import hook_app
from wrapper.config.settings import Settings
from wrapper.protocol.bodies import SteerRequest, WaitQuery

pytestmark = pytest.mark.anyio

STOP = {"hook_event_name": "Stop"}


def request_of(*pieces, headers=(), query=b""):
    messages = [{"type": "http.request", "body": piece, "more_body": True} for piece in pieces]
    receive = AsyncMock(side_effect=[*messages, {"type": "http.request"}])
    return Request({"type": "http", "headers": list(headers), "query_string": query}, receive)


async def status_of(call):
    with pytest.raises(HTTPException) as refused:
        await call
    return refused.value.status_code


async def test_a_body_may_reach_its_limit_and_not_pass_it():
    assert await http.read_body(request_of(b"ab", b"cd"), 4) == b"abcd"
    assert await status_of(http.read_body(request_of(b"ab", b"cde"), 4)) == 413


async def test_only_attachments_may_take_a_message_past_the_usual_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BODY_BYTES", 100)

    def message(text, data):
        body = {"text": text, "attachments": [{"mediaType": "image/png", "data": data}]}
        return http.read_message(request_of(msgspec.json.encode(body)), limits.Slots(1, ""))

    assert (await message("look", bytes(200))).attachments[0].data == bytes(200)
    assert await status_of(message("x" * 200, b"x")) == 413


async def test_only_a_large_body_needs_an_upload_slot(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BODY_BYTES", 4)
    none_free = limits.Slots(0, "")
    assert await http.read_body(request_of(b"abcd"), 9, none_free) == b"abcd"
    assert await status_of(http.read_body(request_of(b"abcde"), 9, none_free)) == 503


def test_a_slot_is_refused_while_it_is_held_and_free_afterwards():
    slots = limits.Slots(1, "full")
    for _ in range(2):
        with slots, pytest.raises(HTTPException) as refused, slots:
            pass
        assert (refused.value.status_code, refused.value.headers) == (503, {"Retry-After": "1"})


async def test_a_byte_order_mark_is_ignored():
    assert await http.read_json(request_of(b'\xef\xbb\xbf{"text": "a"}'), SteerRequest) == SteerRequest("a")


@pytest.mark.parametrize("body", [b"", b"\xff", b'{"text": 1}', b'{"text": "\\ud800"}', b"[" * 100_000])
async def test_a_body_that_is_not_understood(body):
    assert await status_of(http.read_json(request_of(body), SteerRequest)) == 400


async def test_a_call_without_fields_refuses_one():
    await http.refuse_fields(request_of(b" {} "))
    assert await status_of(http.refuse_fields(request_of(b'{"turnId": "t"}'))) == 400


def test_a_query_is_converted_and_checked():
    assert http.read_query(request_of(query=b"wait=1.5"), WaitQuery).wait == 1.5
    with pytest.raises(HTTPException, match="400"):
        http.read_query(request_of(query=b"wait=-1"), WaitQuery)


async def test_the_right_token_names_its_caller():
    request = request_of(headers=[(b"authorization", b"bearer right")])
    assert await Auth(Settings(api_token="right")).check(request) == "token"


@pytest.mark.parametrize(
    ("token", "header"),
    [("right", b"Bearer righ"), ("right", b"Basic right"), ("right", b""), ("", b"Bearer ")],
)
async def test_any_other_token_is_refused(token, header):
    request = request_of(headers=[(b"authorization", header)])
    assert await status_of(Auth(Settings(api_token=token)).check(request)) == 401


async def post_hook(secret, payload):
    session = SimpleNamespace(take_hook=AsyncMock(return_value=b"{}"), claude=None)
    transport = httpx.ASGITransport(hook_app(session, Mock(hook_secret="right")))
    async with httpx.AsyncClient(transport=transport) as client:
        response = await client.post("http://ccw/", json=payload, headers={"Authorization": secret})
    return response, session.take_hook.await_count


@pytest.mark.parametrize(
    ("secret", "payload", "status", "taken"),
    [("right", STOP, 200, 1), ("wrong", STOP, 401, 0), ("right", [], 200, 0)],
)
async def test_a_hook_is_taken_only_with_the_secret_and_in_its_shape(secret, payload, status, taken):
    response, count = await post_hook(secret, payload)
    assert (response.status_code, count) == (status, taken)


async def test_a_hooks_connection_is_never_left_idle_for_a_timeout_to_cross_with_the_next():
    response, _ = await post_hook("right", STOP)
    assert response.headers["connection"] == "close"
