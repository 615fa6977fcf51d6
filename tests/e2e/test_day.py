"""A day with several agents on one repository, by the commands alone."""

import contextlib
import json
import os
import re
import signal
import subprocess
from datetime import date
from pathlib import Path

import pytest

from tests.support.agent import CCW, GATE, TOOLS_ALLOWED, until
from tests.support.commands import Background, ccw, git, make_repository
from wrapper.scripted.script import call, script
from wrapper.store.folder import SessionDir

SECRET = "made-up-" + "Qe7rT2xLm94Zb"
ASKS = ("--", "--permission-mode", "manual")


@pytest.fixture
def desk(agent):
    """A scratch home with a repository, in which nothing may be left running."""
    make_repository(agent.work, **{"app.py": "print('hello')\n"})
    yield agent
    stopped = ccw(agent, "stop", "--all")
    try:
        until(lambda: not agent.leftovers(), "every process to end", 10)
    finally:
        for process in agent.leftovers():
            process.kill()
    assert stopped.returncode == 0, stopped.stderr


def ok(desk, *arguments, **how):
    done = ccw(desk, *arguments, **how)
    assert done.returncode == 0, done.stderr
    return done.stdout


def listed(desk, *flags):
    return {row["name"]: row for row in json.loads(ok(desk, "ls", "--json", *flags))}


def logged(desk, *flags):
    return [json.loads(line) for line in ok(desk, "log", "--json", *flags).splitlines()]


def where(desk, name):
    return SessionDir(desk.root / "state", name)


def stored_files(desk):
    files = [file for file in (desk.root / "state").glob("[!.]*/*") if file.is_file()]
    return {file: (file.stat().st_mtime_ns, file.read_bytes()) for file in files}


