"""`ccw attach` and `ccw run --attach`, driven by tmux against the real claude."""

import json
import os
import signal

import pytest

from tests.support.agent import TOKEN, TOOLS_ALLOWED, until
from tests.support.commands import ccw
from wrapper.scripted.script import call, script

BOX = "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}"


def attach(tmux, *flags):
    tmux.run("attach", *flags)
    tmux.shows("Claude Code v")


def rule_width(tmux):
    return max(line.count("─") for line in tmux.screen().splitlines())


def test_a_typed_prompt_is_a_turn_and_detaching_leaves_the_session_running(agent, tmux):
    agent.start().ask("said before anyone came")
    attach(tmux)
    tmux.shows("You said: said before anyone came")
    tmux.shows("Ctrl-] detaches")
    until(lambda: rule_width(tmux) == 100, "the terminal's width")
    tmux("resize-window", "-x", "70", "-y", "24")
    until(lambda: rule_width(tmux) == 70 and BOX in tmux.screen().splitlines()[-3], "the new size")

    tmux.press("C-z")  # claude would wait for a shell's `fg`, and it has no shell
    tmux.type("typed by hand")
    tmux.shows("typed by hand")
    tmux.press("Enter")
    ending = agent.event(action="turn_end", origin="terminal")
    assert ending["final_text"] == "You said: typed by hand"

    tmux.press("C-]")
    assert tmux.is_restored()
    assert "detached from agent" in tmux.screen()
    assert agent.ask("still there?")["finalText"] == "You said: still there?"


@pytest.mark.slow
@pytest.mark.parametrize("draft", ["half a thought", "!touch ran-in-shell"])
def test_an_api_prompt_never_mixes_with_a_draft(agent, tmux, draft):
    agent.start()
    attach(tmux)
    for keys in (draft[0], draft[1:]):
        tmux.type(keys)
        tmux.shows(keys)
    tmux.shows(draft.lstrip("!"))
    assert agent.ask("touch from-the-api")["finalText"] == "You said: touch from-the-api"
    assert not list(agent.work.iterdir())

    until(lambda: draft.lstrip("!") in "".join(tmux.screen().splitlines()[-5:]), "the draft's return")
    tmux.type("-too")
    tmux.shows(draft.lstrip("!") + "-too")
    tmux.press("Enter")
    if draft.startswith("!"):
        until((agent.work / "ran-in-shell-too").exists, "the shell command")
    else:
        assert agent.event(action="turn_end", origin="terminal")["final_text"] == f"You said: {draft}-too"


@pytest.mark.slow
def test_a_draft_outlasts_a_dialog_that_opens_at_once(agent, tmux):
    agent.start(claude=("--permission-mode", "manual"))
    attach(tmux)
    tmux.type("do not lose me")
    tmux.shows("do not lose me")
    turn_id = agent.submit(script(call("Bash", command="touch allowed")))
    agent.event(action="approval_request")
    assert ccw(agent, "approve").returncode == 0
    assert agent.result(turn_id)["state"] == "complete"
    tmux.type(", please")
    tmux.shows(f"{BOX} do not lose me, please")


def attach_to_the_trust_dialog(agent, tmux):
    answers = agent.home / ".claude.json"
    answers.write_text(json.dumps(json.loads(answers.read_text()) | {"projects": {}}))
    agent.start(ready=False)
    until(agent.where.socket.exists, "the socket")
    tmux.run("attach")
    tmux.shows("Yes, I trust this folder")
    # By then the dialog has settled. A new one can still move its choice back.
    agent.until_session(state="waiting", activity="dialog")


def test_a_no_at_the_trust_dialog_is_not_asked_again(agent, tmux):
    attach_to_the_trust_dialog(agent, tmux)
    tmux.press("Escape")
    assert agent.wait() == 1 and len(agent.events(action="claude_exit")) == 1


@pytest.mark.slow
def test_the_trust_dialog_is_answered_through_attach(agent, tmux):
    attach_to_the_trust_dialog(agent, tmux)
    if f"{BOX} No" in tmux.screen():
        tmux.press("Down")
    until(lambda: any(BOX in line and "Yes" in line for line in tmux.screen().splitlines()), "the choice")
    tmux.insist("Enter", until_gone="Yes, I trust this folder")
    agent.until_session(state="ready")
    assert agent.ask("hello")["finalText"] == "You said: hello"


