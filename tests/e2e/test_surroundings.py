"""Ordinary things around a session, with the real claude."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.support.agent import TOOLS_ALLOWED, files_under, until
from wrapper.scripted.script import call, script
from wrapper.terminal.scratch import Scratch

pytestmark = pytest.mark.slow


def test_a_session_goes_on_after_each_kind_of_cleaner(agent):
    temporary = Path(agent.env["TMPDIR"])

    def remove_files():
        for path in [path for path in files_under(temporary) if path.is_file()]:
            path.unlink(missing_ok=True)

    agent.start().ask("remember the heron")
    for clean in (remove_files, lambda: shutil.rmtree(temporary, ignore_errors=True)):
        clean()
        assert agent.ask("two\n\tlines")["finalText"] == "You said: two\n\tlines"
        clean()
        turn = agent.ask(script(call("Bash", command="echo $((6 * 7))")))
        assert agent.event(stream_type="tool_result", turn_id=turn["turnId"])["content"] == "42"
    shutil.rmtree(temporary, ignore_errors=True)
    os.kill(agent.claude_pid(), 9)
    agent.event(action="claude_exit")
    assert agent.ask("again", queue=True)["state"] == "complete"
    assert "remember the heron" in json.dumps(agent.model.requests[-1])
    before = agent.session()["sessionId"]
    shutil.rmtree(temporary, ignore_errors=True)
    assert agent.ask(command="/clear")["state"] == "complete"
    assert agent.session()["sessionId"] != before
    assert agent.stop() == 0
    assert not list(temporary.glob("ccw-*"))


def test_nothing_is_written_to_a_folder_that_took_the_removed_ones_name(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    files = Scratch()
    files.keep("secret", "words")
    shutil.rmtree(files.path)
    files.path.mkdir()
    with pytest.raises(FileExistsError):
        files.restore()
    assert not list(files.path.iterdir())


@pytest.mark.parametrize("source", ["user", "arguments", "project"])
def test_claude_config_dir_in_the_settings(agent, source):
    moved = agent.root / "elsewhere"
    settings = {"env": {"CLAUDE_CONFIG_DIR": str(moved)}}
    if source == "user":
        agent.user_settings(settings)
    elif source == "project":  # which claude does not heed
        (agent.work / ".claude").mkdir()
        (agent.work / ".claude/settings.json").write_text(json.dumps(settings))
    (agent.home / ".claude.json").unlink()
    given = ["--settings", json.dumps(settings)] if source == "arguments" else []
    agent.start(env={"CCW_UNATTENDED": "true"}, claude=[*TOOLS_ALLOWED, *given])
    assert agent.events(turn_id=agent.ask("hello")["turnId"], text="You said: hello")
    assert bool(list(moved.glob("projects/*/*.jsonl"))) == (source != "project")


def test_the_left_arrow_leaves_the_conversation_where_it_is(agent):
    agent.start().ask("remember the heron")
    session_id = agent.session()["sessionId"]
    agent.api.post("/v1/attach/keys", content=b"\x1b[D")
    assert agent.ask("next")["finalText"] == "You said: next"
    assert "remember the heron" in json.dumps(agent.model.requests[-1])
    assert agent.session()["sessionId"] == session_id
    assert not list((agent.home / ".claude").glob("daemon*"))


def test_a_socket_in_the_temporary_folder_comes_back(agent):
    agent.start(env={"CCW_STATE_DIR": str(agent.root / ("long" * 25))})
    assert not agent.where.socket.is_relative_to(agent.root)
    agent.where.socket.unlink()
    agent.connect(agent.where.socket)
    until(agent._is_ready, "the socket")
    assert agent.ask("hello")["state"] == "complete"
    assert agent.stop() == 0 and not agent.where.socket.exists()