def test_a_whole_day(desk, model):
    # Start. The secret is in the environment of these two commands alone.
    notices = desk.root / "notices"
    notices.touch()
    morning = {"DEPLOY_TOKEN": SECRET, "CCW_NOTIFY": f"cat >> {notices}"}
    assert "ready in" in ok(desk, "start", "api", "--worktree", "--", *TOOLS_ALLOWED, env=morning)
    work = "echo \"print('bye')\" >> app.py; git commit -qam 'Say bye'; echo \"k = $DEPLOY_TOKEN\" > new.txt"
    reply = {"text": f"The walrus is in, with {SECRET}."}
    assert "The walrus is in" in ok(desk, "send", "api", script(call("Bash", command=work), reply))
    twice = script(call("Bash", command="touch page.html"), call("Bash", command="touch page.html"))
    ok(desk, "start", "web", "--worktree", "--prompt", twice, *ASKS, env=morning)
    assert ccw(desk, "start", "web").returncode == 2
    assert git(desk.work, "status", "--porcelain", "--ignored") == ""

    # Be told, and approve once.
    def told():
        return [(e["session"], e["action"]) for e in map(json.loads, notices.read_text().splitlines())]

    until(lambda: ("web", "approval_request") in told(), "a notification")
    assert "approve Bash: touch page.html" in ok(desk, "ls")
    assert "web: always allows " in ok(desk, "approve", "web", "--always")
    until(lambda: ("web", "turn_end") in told(), "a notification")
    assert told() == [("api", "turn_end"), ("web", "approval_request"), ("web", "turn_end")]
    assert SECRET not in notices.read_text()

    # See.
    assert ccw(desk, "send", "web", script({"error": 400, "text": "No."})).returncode == 1
    rows = listed(desk)
    assert [(row["branch"], row["lastFailure"]) for row in rows.values()] == [
        ("ccw/api", ""),
        ("ccw/web", "api_error"),
    ]
    assert rows["api"]["costUsd"] > 0 and re.search(r"api +ready .* ccw/api +\$0\.\d+ +\d+% ", ok(desk, "ls"))
    patch = ok(desk, "diff", "api")
    assert "Say bye" in patch and "+print('bye')" in patch and "+k = [REDACTED:DEPLOY_TOKEN]" in patch
    assert "2 files changed" in ok(desk, "diff", "api", "--stat")
    assert [event["session"] for event in logged(desk, "--grep", "WALRUS", "--only", "text")] == ["api"]

    # Every session is killed, one of them in the middle of a turn.
    api = Path(rows["api"]["folder"])
    ok(desk, "send", "api", "--no-wait", script(call("Bash", command=GATE)))
    until((api / "started").exists)
    until(lambda: listed(desk)["api"]["costUsd"] > rows["api"]["costUsd"], "the request's cost")
    for name in rows:
        os.kill(where(desk, name).read_card()["pid"], signal.SIGKILL)
    until(lambda: not desk.leftovers(), "every process to end")
    (api / "started").unlink()

    # Come back tomorrow.
    before = stored_files(desk)
    assert not [file for file, (_, content) in before.items() if SECRET.encode() in content]
    table, dead = ok(desk, "ls"), listed(desk)
    assert "last turn failed: crashed" in table and "last turn failed: api_error" in table
    assert (dead["web"]["state"], dead["web"]["usage"]) == ("dead", rows["web"]["usage"])
    events = logged(desk, "--since", "yesterday")
    assert [event["time"] for event in events] == sorted(event["time"] for event in events)
    for name in rows:
        numbers = [event["seq"] for event in events if event["session"] == name]
        assert numbers == list(range(1, len(numbers) + 1)) and len(numbers) >= rows[name]["lastSeq"]
    assert logged(desk, "--until", "2h") == [] and "The walrus is in" in ok(
        desk, "log", "api", "--since", "1h"
    )
    spent = {entry["key"]: entry for entry in json.loads(ok(desk, "cost", "--json"))}
    assert (spent["web"]["turns"], spent["web"]["usage"]) == (2, rows["web"]["usage"])
    assert spent["web"]["costUsd"] == dead["web"]["costUsd"] == pytest.approx(rows["web"]["costUsd"])
    assert spent["api"]["costUsd"] > rows["api"]["costUsd"]  # with the turn that was cut short
    assert dead["api"]["usage"] == spent["api"]["usage"]
    by_model = ccw(desk, "cost", "--by", "model")
    # No model answered the turn that failed.
    models = [line.split()[:2] for line in by_model.stdout.splitlines()[1:-1]]
    assert models == [[rows["api"]["model"], "2"], ["unknown", "1"]] and not by_model.stderr
    days = json.loads(ok(desk, "cost", "--by", "day", "--json"))
    assert sum(day["turns"] for day in days) == 3 and date.fromisoformat(days[-1]["key"])
    assert "The walrus is in, with [REDACTED:DEPLOY_TOKEN]." in ok(desk, "export", "api")
    assert "+print('bye')" in (patch := ok(desk, "diff", "api")) and "+k = [REDACTED:secret]" in patch
    assert stored_files(desk) == before

    # From any folder, it has its own branch, arguments and conversation, also after a stop.
    for _ in range(2):
        ok(desk, "start", "api", cwd=desk.home)
        assert ok(desk, "send", "api", script(call("Bash", command="touch again; cat new.txt"))) == "Done.\n"
        assert SECRET not in ok(desk, "log", "api", "--json") + ok(desk, "diff", "api")
        again = listed(desk)["api"]
        assert [again[key] for key in ("folder", "branch", "sessionId")] == [
            rows["api"][key] for key in ("folder", "branch", "sessionId")
        ]
        assert "Say bye" in ok(desk, "diff", "api", "--stat")
        assert ccw(desk, "rm", "api", "--force").returncode == 1
        assert ok(desk, "stop", "--all") == "api: stopped\n"
    ok(desk, "start", "api", "--fresh")
    assert listed(desk)["api"]["sessionId"] != again["sessionId"]
    ok(desk, "stop", "api")

    # Clean up.
    refused = ccw(desk, "rm", "api", "web")
    assert refused.returncode == 1 and "2 uncommitted files and 1 unmerged commit" in refused.stderr
    git(api, "add", ".")
    git(api, "commit", "-m", "Keep the rest")
    assert ccw(desk, "rm", "api").returncode == 1
    git(desk.work, "merge", "ccw/api")
    assert ok(desk, "rm", "api") + ok(desk, "rm", "web", "--force") == "api: removed\nweb: removed\n"
    assert (listed(desk), git(desk.work, "branch"), api.exists()) == ({}, "* main", False)
    assert len(git(desk.work, "worktree", "list").splitlines()) == 1


def test_a_start_that_fails_says_why_and_leaves_nothing(desk):
    failed = ccw(desk, "start", "--worktree", "--", "--no-such-option")
    assert failed.returncode == 1 and "work did not start" in failed.stderr
    assert "--no-such-option" in failed.stderr
    assert (listed(desk), git(desk.work, "branch")) == ({}, "* main")
    outside = ccw(desk, "start", "x", "--worktree", cwd=desk.home)
    assert outside.returncode == 2 and "needs a git repository" in outside.stderr and listed(desk) == {}


