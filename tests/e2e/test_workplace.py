"""ccw follows claude to where it works, and reads no conversation that is not its own."""

import json
import signal
import subprocess

import pytest

from tests.support.agent import CCW, TOOLS_ALLOWED
from wrapper.scripted.script import call, script

pytestmark = pytest.mark.slow

PASSWORD = "Vq7" + "mZ2xKp9Lw4Tn"


def go_on_without_ccw(agent, prompt):
    command = [agent.env["CCW_CLAUDE"], "-c", *TOOLS_ALLOWED, "-p", prompt]
    subprocess.run(command, cwd=agent.work, env=agent.env, stdin=subprocess.DEVNULL, check=True)


def make_repository(agent):
    commit = "git init -q; git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m x"
    subprocess.run(commit, shell=True, cwd=agent.work, env=agent.env, check=True)


@pytest.mark.parametrize(
    ("ending", "elsewhere"), [(signal.SIGINT, True), (signal.SIGKILL, True), (signal.SIGINT, False)]
)
def test_a_conversation_that_went_on_without_ccw_is_not_streamed(agent, ending, elsewhere):
    (agent.work / ".env").write_text(f"DB_PASSWORD={PASSWORD}\n")
    agent.start().ask("first")
    agent.stop(ending)
    go_on_without_ccw(agent, "private " + script(call("Bash", command="cut -d= -f2 .env")))
    assert PASSWORD in agent.transcripts()[0].read_text()
    if elsewhere:
        agent.work.rename(agent.root / "moved")  # Or else the name would still be that folder's.
        agent.work = agent.root / "other" / "work"
        agent.work.mkdir(parents=True)
    agent.start(env={"CCW_UNATTENDED": "true"}).ask("second")
    agent.stop()
    stored = json.dumps(agent.journal())
    assert "second" in stored and "private" not in stored and PASSWORD not in stored


def test_continue_after_a_stop_names_the_conversation_and_keeps_it(agent):
    agent.start().ask("remember this")
    conversation = agent.session()["sessionId"]
    agent.stop(signal.SIGINT)
    assert agent.start(claude=(*TOOLS_ALLOWED, "--continue")).session()["sessionId"] == conversation
    agent.stop()
    agent.start().ask("next")
    assert "remember this" in str(agent.model.requests[-1]["messages"])


def test_a_worktree_is_the_sessions_folder_and_its_secrets_are_masked(agent):
    make_repository(agent)
    agent.start(claude=(*TOOLS_ALLOWED, "--worktree", "x"))
    worktree = agent.work / ".claude/worktrees/x"
    (worktree / ".env").write_text(f"DB_PASSWORD={PASSWORD}\n")
    agent.ask(script(call("Bash", command="cut -d= -f2 .env; mkdir sub; cd sub")))
    assert agent.event(stream_type="tool_result")["content"] == "[REDACTED:DB_PASSWORD]"
    assert agent.session()["folder"] == str(worktree)
    agent.stop()
    (listed,) = json.loads(subprocess.check_output([*CCW, "ls", "--json"], env=agent.env))
    assert listed["folder"] == str(worktree)


def test_the_session_follows_an_agent_into_a_worktree_and_out_of_it(agent):
    make_repository(agent)
    agent.start(claude=(*TOOLS_ALLOWED, "EnterWorktree", "ExitWorktree"))
    agent.ask(script({"tools": [{"name": "EnterWorktree", "input": {"name": "x"}}]}))
    worktree = agent.work / ".claude/worktrees/x"
    assert agent.session()["folder"] == str(worktree)
    (worktree / ".env").write_text(f"DB_PASSWORD={PASSWORD}\n")
    turn = agent.ask(script(call("Bash", command="cut -d= -f2 .env"), call("ExitWorktree", action="keep")))
    shown = agent.event(stream_type="tool_result", turn_id=turn["turnId"])
    assert shown["content"] == "[REDACTED:DB_PASSWORD]"
    assert agent.session()["folder"] == str(agent.work)


def test_log_lines_name_their_session_and_turn(agent):
    agent.start(env={"CCW_CALLBACK_URL": "http://127.0.0.1:1/"})
    assert "turn_id" not in agent.event(msg="ccw started", session="agent")
    turn_id = agent.ask("first")["turnId"]
    assert agent.event(action="log", level="warning", session="agent", turn_id=turn_id)
