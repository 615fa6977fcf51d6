"""A day with several agents on one repository, by the commands alone."""

import contextlib
import json
import os
import re
import shlex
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


def fields(row, *names):
    return [row[name] for name in names]


@pytest.fixture
def api(desk):
    """The row of a session that has committed in its worktree. The secret was only in its environment."""
    started = ok(desk, "start", "api", "--worktree", "--", *TOOLS_ALLOWED, env={"DEPLOY_TOKEN": SECRET})
    assert "ready in" in started
    work = "echo \"print('bye')\" >> app.py; git commit -qam 'Say bye'; echo \"k = $DEPLOY_TOKEN\" > new.txt"
    reply = {"text": f"The walrus is in, with {SECRET}."}
    assert "The walrus is in" in ok(desk, "send", "api", script(call("Bash", command=work), reply))
    return listed(desk)["api"]


def test_a_person_is_told_of_a_request_and_approves_once(desk):
    notices = desk.root / "notices"
    notices.touch()
    twice = script(*[call("Bash", command="touch page.html")] * 2, {"text": SECRET})
    morning = {"DEPLOY_TOKEN": SECRET, "CCW_NOTIFY": f"cat >> {notices}"}
    ok(desk, "start", "web", "--worktree", "--prompt", twice, *ASKS, env=morning)
    assert ccw(desk, "start", "web").returncode == 2

    def told():
        return [(e["session"], e["action"]) for e in map(json.loads, notices.read_text().splitlines())]

    until(told, "a notification")
    assert "approve Bash: touch page.html" in ok(desk, "ls")
    assert "web: always allows " in ok(desk, "approve", "web", "--always")
    until(lambda: ("web", "turn_end") in told(), "a notification")
    assert told() == [("web", "approval_request"), ("web", "turn_end")]
    assert SECRET not in notices.read_text()


def test_an_agents_work_is_seen_and_stays_out_of_the_checkout(desk, api):
    assert git(desk.work, "status", "--porcelain", "--ignored") == ""
    assert fields(api, "branch", "lastFailure") == ["ccw/api", ""]
    assert api["costUsd"] > 0 and re.search(r"api +ready .* ccw/api .*\$0\.\d+ +\d+% ", ok(desk, "ls"))
    patch = ok(desk, "diff", "api")
    assert "Say bye" in patch and "+print('bye')" in patch and "+k = [REDACTED:DEPLOY_TOKEN]" in patch
    assert "2 files changed" in ok(desk, "diff", "api", "--stat")
    assert [event["session"] for event in logged(desk, "--grep", "WALRUS", "--only", "text")] == ["api"]


@pytest.mark.slow
def test_killed_sessions_are_read_the_next_day_and_nothing_is_changed(desk, api):
    ok(desk, "start", "web", "--worktree")
    ok(desk, "send", "web", "Hello.")
    assert ccw(desk, "send", "web", script({"error": 400, "text": "No."})).returncode == 1
    rows = listed(desk)
    ok(desk, "send", "api", "--no-wait", script(call("Bash", command=GATE)))
    until(Path(api["folder"], "started").exists)
    until(lambda: listed(desk)["api"]["costUsd"] > api["costUsd"], "the request's cost")
    for name in rows:
        os.kill(where(desk, name).read_card()["pid"], signal.SIGKILL)
    until(lambda: not desk.leftovers(), "every process to end")

    before = stored_files(desk)
    assert not [file for file, (_, content) in before.items() if SECRET.encode() in content]
    check_list_of_dead(desk, rows)
    check_log_of_dead(desk, rows)
    check_costs_of_dead(desk, rows)
    assert stored_files(desk) == before


def check_list_of_dead(desk, rows):
    table = ok(desk, "ls")
    assert "last turn failed: crashed" in table and "last turn failed: api_error" in table
    assert fields(listed(desk)["web"], "state", "usage") == ["dead", rows["web"]["usage"]]


def check_log_of_dead(desk, rows):
    events = logged(desk, "--since", "yesterday")
    assert [event["time"] for event in events] == sorted(event["time"] for event in events)
    for name in rows:
        numbers = [event["seq"] for event in events if event["session"] == name]
        assert numbers == list(range(1, len(numbers) + 1)) and len(numbers) >= rows[name]["lastSeq"]
    assert logged(desk, "--until", "2h") == []
    assert "The walrus is in" in ok(desk, "log", "api", "--since", "1h")
    assert "The walrus is in, with [REDACTED:DEPLOY_TOKEN]." in ok(desk, "export", "api")
    patch = ok(desk, "diff", "api")
    assert "+print('bye')" in patch and "+k = [REDACTED:secret]" in patch


