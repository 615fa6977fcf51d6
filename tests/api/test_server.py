"""The server in this process, seen from a raw socket."""

import contextlib
import os
import signal
import socket
import struct

import anyio
import anyio.abc
import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route
from structlog.testing import capture_logs

from tests.api.support import connect, head
from tests.support.agent import PATIENCE
from wrapper.api import limits
from wrapper.api.http import read_body
from wrapper.api.server import serving

pytestmark = pytest.mark.anyio

CHUNKED = "Transfer-Encoding: chunked"


async def echo(request):
    return Response(await read_body(request))


async def nagle(request):
    is_off = request.state.socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
    return Response("off" if is_off else "on")


async def slow(request):
    await anyio.sleep(0.4)
    return Response("late")


async def broken(request):
    raise ValueError("a fault")


APP = Starlette(
    routes=[Route("/", echo), Route("/nagle", nagle), Route("/slow", slow), Route("/broken", broken)]
)


@contextlib.asynccontextmanager
async def served(app=APP, grace=0):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with serving(app, listener, grace=grace):
            yield listener.getsockname()


@pytest.fixture
async def address():
    async with served() as address:
        yield address


@pytest.fixture
def impatient(monkeypatch):
    for name in ("HEAD_SECONDS", "BODY_SECONDS", "IDLE_SECONDS"):
        monkeypatch.setattr(limits, name, 0.1)


async def opened(address, data):
    """The data is sent before the server can run, so a busy machine cannot make it late."""
    return await anyio.abc.SocketStream.from_socket(connect(address, data))


async def until_said(stream, ending):
    said = b""
    while not said.endswith(ending):
        said += await stream.receive()
    return said


async def until_closed(stream, dribbling=b""):
    """Returns all that the server said."""
    said = b""
    with anyio.fail_after(PATIENCE), contextlib.suppress(anyio.EndOfStream, anyio.BrokenResourceError):
        while True:
            with anyio.move_on_after(0.03):
                said += await stream.receive()
                continue
            await stream.send(dribbling)
    return said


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
async def test_a_slow_request_is_cut_off(impatient, address, opening, answer):
    async with await opened(address, opening) as stream:
        assert (await until_closed(stream, dribbling=b"x"))[:12] == answer


@pytest.mark.parametrize("opening", [b"", head("GET /")], ids=["never used", "used"])
async def test_an_idle_connection_is_closed(impatient, address, opening):
    async with await opened(address, opening) as stream:
        assert (await until_closed(stream)).count(b"HTTP/1.1") == opening.count(b"GET")


async def test_no_deadline_runs_while_the_handler_works(impatient, address):
    async with await opened(address, head("GET /slow")) as stream:
        assert (await until_closed(stream)).endswith(b"late")


async def test_a_used_connection_outlasts_a_silent_one(address, monkeypatch):
    async with await opened(address, head("GET /nagle")) as used:
        monkeypatch.setattr(limits, "HEAD_SECONDS", 0.1)
        await until_said(used, b"off")
        async with await opened(address, b"") as silent:
            await until_closed(silent)
        await used.send(head("GET /nagle"))
        assert (await until_said(used, b"off")).startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize("version", ["HTTP/1.0", "HTTP/1.1"])
async def test_a_proxy_that_sends_the_whole_body_before_it_reads_gets_the_refusal(address, version):
    size = 8 * 1024 * 1024
    opening = f"GET / {version}\r\nHost: ccw\r\nConnection: close\r\nContent-Length: {size}\r\n\r\n"
    async with await opened(address, opening.encode()) as stream:
        await stream.send(bytes(size))  # this raises if the connection is reset
        assert (await until_closed(stream)).startswith(b"HTTP/1.1 413")


async def test_a_refused_body_is_not_asked_for(address):
    opening = head("GET /", f"Content-Length: {10**9}", "Expect: 100-continue")
    async with await opened(address, opening) as stream:
        assert (await until_said(stream, b" bytes")).startswith(b"HTTP/1.1 413")


