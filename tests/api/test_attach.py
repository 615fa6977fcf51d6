"""The routes that lend claude's screen, with a terminal that only records its sizes."""

from types import SimpleNamespace

import anyio
import pytest
from starlette.requests import Request

from wrapper.api import attach
from wrapper.session.refusal import Conflict, NotReady
from wrapper.session.viewers import Viewers
from wrapper.terminal.child import COLUMNS, ROWS
from wrapper.terminal.screen import Screen

pytestmark = pytest.mark.anyio


class Terminal:
    def __init__(self):
        self.screen = Screen(ROWS, COLUMNS)
        self.sizes = []

    def resize(self, *size):
        self.screen.size = size
        self.sizes.append(size)


@pytest.fixture
async def session(monkeypatch):
    monkeypatch.setattr(attach, "REDRAW_SECONDS", 0)
    return SimpleNamespace(
        claude=SimpleNamespace(terminal=Terminal()),
        viewers=Viewers(lambda _: None),
        stop_requested=anyio.Event(),
    )


def scope(query):
    return {"type": "http", "query_string": query.encode(), "headers": []}


async def watch(session, query, meanwhile):
    """Returns all that a terminal gets. `meanwhile` must end its stream."""
    shown = []

    async def send(message):
        shown.append(message.get("body", b""))

    with anyio.fail_after(20):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(attach._SharedScreen(session), scope(query), anyio.sleep_forever, send)
            await anyio.wait_all_tasks_blocked()
            meanwhile()
    return b"".join(shown)


@pytest.mark.parametrize(
    ("query", "sizes"),
    [
        ("rows=10&columns=50", [(10, 50)]),
        (f"rows=10&columns={COLUMNS}", [(10, COLUMNS - 1), (10, COLUMNS)]),
        ("rows=9999&columns=9999", [(500, 1000)]),
    ],
)
async def test_joining_always_changes_the_width_and_leaving_restores_the_size(session, query, sizes):
    await watch(session, query, session.viewers.close)
    assert session.claude.terminal.sizes == [*sizes, (ROWS, COLUMNS)]


async def test_the_size_stays_while_another_terminal_is_attached(session):
    with session.viewers.join("other"):
        await watch(session, "rows=10&columns=50", lambda: session.viewers._viewers[-1].inlet.close())
        assert session.claude.terminal.sizes == [(10, 50)]


async def test_a_terminal_gets_the_modes_so_far_and_then_the_output(session):
    def print_and_end():
        session.viewers.show(b"words")
        session.viewers.close()

    session.claude.terminal.screen.feed(b"\x1b[?2004h\x1b[?1049l\x1b[?25l")
    session.viewers.show(b"\x1b[>1u")
    assert await watch(session, "rows=1&columns=1", print_and_end) == b"\x1b[?2004h\x1b[?25l\x1b[>1uwords"


async def test_a_relaunch_ends_the_stream_before_the_new_claudes_output(session):
    def relaunch():
        session.claude = SimpleNamespace(terminal=Terminal())
        session.viewers.show(b"new")

    assert await watch(session, "rows=1&columns=1", relaunch) == b""


async def test_nobody_resizes_without_a_terminal_or_joins_a_session_that_is_stopping(session):
    screen, size = attach._SharedScreen(session), scope("rows=1&columns=1")
    with pytest.raises(Conflict, match="no terminal is attached"):
        await screen.resize(Request(size))
    session.stop_requested.set()
    with pytest.raises(NotReady):
        await screen(size, None, None)
