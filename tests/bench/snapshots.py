"""What snapshots add to a turn in a large repository, against `git status`."""

import itertools
import subprocess
import time
from functools import partial

from tests.bench.measure import medians, row, timed
from tests.support.agent import Agent
from tests.support.commands import git, make_repository
from tests.support.turns_in_git import Played
from wrapper.scripted.script import call, script

FOLDERS = 2500
FILES_IN_EACH = 20
ROUNDS = 11
SETTLE_SECONDS = 0.5  # What a session does after a turn must not fall on the next measurement.


def run(root, corpus, model):
    root.mkdir()
    large = Agent(root / "large", model)
    fill(large.work)
    _library(large.work, root / "played")
    _turns(large, Agent(root / "plain", model))


def fill(folder):
    make_repository(folder)
    for number in range(FOLDERS):
        inner = folder / f"package{number // 50}/module{number}"
        inner.mkdir(parents=True)
        for file in range(FILES_IN_EACH):
            (inner / f"file{file}.py").write_text(f"value = {number}.{file}\n" * 20)
    git(folder, "add", ".")
    git(folder, "-c", "gc.auto=0", "commit", "--quiet", "-m", "Fill")
    git(folder, "gc", "--quiet")
    git(folder, "status")


def _status(folder):
    return timed(lambda: subprocess.run(["git", "status"], cwd=folder, capture_output=True, check=True))


def _library(folder, state):
    sessions = []
    seconds = timed(lambda: sessions.append(Played(folder, state)))
    row("First snapshot of 50,000 files, in the background", f"{seconds:.2f} s")
    [session] = sessions
    numbers = itertools.count()

    def turn():
        before = timed(session.begin)
        (folder / "README").write_text(f"{next(numbers)}\n")
        return before + timed(session.end)

    status, ours = medians(lambda: _status(folder), turn, rounds=ROUNDS)
    detail = f"{ours * 1000:.0f} ms, git status {status * 1000:.0f}"
    row("Both snapshots of a turn, 50,000 files", f"{ours / status:.2f} x git status", detail)


def _turn(agent, prompt):
    seconds = timed(lambda: agent.ask(prompt))
    time.sleep(SETTLE_SECONDS)
    return seconds


def _turns(large, plain):
    """`plain` is in no repository, so it takes no snapshots."""
    large.start()
    plain.start()
    try:
        for kind, prompt in (
            ("no tool", "hello"),
            ("a tool", script(call("Bash", command="date >> README"))),
        ):
            status, with_snapshots, without = medians(
                lambda: _status(large.work),
                partial(_turn, large, prompt),
                partial(_turn, plain, prompt),
                rounds=ROUNDS,
            )
            detail = f"{with_snapshots * 1000:.0f} ms, outside a repository {without * 1000:.0f}"
            row(
                f"Added to a turn with {kind}",
                f"{(with_snapshots - without) / status:.2f} x git status",
                detail,
            )
    finally:
        large.close()
        plain.close()