def test_a_permission_answered_at_the_terminal_closes_the_approval(agent, tmux):
    agent.start(claude=("--permission-mode", "manual"))
    (agent.work / "slow.sh").write_text("touch allowed; until [ -e go ]; do sleep .05; done")
    turn_id = agent.submit(script(call("Bash", command="sh slow.sh"), {"text": "Made."}))
    agent.event(action="approval_request")
    tmux.run("attach")
    tmux.shows("Do you want to proceed?")
    tmux.insist("Enter", until_gone="Do you want to proceed?")
    until((agent.work / "allowed").exists, "the tool")
    assert agent.event(action="approval_result", decision="allow", decided_by="terminal")  # as the tool runs
    assert agent.api.get("/v1/approvals").json() == []
    (agent.work / "go").touch()
    assert agent.result(turn_id)["finalText"] == "Made."


@pytest.mark.slow
def test_ctrl_g_opens_the_persons_editor_and_a_prompt_waits_for_it(agent, tmux):
    editor = agent.root / "editor"
    editor.write_text('echo my own editor; read -r line; printf %s "$line" > "$1"\n')
    agent.start(env={"VISUAL": f"sh {editor}"})
    attach(tmux)
    tmux.press("C-g")
    tmux.shows("my own editor")
    turn_id = agent.submit("from the api", queue=True)
    tmux.type("written in the editor", "Enter")
    assert agent.result(turn_id)["finalText"] == "You said: from the api"
    tmux.shows(f"{BOX} written in the editor\n")


@pytest.mark.slow
def test_an_editor_that_was_left_open_makes_way_and_keeps_what_it_saved(agent, tmux):
    editor = agent.root / "editor"
    editor.write_text('printf "saved so far" > "$1"; echo my own editor; cat\n')
    agent.start(env={"VISUAL": f"sh {editor}"})
    attach(tmux)
    tmux.press("C-g")
    tmux.shows("my own editor")
    tmux.ccw_process().terminate()
    assert tmux.is_restored()
    assert agent.ask("from the api", queue=True)["finalText"] == "You said: from the api"
    attach(tmux)
    tmux.shows(f"{BOX} saved so far\n")


def test_the_terminal_is_restored_after_a_signal_a_relaunch_and_a_killed_session(agent, tmux):
    agent.start()
    for number in (signal.SIGTERM, signal.SIGHUP):
        attach(tmux)
        assert tmux("display-message", "-p", "#{alternate_on}#{mouse_any_flag}").strip() == "11"
        tmux.ccw_process().send_signal(number)
        assert tmux.is_restored()

    attach(tmux, "--detach-key", "ctrl-q")
    os.kill(agent.claude_pid(), signal.SIGKILL)
    agent.event(action="claude_exit")
    agent.ask("after the crash", queue=True)
    tmux.shows("You said: after the crash")
    until(lambda: rule_width(tmux) == 100, "the terminal's width")

    agent.stop(signal.SIGKILL)
    assert tmux.is_restored(status=1)
    assert "agent ended abruptly" in tmux.screen()


def test_exit_ends_the_session_with_status_0(agent, tmux):
    agent.start()
    attach(tmux)
    tmux.type("/exit")
    tmux.shows(f"{BOX} /exit")
    tmux.press("Enter")
    assert tmux.is_restored()
    assert "agent has ended" in tmux.screen()
    assert agent.wait() == 0


def test_run_attach_shows_no_events_and_survives_a_detach(agent, tmux):
    tmux.run("run", "--name", "here", "--attach", "--prompt", "first words", "--", *TOOLS_ALLOWED)
    assert "session state" not in tmux.shows("You said: first words")
    tmux.press("C-]")
    tmux.shows("Enter attaches again")
    assert ccw(agent, "send", "here", "meanwhile").stdout == "You said: meanwhile\n"
    tmux.press("Enter")
    tmux.shows("You said: meanwhile")
    tmux.type("/exit")
    tmux.shows(f"{BOX} /exit")
    tmux.press("Enter")
    assert tmux.is_restored()


def test_run_attach_says_why_claude_cannot_run(agent, tmux):
    tmux.run("run", "--attach", "--", "--no-such-flag")
    assert tmux.is_restored(status=1)
    assert "ccw: claude failed 3 times in a row" in tmux.screen()


def test_attach_needs_a_terminal_and_is_not_served_over_tcp(agent):
    for arguments in (["attach"], ["run", "--attach"]):
        refused = ccw(agent, *arguments)
        assert (refused.returncode, "needs a terminal" in refused.stderr) == (2, True)
    agent.start(env={"CCW_HTTP_ADDR": "127.0.0.1:0", "CCW_API_TOKEN": TOKEN})
    with agent.tcp() as tcp:
        assert tcp.get("/v1/session").status_code == 200
        assert tcp.get("/v1/attach?rows=24&columns=80").status_code == 404
        assert tcp.post("/v1/attach/keys", content=b"x").status_code == 404
    assert agent.api.get("/v1/attach?rows=0&columns=80").status_code == 400
    assert agent.api.post("/v1/attach/size?rows=24&columns=80").status_code == 409