def test_a_start_that_stops_at_a_dialog_says_so_and_keeps_waiting(desk):
    untrusted = desk.root / "other/work"
    untrusted.mkdir(parents=True)
    notifier = desk.root / "bin/notify-send"
    notifier.parent.mkdir()
    notifier.write_text(f'#!/bin/sh\necho "$@" > {desk.root}/draft; mv {desk.root}/draft {desk.root}/told\n')
    notifier.chmod(0o700)
    env = {"PATH": f"{notifier.parent}:{desk.env['PATH']}", "CCW_BOOT_SECONDS": "2"}
    started = ccw(desk, "start", cwd=untrusted, env=env)
    assert started.returncode == 0 and "`ccw attach work`" in started.stderr
    until((desk.root / "told").exists, "a notification")
    assert "-- work needs you" in (desk.root / "told").read_text()
    assert listed(desk)["work"]["state"] == "waiting"
    ok(desk, "stop")
    # The folder's name must not start another project's session.
    assert "belongs to a session in" in ccw(desk, "start").stderr


def test_a_prompt_among_claudes_arguments_is_sent_once(desk):
    ok(desk, "start", "--", "Count the sheep.")
    until(lambda: listed(desk)["work"]["turnsCompleted"], "the turn")
    assert where(desk, "work").read_recipe()["arguments"] == []


def test_claudes_own_worktree_is_kept_through_restarts_and_removed_with_care(desk):
    ok(desk, "start", "--", "--worktree", "own")
    ok(desk, "send", "Hello.")
    first = listed(desk)["work"]
    for _ in range(2):  # with no prompt between them
        ok(desk, "stop")
        assert "on worktree-own" in ok(desk, "start")
    assert listed(desk)["work"]["sessionId"] == first["sessionId"]
    ok(desk, "stop")
    Path(first["folder"], "new").touch()
    assert "1 uncommitted file" in ccw(desk, "rm", "work").stderr
    Path(first["folder"], "new").unlink()
    assert ok(desk, "rm", "work") == "work: removed\n"
    assert (Path(first["folder"]).exists(), git(desk.work, "branch")) == (False, "* main")


def test_a_plain_claude_is_listed_and_followed(desk):
    asking = script({"text": f"It is {SECRET}.", **call("Bash", command="touch x")})
    command = [desk.env["CCW_CLAUDE"], asking, "--permission-mode", "manual"]
    screen, terminal = os.openpty()
    plain = subprocess.Popen(
        command, cwd=desk.work, env=desk.env | {"ONLY_ITS_TOKEN": SECRET}, stdin=terminal, stdout=terminal
    )
    os.set_blocking(screen, False)
    name = f"claude:{plain.pid}"

    def is_waiting():
        with contextlib.suppress(BlockingIOError):
            os.read(screen, 1 << 20)
        return listed(desk, "--all").get(name, {}).get("state") == "waiting"

    try:
        until(is_waiting, "its permission prompt")
        assert listed(desk) == {} and "permission prompt (plain claude)" in ok(desk, "ls")
        assert "plain claude" in ccw(desk, "send", name, "hello").stderr
        with Background(desk, "watch", name) as watch:
            watch.prints("It is [REDACTED:ONLY_ITS_TOKEN].")
            plain.kill()
            watch.prints("ended")
        assert SECRET not in watch.stdout
        assert (desk.home / f".claude/sessions/{plain.pid}.json").exists() and listed(desk, "--all") == {}
    finally:
        plain.kill()
        plain.wait()
        os.close(screen)
        os.close(terminal)


def test_watch_rings_for_what_is_new(shared):
    shared.ask("Before.")
    screen, terminal = os.openpty()
    watch = subprocess.Popen([*CCW, "watch"], env=shared.env, stdout=terminal)
    seen = bytearray()

    def shows(text):
        while not re.search(text, seen, re.DOTALL):
            seen.extend(os.read(screen, 65536))

    try:
        shows(b"You said: Before.*done.*\n")
        shared.ask(script({"text": "A bell: \a"}))
        shows(b"A bell.*done.*\n\a")
        assert seen.count(b"\a") == 1
    finally:
        watch.terminate()
        watch.wait()
        os.close(screen)
        os.close(terminal)
