"""`ccw start --from` beside `ccw start --worktree`, with a small and a large repository and transcript."""

import itertools
from functools import partial
from pathlib import Path

from tests.bench.measure import cost, medians, row
from tests.bench.snapshots import fill
from tests.support.agent import CCW, TOOLS_ALLOWED, Agent
from tests.support.commands import ccw, make_repository
from wrapper.scripted.script import call, script

LONG_TRANSCRIPT_BYTES = 100_000_000
NUMBERS = itertools.count()


def run(root, corpus, model):
    root.mkdir()
    small = _source(root / "small", model, make_repository)
    _compare("one file", small)
    _lengthen(Path(small.where.read_card()["transcript"]))
    _compare("one file and a transcript of 100 MB", small)
    _compare("50,000 files", _source(root / "large", model, fill), rounds=1)


def _source(root, model, make):
    agent = Agent(root, model)
    make(agent.work)
    agent.start()
    try:
        agent.ask(script(call("Bash", command="date >> README; date > new")))
    finally:
        agent.close()
    return agent


def _lengthen(transcript):
    """The turn's first records are repeated, so that all of them lie before its end."""
    lines = transcript.read_bytes().splitlines(keepends=True)
    start = b"".join(itertools.takewhile(lambda line: b'"type":"assistant"' not in line, lines))
    with transcript.open("wb") as file:
        file.writelines([start] * (LONG_TRANSCRIPT_BYTES // len(start)) + lines)


def _start(agent, *how):
    name = f"copy-{next(NUMBERS)}"
    try:
        return cost([*CCW, "start", name, *how, "--", *TOOLS_ALLOWED], agent.env, agent.work)
    finally:
        ccw(agent, "stop", name)


def _compare(what, agent, rounds=3):
    starts = (partial(_start, agent, "--worktree"), partial(_start, agent, "--from", agent.name))
    worktree, fork = medians(*starts, rounds=rounds)
    detail = (
        f"{fork.wall:.2f} s, against {worktree.wall:.2f}; CPU {fork.cpu:.2f} s, against {worktree.cpu:.2f}"
    )
    row(f"start --from, {what}", f"{fork.wall / worktree.wall:.2f} x --worktree", detail)
