"""Oversized, slow, malformed and numerous callers."""

import contextlib
import random
import resource
import socket
import struct

import anyio
import anyio.abc
import psutil
import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from tests.api.support import BEARER, address_of, connect, exchange, head, response_on
from tests.support.agent import PATIENCE, until
from wrapper.api import limits, server
from wrapper.api.http import read_body

CHUNKED = "Transfer-Encoding: chunked"
MALFORMED = [
    b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\r\n\r\n",
    b"GET /healthz HTTP/1.1\r\n\r\n",
    b"GET /\xff HTTP/1.1\r\nHost: ccw\r\n\r\n",
    head("GET /healthz", "no colon"),
    head("POST /v1/messages", BEARER, "Content-Length: -1"),
    head("POST /v1/messages", BEARER, "Content-Length: " + "9" * 5000),
    head("POST /v1/messages", BEARER, "Content-Length: 1", "Content-Length: 2"),
    head("POST /v1/messages", BEARER, CHUNKED) + b"not a size\r\n",
    head("GET /healthz", CHUNKED) + b"not a size\r\n",
    head("GET /healthz", "X: " + "x" * limits.MAX_HEAD_BYTES)[: limits.MAX_HEAD_BYTES + 1],
]


@pytest.fixture
def crowd():
    """Closes the connections that are added to it, and allows for more than the usual number."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    with contextlib.ExitStack() as connections:
        yield connections
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def test_the_body_limit_is_exact(shared, tcp):
    body = b"{}".ljust(limits.MAX_BODY_BYTES)
    assert tcp.post("/v1/messages", content=body).json() == {"error": "give either text or command"}
    for content in (body + b" ", iter([body] * 4)):
        response = tcp.post("/v1/messages", content=content)
        assert (response.status_code, list(response.json())) == (413, ["error"])
    announced = head("POST /v1/messages", BEARER, f"Content-Length: {10**15}")
    assert exchange(address_of(shared), announced)[0] == 413


def test_malformed_requests_get_json_and_leave_no_log(shared):
    address = address_of(shared)
    logged = len(shared.events(action="log"))
    for request in MALFORMED:
        status, body = exchange(address, request)
        assert (status, list(body)) == (400, ["error"]), request[:60]
    assert exchange(address, head("GET /healthz", "Connection: upgrade", "Upgrade: websocket"))[0] == 200
    with connect(address, head("GET /v1/events", BEARER, CHUNKED)) as late, response_on(late):
        late.sendall(b"not a size, after the answer has begun\r\n")

    chance = random.Random(4)
    samples = [
        head("POST /v1/steer", BEARER, CHUNKED, "Expect: 100-continue") + b"2\r\n{}\r\n0\r\n\r\n",
        head("GET /v1/events?after=0", BEARER, "Last-Event-ID: 1"),
        head("GET /v1/transcript", BEARER) + head("HEAD /metrics") * 20,
    ]
    for _ in range(600):
        request = bytearray(chance.choice(samples))
        for _ in range(chance.randrange(3)):
            request[chance.randrange(len(request))] = chance.randrange(256)
        with connect(address, request[: chance.choice([None, chance.randrange(len(request))])]) as rude:
            if chance.random() < 0.5:  # hang up with a reset
                rude.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    assert exchange(address, head("GET /healthz"))[0] == 200
    assert shared.ask("still here")["state"] == "complete"
    assert shared.events(action="log")[logged:] == []


def test_a_crowd_of_idle_and_slow_callers_starves_nobody(shared, crowd):
    address = address_of(shared)
    reader = crowd.enter_context(connect(address, head("GET /v1/events", BEARER)))
    stream = crowd.enter_context(response_on(reader))
    openings = [b"", b"GET /hea", head("GET /healthz"), head("POST /v1/steer", BEARER, CHUNKED)]
    for number in range(3 * limits.MAX_CONNECTIONS):
        crowd.enter_context(connect(address, openings[number % len(openings)]))
        if number % 100 == 0:
            assert exchange(address, head("GET /readyz"))[0] == 200
    assert exchange(address, head("GET /v1/session", BEARER))[0] == 200
    turn_id = shared.ask("through the socket")["turnId"].encode()
    assert any(turn_id in line for line in stream)
    if psutil.MACOS or psutil.Process().uids().effective == 0:  # ccw hides its descriptors from others
        assert psutil.Process(shared.process.pid).num_fds() < limits.MAX_CONNECTIONS + 60


def test_too_many_streams_leave_room_for_short_calls(shared, tcp, crowd):
    address, request = address_of(shared), head(f"GET /v1/events?after={shared.session()['lastSeq']}", BEARER)
    readers = [crowd.enter_context(connect(address, request)) for _ in range(limits.MAX_HELD)]
    assert {crowd.enter_context(response_on(reader)).status for reader in readers} == {200}

    turns = tcp.get("/v1/messages").json()
    for refused in (tcp.get("/v1/events"), tcp.post("/v1/messages?wait=1", json={"text": "a"})):
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert refused.json() == {"error": "too many streams and waits are open"}
    assert tcp.get("/v1/messages").json() == turns
    assert (tcp.get("/readyz").status_code, tcp.post("/v1/interrupt").status_code) == (200, 202)
    assert shared.api.get("/v1/transcript").status_code == 200
    crowd.close()
    until(lambda: tcp.get("/v1/transcript").status_code == 200, "the slots to be free")


@pytest.fixture
async def impatient(monkeypatch):
    """The address of a server in this process, with short deadlines."""
    monkeypatch.setattr(limits, "HEAD_SECONDS", 0.3)
    monkeypatch.setattr(limits, "BODY_SECONDS", 0.3)

    async def echo(request):
        return Response(await read_body(request))

    async def nagle(request):
        return Response(
            "off" if request.state.socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY) else ""
        )

    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with server.serving(
            Starlette(routes=[Route("/", echo), Route("/nagle", nagle)]), listener, grace=0
        ):
            yield listener.getsockname()


async def opened(address, data):
    """The data is sent before the server can run, so a busy machine cannot make it late."""
    return await anyio.abc.SocketStream.from_socket(connect(address, data))


async def dribble(stream):
    """Sends a byte now and then, until the server hangs up. Returns all that it said."""
    said = b""
    with anyio.fail_after(PATIENCE), contextlib.suppress(anyio.EndOfStream, anyio.BrokenResourceError):
        while True:
            with anyio.move_on_after(0.05):
                said += await stream.receive()
                continue
            await stream.send(b"x")
    return said


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("opening", "answer"),
    [
        (b"GET /", b""),
        (head("GET /") + b"GET /", b"HTTP/1.1 200"),
        (head("GET /", "Content-Length: 9999"), b"HTTP/1.1 408"),
        (head("GET /", f"Content-Length: {10**9}"), b"HTTP/1.1 413"),
    ],
    ids=["head", "second head", "body", "refused body"],
)
async def test_a_slow_request_is_cut_off(impatient, opening, answer):
    async with await opened(impatient, opening) as stream:
        assert (await dribble(stream))[:12] == answer


@pytest.mark.anyio
async def test_a_connection_between_requests_stays_and_is_not_delayed_by_nagle(impatient):
    async with await opened(impatient, head("GET /nagle")) as used:
        await until_said(used, b"off")
        async with await opened(impatient, b"") as silent:
            with pytest.raises((anyio.EndOfStream, anyio.BrokenResourceError)):
                await silent.receive()
        await used.send(head("GET /nagle"))
        assert (await until_said(used, b"off")).startswith(b"HTTP/1.1 200")


async def until_said(stream, ending):
    said = b""
    while not said.endswith(ending):
        said += await stream.receive()
    return said


@pytest.mark.anyio
async def test_continue_chunks_and_requests_sent_at_once(impatient, monkeypatch):
    monkeypatch.setattr(limits, "HEAD_SECONDS", PATIENCE)
    monkeypatch.setattr(limits, "BODY_SECONDS", PATIENCE)
    async with await opened(impatient, head("GET /", CHUNKED, "Expect: 100-continue")) as stream:
        assert (await stream.receive()).startswith(b"HTTP/1.1 100")
        with_body = [head(f"{method} /", "Content-Length: 4") for method in ("POST", "HEAD", "GET")]
        await stream.send(b"1\r\na\r\n2\r\nbc\r\n0\r\n\r\n%bskip%bhide%blast" % tuple(with_body))
        answers = (await until_said(stream, b"last")).split(b"HTTP/1.1 ")[1:]
    assert [(answer[:3], answer.partition(b"\r\n\r\n")[2]) for answer in answers] == [
        (b"200", b"abc"),
        (b"405", b"Method Not Allowed"),
        (b"200", b""),
        (b"200", b"last"),
    ]
