"""stdout and the journal fail. The agent and the probes go on, and whatever is lost is reported."""

import contextlib
import json
import os
import resource
import sqlite3
import sys
import time

import psutil
import pytest

from tests.support.agent import until
from tests.support.audit import audit
from wrapper.scripted.script import call, script

pytestmark = pytest.mark.slow

BLOCKED_SECONDS = float(os.environ.get("CCW_TRIAL_BLOCKED_SECONDS", 0))
LOUD = script(*[call("Bash", command="seq 5000")] * 4, {"text": "loud"})  # more than a pipe holds


def start_on_a_pipe(agent, **options):
    outlet, inlet = os.pipe()
    agent.start(stdout=inlet, **options)
    os.close(inlet)
    return open(outlet, "rb")


def is_behind(agent):
    return "ccw_stdout_lag_events 0.0" not in agent.api.get("/metrics").text


@pytest.mark.timeout(120 + BLOCKED_SECONDS)
def test_a_blocked_stdout_holds_nothing_up_and_loses_nothing(agent):
    with start_on_a_pipe(agent) as stdout:
        end, turns = time.monotonic() + BLOCKED_SECONDS, []
        while len(turns) < 2 or time.monotonic() < end:
            turns.append(agent.ask(LOUD))
            agent.ask(command="/clear")
            assert agent.api.get("/healthz").status_code == 200
        assert is_behind(agent) and {turn["finalText"] for turn in turns} == {"loud"}
        print("turns:", len(turns), "MiB:", psutil.Process(agent.process.pid).memory_info().rss >> 20)
        agent.process.terminate()
        printed = [json.loads(line) for line in stdout]
    assert agent.wait() == 0
    audit(agent, [turn["turnId"] for turn in turns], printed)


def test_a_stdout_that_stays_blocked_does_not_stop_the_shutdown(agent):
    with start_on_a_pipe(agent, env={"CCW_SHUTDOWN_SECONDS": "3"}) as stdout:
        turn = agent.ask(LOUD)
        assert agent.stop() == 0
        printed = [json.loads(line) for line in stdout if line.endswith(b"\n")]
    assert "stdout is blocked" in agent.stderr
    assert agent.start().stop() == 0
    audit(agent, [turn["turnId"]], printed + agent.lines)


def test_a_closed_stdout(agent):
    start_on_a_pipe(agent).close()
    assert agent.ask("hello")["finalText"] == "You said: hello"
    assert "You said: hello" in agent.api.get("/v1/transcript").text
    assert agent.stop() == 0
    assert agent.stderr.count("cannot write to stdout") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_journal_that_cannot_grow_catches_up_later(agent):
    first = agent.start().ask("first")
    _, most = resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, (4096, most))
    second = agent.ask(LOUD)
    assert second["finalText"] == "loud" and len(agent.api.get("/v1/messages").json()["turns"]) == 2
    assert "ccw_journal_failing 1.0" in agent.api.get("/metrics").text
    until(lambda: [line for line in agent.events(level="error") if "cannot write the journal" in line["msg"]])
    resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, (most, most))
    third = agent.ask("third")
    assert agent.stop() == 0
    audit(agent, [turn["turnId"] for turn in (first, second, third)], agent.lines)


@pytest.mark.parametrize("offset", [0, 4096], ids=["header", "pages"])
def test_a_corrupt_journal_is_set_aside(agent, offset):
    agent.start().ask("remember this")
    agent.stop()
    stored = agent.where.journal.read_bytes()
    agent.where.journal.write_bytes(stored[:offset] + b"\xa5" * (len(stored) - offset))
    assert agent.start().ask("again")["state"] == "complete"
    assert "remember this" in str(agent.model.requests[-1]["messages"])
    assert [line for line in agent.events(level="error") if "corrupt" in line["msg"]]
    assert agent.where.journal.with_suffix(".sqlite.corrupt").stat().st_size == len(stored)


def test_a_journal_from_a_newer_ccw_is_refused_and_kept(agent):
    agent.start().stop()
    with contextlib.closing(sqlite3.connect(agent.where.journal)) as db:
        db.execute("PRAGMA user_version = 99")
    stored = agent.where.journal.read_bytes()
    assert agent.start(ready=False).wait() == 1
    assert "newer ccw" in agent.stderr and agent.where.journal.read_bytes() == stored
    assert not agent.leftovers()
