"""`ls`, `send`, `interrupt`, `approve`, `deny`, `stop` and `watch`, against the real claude."""

import json
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support.agent import CCW, Agent, running
from tests.support.commands import Background, ccw
from wrapper.scripted.script import call, script
from wrapper.store.folder import SessionDir

HOSTILE = "red \x1b[31m title \x1b]0;owned\x07 end"
NEUTRAL = r"red \x1b[31m title \x1b]0;owned\x07 end"
SLOW = script({"delay": 60, "text": "Too late."})


def listed(agent):
    return {session["name"]: session for session in json.loads(ccw(agent, "ls", "--json").stdout)}


def write(agent, name):
    return call("Write", file_path=str(agent.work / name), content="line one\nline two\n")


def test_send_puts_progress_on_stderr_and_only_the_answer_on_stdout(shared):
    look = {"text": "Looking."} | call("Bash", command="echo $DEPLOY_TOKEN")
    sent = ccw(shared, "send", "agent", script(look, {"text": HOSTILE}))
    assert (sent.returncode, sent.stdout) == (0, f"{NEUTRAL}\n")
    assert [line[9:] for line in sent.stderr.splitlines()] == [
        "● Looking.",
        "▸ Bash echo $DEPLOY_TOKEN",
        "│ [REDACTED:DEPLOY_TOKEN]",
    ]


def test_send_reads_stdin_as_it_was_saved(shared):
    assert ccw(shared, "send", stdin="\ufeffé one\r\ntwo\r\n".encode()).stdout == "You said: é one\ntwo\n"
    assert ccw(shared, "send", "agent", "-q", stdin=b"named").stdout == "You said: named\n"


