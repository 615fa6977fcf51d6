"""Starting, stopping and starting again."""

import json
import os
import signal
import socket
import stat
import subprocess

import psutil
import pytest

from tests.support.agent import CCW, running, until
from wrapper.scripted.script import call, script

# One that left claude's session, one that also ignores SIGTERM and has no environment, and a running tool.
STRAYS = (
    "setsid sleep 600 >/dev/null 2>&1 & echo $! > pids; "
    "(env -i setsid sh -c 'trap \"\" TERM; echo $$ >> pids; touch deaf; exec sleep 600' >/dev/null 2>&1 &); "
    "until [ -e deaf ]; do sleep 0.05; done; echo $$ >> pids; touch started; sleep 600"
)


def start_strays(agent):
    turn_id = agent.submit(script(call("Bash", command=STRAYS)))
    until((agent.work / "started").exists, "the tool")
    return turn_id, [agent.claude_pid(), *map(int, (agent.work / "pids").read_text().split())]


def fake_claude(agent, body):
    path = agent.root / "claude"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o700)
    return {"CCW_CLAUDE": str(path)}


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, "DELETE"])
def test_nothing_is_left_after_a_stop(agent, how):
    _, pids = start_strays(agent.start(env={"CCW_SHUTDOWN_SECONDS": "8"}))
    if how == "DELETE":
        assert agent.api.delete("/v1/session").status_code == 202
    assert (agent.wait() if how == "DELETE" else agent.stop(how)) == 0
    assert not [pid for pid in pids if running(pid)] and not agent.leftovers()
    assert not list((agent.root / "tmp").glob("ccw-*")) and not agent.where.socket.exists()
    assert [e["state"] for e in agent.events(action="session_state")][-2:] == ["stopping", "dead"]
    assert agent.stderr == ""


def test_a_killed_ccw_leaves_nothing_and_the_next_one_carries_on(agent):
    first = agent.start().ask("remember this")
    conversation = agent.session()["sessionId"]
    open_id = agent.submit(script(call("Bash", command="setsid sleep 600 & touch started; sleep 600")))
    queued_id = agent.submit("unsent words", queue=True)
    agent.event(stream_type="tool_use")
    until((agent.work / "started").exists)
    agent.stop(signal.SIGKILL)
    before = {line["seq"]: line for line in agent.lines if "seq" in line}
    until(lambda: not agent.leftovers(), "the keeper to clear up")

    agent.start()
    assert agent.api.get(f"/v1/messages/{first['turnId']}").json() == first
    assert agent.result(open_id)["stopReason"] == "crashed"
    assert agent.result(open_id)["usage"]["output_tokens"] == 20
    assert agent.result(queued_id)["stopReason"] == "not_delivered"
    assert agent.result(queued_id)["text"] == "unsent words"
    assert agent.ask("again")["state"] == "complete"
    assert agent.session()["sessionId"] == conversation
    assert "remember this" in str(agent.model.requests[-1]) and "unsent words" not in str(
        agent.model.requests[-1]["messages"]
    )
    stored = [json.loads(line) for line in agent.api.get("/v1/transcript").text.splitlines()]
    assert [e["text"] for e in stored if e["stream_type"] == "text"].count("remember this") == 1
    agent.stop()
    after = {line["seq"]: line for line in agent.lines if "seq" in line}
    assert all(after[seq] == before[seq] for seq in after.keys() & before.keys())
    assert sorted(before | after) == list(range(1, max(after) + 1))
    assert all(
        stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
        for path in [agent.where.path, *agent.where.path.iterdir()]
    )


@pytest.mark.slow
@pytest.mark.parametrize(("number", "resumes"), [(signal.SIGTERM, True), (signal.SIGINT, False)])
def test_only_a_stop_by_the_system_resumes(agent, number, resumes):
    agent.start().ask("remember this")
    agent.stop(number)
    agent.start().ask("again")
    assert ("remember this" in str(agent.model.requests[-1])) == resumes
    assert not agent.events(text="remember this")


@pytest.mark.slow
def test_a_conversation_resumed_by_argument_is_history_of_no_turn(agent):
    agent.start().ask("old words")
    agent.stop()
    agent.name = "other"
    agent.start("--prompt", "new words", "--once", claude=["--continue"], ready=False)
    assert agent.wait() == 0
    assert agent.event(text="old words")["turn_id"] == ""
    assert agent.event(action="turn_end")["usage"]["output_tokens"] == 20


@pytest.mark.slow
def test_a_prompt_among_claudes_arguments_is_not_sent_again(agent):
    agent.start(claude=["only once"])
    assert agent.event(action="turn_end")["final_text"] == "You said: only once"
    os.kill(agent.claude_pid(), signal.SIGKILL)
    agent.event(action="claude_exit")
    agent.ask("next", queue=True)
    assert len(agent.events(action="turn_start")) == 2


@pytest.mark.parametrize(("reply", "status"), [({"text": "fine"}, 0), ({"error": 400}, 1)])
def test_once_exits_with_the_turns_result(agent, reply, status):
    assert agent.start("--prompt", script(reply), "--once", ready=False).wait() == status
    assert not agent.leftovers()


