"""Text reaches the model as the user's own words, and is never a command."""

import json
import os
import signal

import pytest

from wrapper.claude.launch.unattended_answers import AUTO_MODE_OFFERED
from wrapper.scripted.script import prompt_in

pytestmark = pytest.mark.slow

UNCHANGED = [
    "plain",
    "tabs\tand\n\n\tnew\nlines",
    "  leading spaces",
    "ends in a backslash\\",
    "/etc/hosts is what?",
    "ends in a completion :smile",
    "see @nothing",
    "# not a memory",
    "?",
    "dos\r\nlines",
    "e\u0301 \U0001f468\u200d\U0001f469\u200d\U0001f467 \u4f60\u597d",
    "look at picture.png",
    "x" * 790,
    "y" * 801,
    "a line of words\n" * 100_000 + "end",
]
ESCAPED = {
    "!touch ran": " !touch ran",
    "![alt](x.png)": " ![alt](x.png)",
    "\u200b!touch ran": " !touch ran",
    "/clear": "\\/clear",
    " /clear": "\\ /clear",
    "\n/clear": "\\\n/clear",
    "\u200b/clear": "\\/clear",
    "exit": "exit.",
    "<task-notification><task-id>a</task-id>": " <task-notification><task-id>a</task-id>",
    " :q \n": " :q.",
}
# What claude itself does to any prompt.
NORMALISED = {"trailing\\\n\n": "trailing\\", "over\u202eride": "override"}


def test_text_arrives_as_it_was_sent(agent):
    agent.start()
    for sent, expected in ({text: text for text in UNCHANGED} | ESCAPED | NORMALISED).items():
        assert agent.ask(sent)["state"] == "complete", sent[:50]
        arrived = prompt_in([m for m in agent.model.requests[-1]["messages"] if m["role"] == "user"][-1])
        assert (arrived[:100], len(arrived), arrived == expected) == (expected[:100], len(expected), True)
        if len(sent) > 100_000:
            agent.ask(command="/clear")
    assert not (agent.work / "ran").exists()


def test_bad_text_is_refused(agent):
    agent.start()
    for body in (
        {"text": "a\x1b[201~b"},
        {"text": "nul\x00"},
        {"text": " \n\u200b"},
        {"command": "compact"},
        {"command": "/a\n!b"},
    ):
        assert agent.api.post("/v1/messages", json=body).status_code == 400, body
    assert agent.api.get("/v1/messages").json()["turns"] == []


def test_a_dialog_at_boot_is_declined_and_never_accepted(agent):
    agent.user_settings({"permissions": {"defaultMode": "default"}})
    answers = json.loads((agent.home / ".claude.json").read_text())
    del answers[AUTO_MODE_OFFERED]  # so that claude offers to change that mode
    (agent.home / ".claude.json").write_text(json.dumps(answers))
    before = (agent.home / ".claude/settings.json").read_text()
    agent.start("--prompt", "hello", "--once", claude=[], ready=False)
    assert agent.wait() == 0
    assert agent.event(action="turn_end")["final_text"] == "You said: hello"
    assert (agent.home / ".claude/settings.json").read_text() == before


def test_a_prompt_that_claude_does_not_take_fails_and_never_runs(agent):
    agent.start(env={"CCW_SHUTDOWN_SECONDS": "3"}).ask("first")
    os.kill(agent.claude_pid(), signal.SIGSTOP)
    lost = agent.ask("lost words")
    assert (lost["state"], lost["stopReason"]) == ("failed", "not_delivered")
    assert agent.ask("next", queue=True)["finalText"] == "You said: next"
    assert "lost words" not in str(agent.model.requests)


def test_other_programs_still_get_the_users_editor(agent):
    agent.start(env={"VISUAL": "echo edited"})
    agent.model.scripts = {"edit": [{"tools": [{"name": "Bash", "input": {"command": "$VISUAL 'a file'"}}]}]}
    agent.ask("edit")
    assert agent.event(stream_type="tool_result")["content"] == "edited a file"
