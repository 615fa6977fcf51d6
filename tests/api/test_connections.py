"""Oversized, slow, malformed and numerous callers."""

import contextlib
import random
import resource
import socket
import struct

import psutil
import pytest

from tests.api.support import BEARER, address_of, connect, exchange, head, response_on
from tests.support.agent import until
from wrapper.api import limits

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


def test_malformed_requests_are_refused_and_leave_no_log(shared):
    address = address_of(shared)
    logged = len(shared.events(action="log"))
    for request in MALFORMED:
        with connect(address, request) as connection, response_on(connection) as response:
            assert response.status == 400, request[:60]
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
