"""`ls`, `cost` and `log --grep` over 50 sessions and 1 GB of events, against Python, ccusage and ripgrep."""

import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial

from tests.bench.corpus import MB
from tests.bench.measure import NO_HOME, cost, medians, row
from tests.support.agent import CCW, Agent
from wrapper.base.clock import timestamp
from wrapper.config.settings import Settings
from wrapper.protocol.events import ENVELOPE, Usage
from wrapper.store.folder import SessionDir
from wrapper.store.history import Chunk
from wrapper.store.journal import Journal

SESSIONS, RUNNING, KILLED = 50, 10, 10
SESSION_BYTES = 20 * MB
ROW_EVENTS = 2  # about what a live session stores at a time
NEEDLE = "Quokka overflow"


def run(root, corpus, model):
    transcript, events = _one_session(corpus)
    state = root / "state"
    _store(events, root / "killed", root / "ended")
    for number in range(SESSIONS):
        where = SessionDir(state, f"agent-{number}")
        shutil.copytree(root / ("killed" if number >= SESSIONS - KILLED else "ended"), where.path)
    env = {"CCW_STATE_DIR": str(state), "HOME": str(root / "home")}
    _grep(root / "events", events, env)
    _cost(root / "claude", transcript, env)
    _listing(root, model)
    shutil.rmtree(root)


def _one_session(corpus):
    """A transcript, and its events. Two of them hold the needle."""

    def events_of(size):
        return subprocess.check_output([*CCW, "tail", corpus.file(size)], env=NO_HOME, cwd="/")

    size = SESSION_BYTES * SESSION_BYTES // len(events_of(SESSION_BYTES))
    # A stored event has its session's name behind the envelope. Without it, it would be taken for an old one.
    envelope = dict.fromkeys(ENVELOPE) | {"session": "bench"}
    events = [envelope | json.loads(line) for line in events_of(size).splitlines()]
    for event in events:
        event["time"] = timestamp(time.time() - len(events) + event["seq"] // ROW_EVENTS)
    results = [event for event in events if event["stream_type"] == "tool_result"]
    for event in results[len(results) // 3], results[-1]:
        event["content"] += NEEDLE
    return corpus.file(size), events


def _encode(events):
    return b"".join(json.dumps(e, ensure_ascii=False, separators=(",", ":")).encode() + b"\n" for e in events)


def _store(events, killed, ended):
    ended.mkdir(parents=True)
    (ended / "lock").touch()
    journal = Journal(ended / "journal.sqlite", Settings())
    journal.open()
    for start in range(0, len(events), ROW_EVENTS):
        batch = events[start : start + ROW_EVENTS]
        journal.add_events(Chunk(batch[0]["seq"], batch[-1]["seq"], _encode(batch)))
        for event in batch:
            if event["stream_type"] == "message_end":
                journal.add_cost("model", Usage(**event["usage"]), 0.01, event["stop_reason"] == "end_turn")
        journal.commit()
        if start % 1000 == 0:  # as in a pause
            while journal.tidy():
                pass
    shutil.copytree(ended, killed)  # with its write-ahead log, as a kill in the middle of work leaves it
    while journal.tidy():
        pass
    journal.close()


def _grep(folder, events, env):
    if not shutil.which("rg"):
        return row("ccw log --grep", "skipped", "it needs ripgrep")
    folder.mkdir()
    lines = _encode(events)
    for number in range(SESSIONS):
        (folder / f"{number}.jsonl").write_bytes(lines)
    command = [*CCW, "log", "--grep", NEEDLE.lower()]
    found = subprocess.run([*command, "--json"], env=env, capture_output=True, check=True).stdout
    assert found.count(b"\n") == 2 * SESSIONS
    os.sync()
    theirs, ours = medians(partial(cost, ["rg", "-iF", NEEDLE.lower(), folder]), partial(cost, command, env))
    row(
        f"ccw log --grep, {len(lines) * SESSIONS / MB:.0f} MB of events",
        f"{ours.wall / theirs.wall:.1f} x ripgrep",
        f"{ours.wall * 1000:.0f} ms in {ours.megabytes:.0f} MB, ripgrep {theirs.wall * 1000:.0f} ms; "
        f"CPU {ours.cpu * 1000:.0f} and {theirs.cpu * 1000:.0f} ms",
    )
    return shutil.rmtree(folder)


def _cost(folder, transcript, env):
    if not shutil.which("ccusage"):
        return row("ccw cost", "skipped", "it needs ccusage")
    (folder / "projects/repo").mkdir(parents=True)
    records = transcript.read_bytes()
    for number in range(SESSIONS):  # with ids of their own, as it counts each message once
        (folder / f"projects/repo/{number}.jsonl").write_bytes(records.replace(b'"msg_', b'"msg_%d' % number))
    peer = ["ccusage", "claude", "daily", "--offline", "--json"]
    theirs, ours = medians(
        partial(cost, peer, env | {"CLAUDE_CONFIG_DIR": str(folder)}),
        partial(cost, [*CCW, "cost", "--by", "day", "--json"], env),
        rounds=3,
    )
    row(
        "ccw cost, by day",
        f"{theirs.wall / ours.wall:.1f} x as fast as ccusage",
        f"{ours.wall * 1000:.0f} ms, ccusage {theirs.wall * 1000:.0f}; "
        f"CPU {ours.cpu * 1000:.0f} and {theirs.cpu * 1000:.0f} ms",
    )
    return shutil.rmtree(folder)


def _listing(root, model):
    agents = [Agent(root, model, f"agent-{number}") for number in range(RUNNING)]
    try:
        for agent in agents:
            agent.start()
        time.sleep(5)  # claude goes on loading for a while after it is ready
        python, ours = medians(
            partial(cost, [sys.executable, "-c", "pass"]),
            partial(cost, [*CCW, "ls"], agents[0].env),
            rounds=15,
        )
    finally:
        for agent in agents:
            agent.close()
    row(
        f"ccw ls, {SESSIONS} sessions",
        f"{ours.wall / python.wall:.1f} x bare Python",
        f"{ours.wall * 1000:.0f} ms; CPU {ours.cpu * 1000:.0f} and {python.cpu * 1000:.0f} ms",
    )