@pytest.mark.slow
def test_the_exit_command_ends_the_session(agent):
    agent.start().submit(command="/exit")
    assert agent.wait() == 0
    assert agent.event(action="turn_end")["state"] == "complete"


@pytest.mark.slow
def test_the_users_settings_and_hooks_still_apply(agent):
    given = {
        "env": {"GREETING": "hi"},
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "touch ran"}]}]},
    }
    (agent.work / "mine.json").write_text(json.dumps(given), encoding="utf-8-sig")
    agent.start(claude=["--settings", "mine.json", "--permission-mode", "manual", "--allowedTools", "Bash"])
    agent.ask(script(call("Bash", command="echo $GREETING")))
    assert agent.event(stream_type="tool_result")["content"] == "hi" and (agent.work / "ran").exists()


@pytest.mark.slow
def test_a_boot_that_waits_on_a_dialog_says_so_and_answers_nothing(agent):
    answers = agent.home / ".claude.json"
    answers.write_text(json.dumps(json.loads(answers.read_text()) | {"projects": {}}))
    assert agent.start(env={"CCW_BOOT_SECONDS": "6"}, ready=False).wait() == 1
    assert "trust" in agent.event(msg="claude did not become ready")["screen"]
    assert "asking a question" in agent.stderr and agent.stderr.count("\n") == 1
    assert 'hasTrustDialogAccepted": true' not in answers.read_text() and not agent.leftovers()


@pytest.mark.slow
def test_unattended_answers_for_an_empty_home(agent):
    (agent.home / ".claude.json").unlink()
    assert agent.start("--unattended", "--prompt", "hi", "--once", ready=False).wait() == 0


def test_three_failures_in_a_row_exit_1_with_the_masked_screen(agent):
    env = fake_claude(agent, 'echo "bad key $MY_KEY"; exit 3') | {"MY_KEY": "hunter2-" + "x91k44q"}
    assert agent.start(env=env, ready=False).wait() == 1
    assert [e["exit_code"] for e in agent.events(action="claude_exit")] == [3, 3, 3]
    assert (
        agent.stderr
        == "ccw: claude failed 3 times in a row: it exited with status 3 (bad key [REDACTED:MY_KEY])\n"
    )
    assert "hunter2" not in json.dumps(agent.lines)


def test_a_claude_that_ignores_sigterm_is_killed(agent):
    env = fake_claude(agent, "trap '' TERM HUP; touch up; while :; do echo noise; done")
    agent.start(env=env | {"CCW_SHUTDOWN_SECONDS": "2"}, ready=False)
    until((agent.work / "up").exists)
    assert agent.stop() == 0
    assert agent.event(action="claude_exit")["exit_code"] == -9 and not agent.leftovers()


def refusal(agent, *arguments, **env):
    done = subprocess.run(
        [*CCW, "run", *arguments], env=agent.env | env, cwd=agent.work, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done
    return done.stderr


@pytest.mark.slow
def test_wrong_settings_get_one_clear_line(agent):
    assert "cannot find the claude binary" in refusal(agent, CCW_CLAUDE="/no/such/claude")
    assert "CCW_LOG_TRANSCRIPT must be true or false" in refusal(agent, CCW_LOG_TRANSCRIPT="maybe")
    assert "CCW_BOOT_SECONDS" in refusal(agent, "--boot-seconds", "nan")
    assert "CCW_API_TOKEN_FILE" in refusal(agent, CCW_API_TOKEN_FILE="/no/such/file")
    assert "/no/such/file" in refusal(agent, CCW_SECRET_FILES="/no/such/file")
    assert "CCW_STATE_DIR" in refusal(agent, CCW_STATE_DIR="/dev/null/state")
    assert "--once needs --prompt" in refusal(agent, "--once")
    assert "session name" in refusal(agent, "--name", "../up")
    assert "interactive" in refusal(agent, "--", "-p", "hi")
    assert "--max-cost-usd" in refusal(agent, "--", "--max-budget-usd=1")
    assert "--timeout" in refusal(agent, "--", "--max-turns", "3")
    assert "--output-schema" in refusal(agent, "--", "--json-schema", "{}")
    assert "not valid JSON" in refusal(agent, "--", "--settings", "{oops")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in refusal(agent, CCW_HTTP_ADDR=f"127.0.0.1:{taken.getsockname()[1]}")
    assert not agent.leftovers() and not list((agent.root / "tmp").glob("ccw-*"))


def test_two_processes_cannot_hold_one_name(agent):
    agent.start()
    assert "already running" in refusal(agent, "--name", agent.name)
    assert agent.ask("still here")["state"] == "complete"


@pytest.mark.slow
def test_the_next_start_clears_up_when_the_keeper_was_killed_too(agent):
    agent.start().ask(script(call("Bash", command="setsid sleep 600 >&- 2>&- & echo $! > pid")))
    stray = int((agent.work / "pid").read_text())
    next(c for c in psutil.Process(agent.process.pid).children() if "ccw-keeper" in c.cmdline()).kill()
    agent.stop(signal.SIGKILL)
    assert running(stray)
    agent.start()
    assert not running(stray) and len(list((agent.root / "tmp").glob("ccw-run-*"))) == 1