def check_costs_of_dead(desk, rows):
    spent = {entry["key"]: entry for entry in json.loads(ok(desk, "cost", "--json"))}
    assert fields(spent["web"], "turns", "usage") == [2, rows["web"]["usage"]]
    assert spent["api"]["costUsd"] > rows["api"]["costUsd"]  # with the turn that was cut short
    assert fields(listed(desk)["api"], "usage", "costUsd") == fields(spent["api"], "usage", "costUsd")
    by_model = ccw(desk, "cost", "--by", "model")
    # No model answered the turn that failed.
    models = [line.split()[:2] for line in by_model.stdout.splitlines()[1:-1]]
    assert models == [[rows["api"]["model"], "2"], ["unknown", "1"]] and not by_model.stderr
    days = json.loads(ok(desk, "cost", "--by", "day", "--json"))
    assert sum(day["turns"] for day in days) == 3 and date.fromisoformat(days[-1]["key"])


@pytest.mark.slow
def test_from_any_folder_it_comes_back_with_its_branch_arguments_and_conversation(desk, api):
    os.kill(where(desk, "api").read_card()["pid"], signal.SIGKILL)
    until(lambda: not desk.leftovers(), "every process to end")
    kept = ("folder", "branch", "sessionId")
    for _ in ("after the kill", "after a stop"):
        ok(desk, "start", "api", cwd=desk.home)
        assert ok(desk, "send", "api", script(call("Bash", command="touch again; cat new.txt"))) == "Done.\n"
        assert SECRET not in ok(desk, "log", "api", "--json") + ok(desk, "diff", "api")
        assert fields(listed(desk)["api"], *kept) == fields(api, *kept)
        assert "Say bye" in ok(desk, "diff", "api", "--stat")
        assert ok(desk, "stop", "--all") == "api: stopped\n"
    assert "new conversation" not in ok(desk, "start", "api", "--fresh")
    assert listed(desk)["api"]["sessionId"] != api["sessionId"]


def test_start_says_so_when_the_transcript_is_gone(desk, api):
    ok(desk, "stop", "api")
    [transcript] = desk.transcripts()
    transcript.unlink()
    started = ccw(desk, "start", "api")
    assert started.stdout.endswith(", with a new conversation\n")
    assert (
        f"remembers nothing of its earlier turns: claude's transcript {transcript} is gone" in started.stderr
    )
    assert "the conversation is lost, and a new one begins" in ok(desk, "log", "api")


def test_it_is_removed_only_once_it_has_stopped_and_its_work_is_merged(desk, api):
    folder = Path(api["folder"])
    assert ccw(desk, "rm", "api", "--force").returncode == 1
    ok(desk, "stop", "api")
    refused = ccw(desk, "rm", "api")
    assert refused.returncode == 1 and "1 uncommitted file and 1 unmerged commit" in refused.stderr
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Keep the rest")
    assert ccw(desk, "rm", "api").returncode == 1
    git(desk.work, "merge", "ccw/api")
    assert ok(desk, "rm", "api") == "api: removed\n"
    assert (listed(desk), git(desk.work, "branch"), folder.exists()) == ({}, "* main", False)
    assert len(git(desk.work, "worktree", "list").splitlines()) == 1


@pytest.mark.slow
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


@pytest.mark.slow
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


def test_your_tmux_session_outlives_the_agent_that_started_the_server(desk, tmux):
    ok(desk, "start", "--", *TOOLS_ALLOWED)
    its = shlex.join([*tmux.command, "new-session", "-d", "-s", "its", "sleep 600"])
    ok(desk, "send", script(call("Bash", command=its)))
    tmux("new-session", "-d", "-s", "mine", "sleep 600")
    try:
        assert tmux("list-sessions", "-F", "#S").split() == ["its", "mine"]
        ok(desk, "stop")
        until(lambda: tmux("list-sessions", "-F", "#S") == "mine\n")
    finally:
        tmux("kill-server")


@pytest.mark.slow
def test_a_run_in_another_folder_of_the_same_name_leaves_the_conversation_alone(desk):
    ok(desk, "start", "--prompt", script(call("Bash", command=GATE)), "--", *TOOLS_ALLOWED)
    until((desk.work / "started").exists)
    conversation = listed(desk)["work"]["sessionId"]
    ok(desk, "stop")
    other = desk.root / "other/work"
    other.mkdir(parents=True)
    ok(desk, "run", "--once", "--prompt", "Hello.", "--unattended", cwd=other)
    ok(desk, "start")
    ok(desk, "send", "work", "Go on.")
    assert listed(desk)["work"]["sessionId"] == conversation
    assert "No response requested" not in ok(desk, "log", "work")


@pytest.mark.slow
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
