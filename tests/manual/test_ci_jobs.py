"""The manual's two jobs, run as they are written."""

import os
import re
import sys

import pytest
import yaml

from tests.support.commands import ccw, finish, git, make_repository
from tests.support.manual import example
from wrapper.scripted.script import call, script

KEY = "ghp_" + "mK9vQ2xR7pLs4Tn8Zc5Hw1Jd6Fb3Ya0EuGi2"


def write(name, content):
    return call("Write", file_path=name, content=content)


def test_a_ci_job_fixes_a_test_and_commits_only_the_fix(agent):
    make_repository(agent.work, Makefile="test:\n\tdate > report\n\tgrep -x 42 answer\n", answer="41\n")
    git(agent.root, "init", "--bare", "origin.git")
    git(agent.work, "remote", "add", "origin", str(agent.root / "origin.git"))
    agent.model.scripts["make test fails"] = [
        call("Read", file_path="answer"),
        write("answer", "43\n"),
        call("Bash", command="cat missing"),
        {"text": "Fixed."},
        write("answer", "42\n"),
        {"text": "Really fixed."},
    ]
    summary = agent.root / "summary.md"
    environ = {
        "GITHUB_STEP_SUMMARY": str(summary),
        "GITHUB_SHA": git(agent.work, "rev-parse", "HEAD"),
        "GITHUB_RUN_ID": "7",
        "RUNNER_TEMP": str(agent.root),
    }
    for step in yaml.safe_load(example("docs/ci.md", "In a CI job", "yaml"))[1:]:
        done = finish(agent, "bash", "-e", "-c", step["run"], env=environ)
        assert done.returncode == 0, done.stderr
    assert git(agent.root / "origin.git", "diff", "--numstat", "fix-7^", "fix-7") == "1\t1\tanswer"
    assert git(agent.root / "origin.git", "show", "fix-7:answer") == "42"
    assert re.findall(r"(?m)^[#*].*", summary.read_text()) == [
        "## Claude Code: complete (`end_turn`)",
        "**The check passed** at try 2.",
        "### Check",
        "### Files changed",
        "### Answer",
    ]


@pytest.mark.timeout(300)
def test_an_orchestrator_collects_one_verified_patch_for_each_task(agent):
    # The check also fails in a tree that holds another task's file.
    make_repository(agent.work, Makefile="test:\n\ttouch report\n\ttest `ls *.new | wc -l` = 1\n")
    tasks = [
        script(write("one.new", "1\n")),
        script({"text": "I could not."}),
        script(write("three.new", f"{KEY}\n")),
        script({"text": "Done."}, write("four.new", "4\n")),
        script(write("five.new", "5\n")),
    ]
    program = example("docs/ci.md", "An orchestrator", "python")
    done = finish(agent, sys.executable, "-c", program, stdin="\n".join(tasks))
    rows = dict(line.split("\t")[:2] for line in done.stdout.splitlines() if "\t" in line)
    assert done.returncode == 0 and "secret" in rows.pop("3"), done.stderr
    assert rows == {"1": "end_turn", "2": "unverified", "4": "end_turn", "5": "end_turn"}
    patches = sorted(name for name in os.listdir(agent.work) if name.endswith(".patch"))
    assert {name: git(agent.work, "apply", "--numstat", name) for name in patches} == {
        "task-1.patch": "1\t0\tone.new",
        "task-4.patch": "1\t0\tfour.new",
        "task-5.patch": "1\t0\tfive.new",
    }
    assert (ccw(agent, "ls", "--json").stdout.strip(), git(agent.work, "branch")) == ("[]", "* main")
