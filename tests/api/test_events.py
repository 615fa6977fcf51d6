"""Server-sent events and the transcript: resuming, gaps, heartbeats and stalled readers."""

import contextlib
import itertools
import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.api.support import (
    BEARER,
    OVER_TCP,
    SECRET,
    SLOW,
    address_of,
    connect,
    feed_in,
    head,
    messages,
    response_on,
)
from tests.support.agent import until
from wrapper.api import events, pages
from wrapper.config.settings import Settings
from wrapper.protocol.events import Text
from wrapper.scripted.script import script
from wrapper.store import journal

MIB = 1024 * 1024


def first(agent, count, after=0, *headers):
    request = head(f"GET /v1/events?after={after}", BEARER, *headers)
    with connect(address_of(agent), request) as connection, response_on(connection) as response:
        assert response.headers.get_content_type() == "text/event-stream"
        return list(itertools.islice(messages(line.decode().rstrip("\n") for line in response), count))


def numbered(agent):
    return [line for line in agent.lines if "seq" in line]


def test_the_stream_is_stdout_and_resumes_anywhere(shared, tcp):
    shared.ask(script({"text": f"line\nbreaks\r\u2029 and {SECRET}"}))
    last = shared.until_session(state="ready")["lastSeq"]
    shared.event(seq=last)
    replayed = first(shared, last)
    assert [json.loads(message["data"]) for message in replayed] == numbered(shared)[:last]
    assert [int(message["id"]) for message in replayed] == list(range(1, last + 1))
    assert SECRET not in str(replayed)

    for after in {0, 1, last // 2, last - 1}:
        assert first(shared, 1, after)[0]["id"] == str(after + 1)
        assert first(shared, 1, 1, f"Last-Event-ID: {after}")[0]["id"] == str(after + 1)
    transcript = [json.loads(line) for line in tcp.get("/v1/transcript").content.splitlines()]
    until(lambda: shared.events(action="agent_stream")[: len(transcript)] == transcript)
    assert transcript[-1]["seq"] >= max(e["seq"] for e in numbered(shared)[:last] if "stream_type" in e)


def test_a_reader_from_another_journal_is_told_and_starts_over(shared):
    gap, event = first(shared, 2, 10**9)
    assert (gap["event"], "id" in gap, event["id"]) == ("gap", False, "1")
    assert json.loads(gap["data"]).items() >= {"action": "gap", "after_seq": 10**9, "next_seq": 1}.items()


def test_head_on_a_stream_ends_and_frees_the_connection(shared):
    with connect(address_of(shared)) as connection:
        for path, kind in [
            ("/v1/events", "text/event-stream"),
            ("/v1/transcript", "application/x-ndjson"),
        ] * 2:
            connection.sendall(head(f"HEAD {path}", BEARER))
            with response_on(connection, "HEAD") as response:
                assert (response.status, response.headers.get_content_type()) == (200, kind)


@pytest.mark.slow
def test_200_readers_of_which_most_are_stalled(agent, model):
    model.scripts = {"at length": [{"thinking": "0123456789 " * (5 * MIB // 11), "text": "Done."}]}
    agent.start(env=OVER_TCP)
    request, ccw = head("GET /v1/events", BEARER), psutil.Process(agent.process.pid)
    before = ccw.memory_info().rss

    seen = [[] for _ in range(20)]

    def read_all(response, ids):
        last_end = None
        for line in response:
            if line.startswith(b"id: "):
                ids.append(int(line[4:]))
            elif b'"action":"turn_end"' in line[:200]:
                last_end = json.loads(line[6:])["turn_id"]
        return last_end

    with contextlib.ExitStack() as open_now, ThreadPoolExecutor(20) as pool, contextlib.closing(agent):
        responses = []
        for number in range(200):
            connection = connect(address_of(agent), request, window=None if number < 20 else 4096)
            responses.append(open_now.enter_context(response_on(open_now.enter_context(connection))))
        live = pool.map(read_all, responses, seen)
        assert agent.ask("think at length")["state"] == agent.ask("small")["state"] == "complete"
        grown = (ccw.memory_info().rss - before) / MIB
        print(f"ccw grew by {grown:.0f} MiB")
        assert grown < 120  # a copy of the large event for each would be 900
        last = agent.session()["lastSeq"]
        until(lambda: all(len(ids) >= last for ids in seen), "the live readers")
        cut_short = agent.submit(SLOW)
        agent.process.terminate()
        assert agent.process.wait(20) == agent.wait() == 0
        assert list(live) == [cut_short] * 20
        assert seen == [[line["seq"] for line in numbered(agent)]] * 20


def said(text):
    return Text(session_id="", transcript_uuid="", ts="", turn_id="", role="user", text=text)


@pytest.fixture
async def feed(tmp_path):
    with feed_in(tmp_path, Settings()) as feed:
        yield feed


@pytest.mark.anyio
async def test_a_quiet_stream_gets_heartbeats(feed, monkeypatch):
    monkeypatch.setattr(events, "HEARTBEAT_SECONDS", 0.01)
    stream = events.Streams(feed).server_sent(0)
    assert [await anext(stream), await anext(stream)] == [b": ping\n\n"] * 2
    feed.emit([said("news")])
    feed.end_streams()
    assert [piece[:6] async for piece in stream] == [b"id: 1\n"]


@pytest.mark.anyio
async def test_history_that_was_trimmed_is_announced(feed, monkeypatch):
    monkeypatch.setattr(journal, "MAX_EVENT_BYTES", 100_000)
    streams = events.Streams(feed)
    feed.emit([said("seen")])
    behind = streams.server_sent(0)
    assert (await anext(behind)).startswith(b"id: 1\n")
    for _ in range(99):
        feed.emit([said("x" * 5000)])
    feed.end_streams()

    gap, *rest = messages(b"".join([piece async for piece in behind]).decode().splitlines())
    notice = json.loads(gap["data"])
    assert (gap["event"], notice["after_seq"]) == ("gap", 1) and notice["next_seq"] > 50
    assert [int(message["id"]) for message in rest] == list(range(notice["next_seq"], 101))
    told, *lines = map(json.loads, b"".join([piece async for piece in streams.transcript()]).splitlines())
    assert (told["action"], [line["seq"] for line in lines]) == ("gap", list(range(told["next_seq"], 101)))


@pytest.mark.anyio
async def test_stalled_readers_share_a_large_event(feed):
    feed.emit([said("small"), said("x" * 8 * MIB)])
    streams = events.Streams(feed)
    readers = [streams.server_sent(number % 2) for number in range(100)]
    tracemalloc.start()
    try:
        for reader in readers:
            assert len(await anext(reader)) == pages.PIECE_BYTES
        assert 8 * MIB < tracemalloc.get_traced_memory()[0] < 9 * MIB + len(readers) * pages.PIECE_BYTES
        for reader in readers:
            await reader.aclose()
    finally:
        tracemalloc.stop()
