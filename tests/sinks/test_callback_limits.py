"""Retries, bounds and odd receivers, with real turns and a real journal but shorter times."""

import contextlib
import socket

import anyio
import pytest
from structlog.testing import capture_logs

from tests.api.support import SIGNING_KEY, Receiver, feed_in
from tests.support.agent import PATIENCE
from wrapper.config.settings import Settings
from wrapper.protocol.turns import Turn
from wrapper.session.machine.messages import End
from wrapper.session.turns.turn_log import Turns, new_id
from wrapper.sinks import callbacks, webhook
from wrapper.sinks.metrics import Metrics

pytestmark = pytest.mark.anyio


class Sender:
    def __init__(self, settings, feed, logs):
        self.metrics, self.logs, self.journal = Metrics({}), logs, feed.journal
        self.turns = Turns(feed, counts_usage=True, calls_back=bool(settings.callback_url))
        self.callbacks = callbacks.Callbacks(settings, feed.journal, feed.renderer, self.metrics)

    def end_turn(self, url):
        turn_id = new_id()
        self.turns.accept(Turn(turn_id=turn_id), "ask", key="", callback_url=url)
        self.turns.end(End(turn_id=turn_id, stop_reason="end_turn"))
        return turn_id

    def dropped(self):
        return {e["turn_id"]: e["cause"] for e in self.logs if e["event"] == "a callback was dropped"}

    def count(self, result):
        return self.metrics.callbacks[result]

    async def settled(self, *turn_ids):
        await eventually(lambda: not self.journal.owed_callbacks().keys() & set(turn_ids))


async def eventually(condition):
    with anyio.fail_after(PATIENCE):
        while not condition():
            await anyio.sleep(0.005)


@contextlib.asynccontextmanager
async def sending(tmp_path, monkeypatch, default_url=""):
    monkeypatch.setattr(callbacks, "FIRST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(callbacks, "LAST_PAUSE_SECONDS", 0.01)
    monkeypatch.setenv("no_proxy", "*")
    settings = Settings(callback_secret=SIGNING_KEY, callback_url=default_url)
    with feed_in(tmp_path, settings) as feed, capture_logs() as logs:
        sender = Sender(settings, feed, logs)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(sender.callbacks.run)
            yield sender
            tasks.cancel_scope.cancel()


@pytest.fixture
async def sender(tmp_path, monkeypatch):
    async with sending(tmp_path, monkeypatch) as running:
        yield running


@contextlib.contextmanager
def dead_url():
    with socket.socket() as bound:  # ours, and not listening
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}/open-sesame"


async def test_a_redirect_is_a_failure_and_410_is_the_end(sender, receiver):
    statuses = iter([301, 302, 307, 308, 404, 410])
    receiver.answer = lambda request: (next(statuses), {"Location": "/elsewhere", "Set-Cookie": "a=b"}, b"")
    turn_id = sender.end_turn(f"{receiver.url}/here")
    await sender.settled(turn_id)
    assert [(r.path, r.headers.get("cookie")) for r in receiver.requests] == [("/here", None)] * 6
    assert sender.dropped() == {turn_id: "HTTP 410"}
    assert (sender.count("retried"), sender.count("dropped"), len(sender.logs)) == (5, 1, 2)


async def test_an_endless_answer_is_not_read(sender, receiver):
    receiver.answer = lambda request: (200, {"Content-Length": 10**12}, b"x")
    await sender.settled(sender.end_turn(receiver.url))
    assert (sender.count("delivered"), sender.count("retried")) == (1, 0)


async def test_dead_hanging_and_unusable_urls_are_dropped_at_the_horizon(sender, receiver, monkeypatch):
    monkeypatch.setattr(callbacks, "HORIZON_SECONDS", 0.3)
    receiver.answer = lambda request: None
    with dead_url() as dead:
        ids = [sender.end_turn(url) for url in (dead, dead + "x" * 70_000)]
        await sender.settled(*ids)
    monkeypatch.setattr(webhook, "ATTEMPT_SECONDS", 0.1)
    ids.append(sender.end_turn(receiver.url))
    await sender.settled(*ids)
    causes = ["ConnectError (ConnectionRefusedError)", "InvalidURL", "TimeoutError"]
    assert sender.dropped() == dict(zip(ids, causes, strict=True))
    assert "open-sesame" not in str(sender.logs)


async def test_a_hanging_receiver_takes_only_its_lane_and_loses_only_its_own(sender, receiver, monkeypatch):
    monkeypatch.setattr(callbacks, "MAX_OWED", 100)
    receiver.answer = lambda request: None
    with Receiver() as other:
        other.answer = lambda request: (500, {}, b"")
        oldest = sender.end_turn(other.url)
        stuck = [sender.end_turn(f"{receiver.url}/{n}") for n in range(120)]
        await eventually(lambda: len(receiver.requests) >= callbacks.MAX_AT_ONCE_PER_RECEIVER)
        other.answer = lambda request: (200, {}, b"")
        await sender.settled(oldest)
        await sender.settled(sender.end_turn(other.url))
    assert len(receiver.requests) == callbacks.MAX_AT_ONCE_PER_RECEIVER
    assert sender.dropped() == dict.fromkeys(stuck[:21], "the backlog is full")
    assert (sender.count("delivered"), sender.count("dropped")) == (2, 21)
    assert list(sender.journal.owed_callbacks()) == stuck[21:]


async def test_flush_tries_a_few_times_and_keeps_the_rest(sender, receiver):
    statuses = iter([500, 500, 200])
    receiver.answer = lambda request: (next(statuses), {"Retry-After": 600}, b"")
    with dead_url() as dead:
        sender.end_turn(receiver.url)
        left = sender.end_turn(dead)
        await sender.callbacks.flush()
    assert list(sender.journal.owed_callbacks()) == [left]
    assert (sender.count("delivered"), sender.logs[-1]["count"]) == (1, 1)


@pytest.mark.parametrize(("own", "path"), [("/own", "/own"), ("", "/default")])
async def test_a_turns_own_url_beats_the_sessions(tmp_path, monkeypatch, receiver, own, path):
    async with sending(tmp_path, monkeypatch, f"{receiver.url}/default") as sender:
        await sender.settled(sender.end_turn(receiver.url + own if own else ""))
    assert [request.path for request in receiver.requests] == [path]
