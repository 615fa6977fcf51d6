"""`ccw ls` with ten agents, each with work in a worktree of a large repository."""

import json
import time

from tests.bench.measure import cost, medians, row, timed
from tests.bench.snapshots import fill
from tests.support.agent import CCW, TOOLS_ALLOWED, Agent
from tests.support.commands import ccw, git
from wrapper.scripted.script import call, script
from wrapper.store.folder import SessionDir

AGENTS = 10
SETTLE_SECONDS = 5
WORK = "echo {0} > README; git commit -qam {0}; echo {0} > note"


def run(root, corpus, model):
    root.mkdir()
    desk = Agent(root / "desk", model)
    fill(desk.work)
    try:
        for number in range(AGENTS):
            _start(desk, f"agent{number}")
        _running(desk)
    finally:
        ccw(desk, "stop", "--all")
    _listing(desk, "ended")


def _start(desk, name):
    started = ccw(desk, "start", name, "--worktree", "--verify", "true", "--", *TOOLS_ALLOWED)
    assert started.returncode == 0, started.stderr
    sent = ccw(desk, "send", name, script(call("Bash", command=WORK.format(name))))
    assert sent.returncode == 0, sent.stderr


def _running(desk):
    time.sleep(SETTLE_SECONDS)
    _listing(desk, "running")
    (desk.work / "README").write_text("merged\n")
    git(desk.work, "commit", "-qam", "Merged")
    _once(desk, "at once after the base has moved")
    where = SessionDir(desk.root / "state", "agent0")
    (where.worktree / "edited").touch()
    rows = _once(desk, "at once after an edit")
    assert [each["work"]["conflicts"] for each in rows] == [["README"]] * AGENTS
    assert rows[0]["work"]["uncommitted"] == 2
    desk.connect(where.socket)
    session, health = medians(
        lambda: timed(desk.session), lambda: timed(lambda: desk.api.get("/healthz")), rounds=101
    )
    row("GET /v1/session, 50,000 files", f"{session * 1000:.1f} ms", f"/healthz {health * 1000:.1f}")


def _once(desk, when):
    outputs = []
    seconds = timed(lambda: outputs.append(ccw(desk, "ls", "--json").stdout))
    row(f"ls, {when}", f"{seconds:.2f} s")
    return json.loads(outputs[0])


def _listing(desk, state):
    [listed] = medians(lambda: cost([*CCW, "ls"], desk.env))
    row(f"ls, {AGENTS} {state} agents, 50,000 files", f"{listed.wall:.2f} s", f"CPU {listed.cpu:.2f} s")
