"""claude's sandbox, which stops HTTP hooks."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.support.agent import GATE, remove_at_once
from wrapper.scripted.script import call, script

pytestmark = pytest.mark.skipif(
    not ((shutil.which("bwrap") and shutil.which("socat")) or os.environ.get("CI")),
    reason="claude's sandbox needs bubblewrap and socat",
)
SANDBOX = {"sandbox": {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}}


@pytest.fixture(autouse=True)
def short_temporary_folder(agent):
    """The sandbox keeps sockets there, and pytest's own folders can be too long for those."""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as agent.env["TMPDIR"]:
        yield
        agent.close()


def assert_confined(agent):
    """A turn completes, and its tool reaches neither the home folder nor ccw's hook port."""
    port = (Path(agent.where.read_card()["scratch"]) / "hooks").read_text().split()[0]
    command = f"touch inside ~/outside; (: > /dev/tcp/127.0.0.1/{port}) && touch reached"
    turn = agent.ask(script(call("Bash", command=command), {"text": "Ran."}), queue=True)
    assert (turn["state"], turn["finalText"]) == ("complete", "Ran.")
    assert (agent.work / "inside").exists()
    assert not (agent.work / "reached").exists() and not (agent.home / "outside").exists()


@pytest.mark.slow
def test_turns_and_approvals_work_and_the_sandbox_is_no_wider(agent):
    agent.user_settings(SANDBOX)
    assert_confined(agent.start())
    for decision in ("deny", "allow"):
        file = agent.work / decision
        turn_id = agent.submit(script(call("Write", file_path=str(file), content="é")))
        asked = agent.event(action="approval_request", turn_id=turn_id)
        agent.api.post(f"/v1/approvals/{asked['approval_id']}", json={"decision": decision})
        assert agent.result(turn_id)["state"] == "complete"
        assert file.exists() == (decision == "allow")
    given = json.loads((Path(agent.where.read_card()["scratch"]) / "settings.json").read_text())
    assert not given.keys() & {"sandbox", "permissions"}


@pytest.mark.slow
def test_a_cleaner_and_the_sandbox_together(agent):
    agent.start(claude=["--settings", json.dumps(SANDBOX), "--permission-mode", "manual"])
    for text in ("first", "pasted", "two\nlines"):
        assert agent.ask(text)["finalText"] == f"You said: {text}"
        remove_at_once(agent.where.read_card()["scratch"])


@pytest.mark.slow
def test_turning_it_on_under_a_running_claude_keeps_the_conversation(agent):
    agent.user_settings({})
    agent.start().ask("remember the heron")
    agent.user_settings(SANDBOX)
    agent.event(action="claude_exit")
    assert_confined(agent)
    assert "remember the heron" in json.dumps(agent.model.requests[-1])


@pytest.mark.slow
def test_turning_it_on_in_mid_turn_fails_that_turn_and_says_why(agent):
    agent.user_settings({})
    running = agent.start().submit(script(call("Bash", command=GATE), call("Bash", command="touch later")))
    queued = agent.submit("next", queue=True)
    agent.event(stream_type="tool_use")
    agent.user_settings(SANDBOX)
    turn = agent.result(running)
    assert turn["stopReason"] == "crashed" and "sandbox was turned on" in turn["error"]
    assert agent.result(queued)["finalText"] == "You said: next"
    assert not (agent.work / "later").exists()
