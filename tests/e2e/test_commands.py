"""A slash command's ending says whether it worked. claude itself marks almost no failure."""

import pytest

from wrapper.transcript.records.commands import has_failed

FAIL = [
    "/compact",
    "/effort bogus",
    "/color bogus",
    "/config bogus=1",
    "/config verbose=false theme=bogus",
    "/cd nosuch",
    "/add-dir nosuch",
    "/resume nosuch",
    "/mcp enable nosuch",
    "/plugin validate nosuch",
    "/fork",
    "/voice",
    "/theme light",
]
WORK = ["/rename Error: it was not found", "/effort help", "/config verbose=false", "/goal clear", "/status"]


@pytest.mark.slow
def test_with_the_real_claude(agent):
    agent.start()
    turns = {command: agent.ask(command=command) for command in FAIL + WORK}
    endings = {command: turn["stopReason"] for command, turn in turns.items()}
    assert endings == dict.fromkeys(FAIL, "blocked") | dict.fromkeys(WORK, "command")
    assert "bogus" in turns["/effort bogus"]["error"] and "nosuch" in turns["/resume nosuch"]["error"]

    agent.model.scripts = {"Recap in": [{"text": "Couldn't fix the tests."}]}
    agent.ask("hello")
    recap = agent.ask(command="/recap")
    assert (recap["stopReason"], recap["finalText"]) == ("command", "Couldn't fix the tests.")


@pytest.mark.parametrize(
    "output",
    [
        "Couldn't export conversation: EEXIST",
        "/srv/a.txt is not a directory. Did you mean /srv?",
        "Only 1 assistant message available to copy",
        "No assistant message to copy",
        'Verbose output takes true or false, not "maybe".',
        "/auto-mode-setup doesn\u2019t take arguments",
        '"db" is disabled \u2014 enable it in /mcp first',
        "Fast mode unavailable: it is off for this account",
        "Nothing to recap yet",
        "Usage: /plugin validate <path>\n\nMore.",
        "Terminal setup can't run from xterm",
    ],
)
def test_a_failure(output):
    assert has_failed(output)


@pytest.mark.parametrize(
    "output",
    [
        "",
        "Conversation exported to /srv/failed runs.txt",
        'Turned on MCP server "not found"',
        "Goal set: the build isn't red",
        "Set model to `x`\nClaude Code doesn't recognize the model",
        "Current renderer: fullscreen. Usage: /tui <classic|fullscreen>",
        "No plugins installed yet. Add one with /plugin install.",
        "Already in plan mode. No plan written yet.",
        "Compacted\nPreCompact [lint] failed",
    ],
)
def test_no_failure(output):
    assert not has_failed(output)