async def test_continue_chunks_and_requests_sent_at_once(address):
    async with await opened(address, head("GET /", CHUNKED, "Expect: 100-continue")) as stream:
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


async def test_an_answer_has_one_date(address):
    async with await opened(address, head("GET /nagle")) as stream:
        assert (await until_said(stream, b"off")).count(b"\r\ndate: ") == 1


async def test_a_forwarding_header_does_not_change_the_caller(address):
    async with await opened(address, head("GET /nagle", "X-Forwarded-For: 127.0.0.2")) as stream:
        assert (await until_said(stream, b"off")).startswith(b"HTTP/1.1 200")


async def test_at_the_limit_the_oldest_idle_connection_makes_room(address, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CONNECTIONS", 3)
    async with contextlib.AsyncExitStack() as streams:

        async def use(request, ending):
            stream = await streams.enter_async_context(await opened(address, request))
            await until_said(stream, ending)
            return stream

        working = await use(head("GET /", "Content-Length: 4", "Expect: 100-continue"), b"\r\n\r\n")
        oldest, newer, _ = [await use(head("GET /nagle"), b"off") for _ in range(3)]
        assert await until_closed(oldest) == b""
        await newer.send(head("GET /nagle"))
        await until_said(newer, b"off")
        await working.send(b"body")
        await until_said(working, b"body")


async def test_a_handlers_fault_is_logged_once(address, caplog):
    with capture_logs() as logged:
        async with await opened(address, head("GET /broken", "Connection: close")) as stream:
            assert (await until_closed(stream)).startswith(b"HTTP/1.1 500")
    assert ([line["event"] for line in logged], caplog.records) == (["a request failed"], [])


def test_a_malformed_body_leaves_no_log(caplog):
    async def scenario():
        async with served() as address:
            async with await opened(address, head("GET /nagle", CHUNKED) + b"not a size\r\n") as early:
                assert (await until_closed(early)).startswith(b"HTTP/1.1 400")
            async with await opened(address, head("GET /nagle", CHUNKED)) as late:
                await until_said(late, b"off")
                await late.send(b"not a size\r\n")
                await until_closed(late)

    with capture_logs() as logged:
        anyio.run(scenario)  # the test runner's own loop takes over what asyncio would log
    assert (logged, caplog.records) == ([], [])


@pytest.mark.skipif(not hasattr(socket, "SO_PEERCRED"), reason="Linux's way to ask")
async def test_a_handler_gets_the_unix_socket_that_its_request_came_on(tmp_path, monkeypatch):
    async def pid_of_caller(request):
        credentials = request.state.socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        return Response(f"<{struct.unpack('iII', credentials)[0]}>")

    monkeypatch.chdir(tmp_path)
    with socket.create_server("socket", family=socket.AF_UNIX) as listener:
        app = Starlette(routes=[Route("/", pid_of_caller)])
        async with serving(app, listener, grace=0), await anyio.connect_unix("socket") as stream:
            await stream.send(head("GET /"))
            assert (await until_said(stream, b">")).endswith(b"<%d>" % os.getpid())


async def test_the_signals_stay_the_sessions():
    before = signal.getsignal(signal.SIGTERM)
    async with served():
        assert signal.getsignal(signal.SIGTERM) is before


async def test_an_answer_under_way_is_finished_and_then_nothing_listens():
    async with served(grace=PATIENCE) as address:
        stream = await opened(address, head("GET /nagle") + head("GET /slow"))
        said = await stream.receive()
        await anyio.wait_all_tasks_blocked()
    async with stream:
        assert (said + await until_closed(stream)).endswith(b"late")
    with socket.socket() as late, pytest.raises(ConnectionRefusedError):
        late.connect(address)


async def test_a_handler_that_outlasts_the_shutdown_is_cancelled_quietly(caplog):
    began, ended = anyio.Event(), anyio.Event()

    async def endless(scope, receive, send):
        began.set()
        try:
            await anyio.sleep_forever()
        finally:
            ended.set()

    async with served(endless) as address:
        stream = await opened(address, head("GET /"))
        await began.wait()
    await ended.wait()
    await stream.aclose()
    assert not caplog.records