@pytest.mark.parametrize(
    ("arguments", "stdin", "complaint"),
    [
        (["send", "agnet"], b"words", "no session named 'agnet'; running: agent"),
        (["send"], b" \n", "the text is empty"),
        (["send"], "words".encode("utf-16"), "not UTF-8"),
        (["send"], b"x" * 2_200_000, "over 2 MiB"),
        (["send", "-c", "compact"], None, "starts with a slash"),
        (["watch", "--only", "tols"], None, "no kind 'tols'"),
        (["watch", "../up"], None, "a session name is"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_usage_gets_one_line(shared, arguments, stdin, complaint):
    refused = ccw(shared, *arguments, stdin=stdin)
    assert (refused.returncode, refused.stdout, refused.stderr.count("\n")) == (2, "", 1)
    assert complaint in refused.stderr


def test_send_exits_1_for_a_failed_turn_and_runs_commands(shared):
    failed = ccw(shared, "send", script({"error": 400, "text": "No such luck."}))
    assert (failed.returncode, failed.stdout) == (1, "")
    assert "ccw: the turn failed (api_error)" in failed.stderr
    before = shared.session()["sessionId"]
    assert ccw(shared, "send", "--command", "/clear").returncode == 0
    assert shared.session()["sessionId"] != before


def test_send_queues_and_interrupt_ends_the_running_turn(shared):
    with Background(shared, "send", SLOW) as first:
        shared.until_session(activity="model")
        with Background(shared, "send", "next in line") as second:
            second.prints("queued behind another turn")
            assert "thinking (+1 queued)" in ccw(shared, "ls").stdout
            assert ccw(shared, "interrupt").stdout == "agent: interrupted\n"
            assert (first.wait(), second.wait()) == (1, 0)
    assert "the turn failed (interrupted)" in first.stderr
    assert second.stdout == "You said: next in line\n"
    assert ccw(shared, "interrupt").stdout == "agent: no turn is running\n"


def test_steer_reaches_the_running_turn_and_ctrl_c_leaves_it_running(shared):
    assert ccw(shared, "send", "--steer", "too soon").stderr == "ccw: agent: no turn is running\n"
    with Background(
        shared, "send", script(call("Bash", command="until [ -e go ]; do sleep .05; done"))
    ) as sent:
        sent.prints("▸ Bash")
        sent.process.send_signal(signal.SIGINT)
        assert sent.wait() == 130
    turn_id = shared.session()["turnId"]
    assert ccw(shared, "send", "--steer", "mind the gap").returncode == 0
    (shared.work / "go").touch()
    assert shared.result(turn_id)["state"] == "complete"
    assert any("mind the gap" in event["text"] for event in shared.events(turn_id=turn_id, role="user"))


def test_an_approval_is_announced_listed_shown_and_decided(shared):
    with Background(shared, "send", "-q", script(write(shared, "no"), write(shared, "yes"))) as sent:
        sent.prints("waiting for `ccw approve agent --id")
        assert f"approve Write: {shared.work}/no" in ccw(shared, "ls").stdout
        assert "content:\n    line one\n    line two" in ccw(shared, "approve", "--show").stdout
        assert ccw(shared, "approve", "--id", "nosuch").returncode == 1
        assert ccw(shared, "deny", "-m", "Not that one.").stdout == f"agent: denied Write: {shared.work}/no\n"
        sent.prints(f"{shared.work}/yes")
        assert ccw(shared, "approve", "agent").stdout == f"agent: allowed Write: {shared.work}/yes\n"
        assert sent.wait() == 0
    assert [(shared.work / name).exists() for name in ("no", "yes")] == [False, True]
    assert "Not that one." in shared.events(stream_type="tool_result", tool="Write")[0]["content"]
    assert ccw(shared, "approve").stderr == "ccw: agent: nothing waits for approval\n"


def test_questions_are_answered_by_number_or_in_words(shared):
    options = [{"label": label, "description": "A colour"} for label in ("Red", "Green", "Blue")]
    questions = [
        {"question": text, "header": "Colour", "options": options, "multiSelect": several}
        for text, several in (("Which one?", False), ("Which ones?", True), ("And then?", False))
    ]
    turn_id = ccw(shared, "send", "--no-wait", script(call("AskUserQuestion", questions=questions))).stdout
    shared.until_session(activity="approval: AskUserQuestion")
    unanswered = ccw(shared, "approve")
    assert (unanswered.returncode, "2. Green: A colour" in unanswered.stderr) == (2, True)
    assert "takes one choice" in ccw(shared, "approve", "-a", "1,2", "-a", "1", "-a", "1").stderr
    answered = ccw(shared, "approve", "-a", "2", "-a", "1,3", "-a", "Surprise me")
    assert answered.stdout == "agent: answered Green; Red, Blue; Surprise me\n"
    shared.result(turn_id.strip())
    heard = shared.event(stream_type="tool_result", tool="AskUserQuestion")["content"]
    assert all(answer in heard for answer in ("Green", "Red, Blue", "Surprise me"))


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_offers_commands_and_running_sessions(shared, shell):
    def complete(*words):
        current = words[-1] if shell == "fish" else str(len(words))
        env = {"_CCW_COMPLETE": f"{shell}_complete", "COMP_WORDS": " ".join(["ccw", *words])}
        return ccw(shared, env=env | {"COMP_CWORD": current}).stdout

    assert "attach" in complete("at")
    assert "agent" in complete("stop", "ag")


def test_ls_tells_dead_from_hung_and_is_not_held_up(agent):
    assert ccw(agent, "ls", "--json").stdout == "[]\n"
    assert ccw(agent, "stop").stderr == "ccw: no session is running; start one with `ccw start`\n"
    root = Path(agent.env["CCW_STATE_DIR"])
    with socket.socket(socket.AF_UNIX) as hung, socket.socket(socket.AF_UNIX) as killed:
        for name, listener in (("hung", hung), ("killed", killed)):
            where = SessionDir(root, name)
            where.claim()
            where.write_card({"folder": f"/work/{HOSTILE}"})
            listener.bind(str(where.socket))
        hung.listen()
        rows = [line.split(None, 4) for line in ccw(agent, "ls").stdout.splitlines()[1:]]
        for name in ("hung", "killed"):
            SessionDir(root, name).socket.unlink()
    assert [(row[0], row[1], row[4]) for row in rows] == [
        ("hung", "unresponsive", f"/work/{NEUTRAL}"),
        ("killed", "dead", f"/work/{NEUTRAL}"),
    ]


@pytest.mark.slow
def test_watch_merges_sessions_and_picks_up_new_and_restarted_ones(agent):
    other = Agent(agent.root, agent.model, "other")
    other.start().ask("from an earlier run")
    other.stop()
    agent.start().ask("before the watch")
    errors = Background(agent, "watch", "--json", "--only", "errors,turns", "--hide", "turns")
    with Background(agent, "watch") as watch, errors:
        watch.prints("You said: before the watch")
        try:
            other.start().ask(script(call("Bash", command="echo broken; false")))
            assert (
                "several sessions are running; name one of agent, other" in ccw(agent, "send", "a b").stderr
            )
            assert listed(agent)["other"]["usage"]["output_tokens"] == 60
            claude = other.claude_pid()
            assert ccw(agent, "stop", "other").stdout == "other: stopped\n"
            assert not running(claude)
            assert listed(agent)["other"]["state"] == "dead"
            assert ccw(agent, "stop", "other").stdout == "other: not running\n"
        finally:
            other.close()
        agent.stop(signal.SIGKILL)
        watch.prints("agent ✗ ended abruptly")
        agent.start().ask("after the restart")
        watch.prints("agent ● You said: after the restart")
        errors.prints("ended abruptly")
    assert (watch.wait(), watch.stdout.count("You said: before the watch")) == (0, 1)
    assert "other ▸ Bash echo broken; false" in watch.stdout
    assert "from an earlier run" not in watch.stdout
    assert "\x1b" not in watch.stdout
    first = json.loads(errors.stdout.splitlines()[0])
    assert (first["session"], first["is_error"]) == ("other", True)


def test_watch_ends_quietly_when_its_reader_has_gone(shared):
    pipe = subprocess.PIPE
    with subprocess.Popen([*CCW, "watch"], env=shared.env, stdout=pipe, stderr=pipe) as watch:
        watch.stdout.close()
        shared.ask("anyone there?")
        assert (watch.wait(30), watch.stderr.read()) == (0, b"")


@pytest.mark.slow
def test_watch_in_a_terminal_with_and_without_colour(agent, tmux):
    agent.start().ask(script({"text": HOSTILE}))
    for env in ((), ("NO_COLOR=1",)):
        tmux.run("watch", "--grep", "OWNED", "--hide", "prompts", env=env)
        tmux.shows(f"agent ● {NEUTRAL}")
        assert "ready" not in tmux.shows("done in")
        assert ("\x1b[" in tmux.screen("-e")) == (not env)
        assert "owned" not in tmux("display-message", "-p", "#{pane_title}")
        tmux.press("C-c")
        assert tmux.is_restored()
