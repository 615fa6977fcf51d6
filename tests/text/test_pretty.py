"""The pretty format, and the patterns that attach finds keys with."""

import os
import re

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.transcript.made import parse, user
from wrapper.cli.commands.ls import _table
from wrapper.client.attach.attached_terminal import key_pattern
from wrapper.protocol import events as ev
from wrapper.protocol.decoding import decode
from wrapper.text.display import clip
from wrapper.text.pretty import Pretty

TIME = "2026-03-04T05:06:07.000Z"
IDS = {"time": TIME, "session_id": "s", "transcript_uuid": "u", "ts": TIME, "turn_id": "t"}
STYLE = re.compile(r"\x1b\[[\d;]*m")


def shown(*events, **options):
    pretty = Pretty(**{"colour": False, "fd": -1} | options)
    return [
        line[9:]
        for event in events
        for line in pretty.render(decode(msgspec.json.encode(event))).splitlines()
    ]


def result(content, **fields):
    fields = {"is_error": False, "attachments": []} | fields
    return ev.ToolResult(**IDS, tool_use_id="x", tool="Bash", content=content, **fields)


def ending(text, error=""):
    how = {"state": "failed" if error else "complete", "stop_reason": "timeout", "error": error}
    more = {"duration_ms": 75_000, "background_tasks": [], "usage": ev.Usage(1000, 20, 200, 34)}
    return ev.TurnEnd(time=TIME, turn_id="t", origin="api", final_text=text, **how, **more)


def test_long_output_is_shortened_unless_asked_not_to():
    long = result("\n".join(["x" * 5000, *map(str, range(2000))]))
    lines = shown(long)
    assert lines[1:] == ["│ 0", "│ 1", "│ 2", "│ 3", "│ … 1,996 more lines"]
    assert lines[0].endswith("x…") and len(lines[0]) < 160
    assert len(shown(long, shorten=False)) == 2001


def test_a_tool_call_takes_one_line_and_a_subagents_is_indented():
    use = ev.ToolUse(**IDS, agent_id="a", tool="Bash", tool_use_id="x", input={"timeout": 1}, summary="a\nb")
    assert shown(use) == ["  ┆ ▸ Bash a ⏎ b"]


def test_an_approval_is_never_shortened():
    command = "true" + " " * 100_000 + "\n" * 500 + "the part that matters"
    request = ev.ApprovalRequest(
        time=TIME, approval_id="a", turn_id="t", tool="Bash", input={"command": command}
    )
    assert shown(request)[-1] == "│   the part that matters"


def test_an_answer_is_shown_once_with_or_without_the_transcript():
    done = "✓ done in 1m15s · 1.2k tokens in, 20 out"
    assert shown(ev.Text(**IDS, role="assistant", text="Yes."), ending("Yes.")) == ["● Yes.", done]
    assert shown(ending("Yes.")) == ["● Yes.", done]
    assert shown(ending("", "too slow")) == [
        "✗ failed (timeout) after 1m15s · 1.2k tokens in, 20 out",
        "  too slow",
    ]


def test_a_log_line_shows_its_screen_and_exception_as_blocks():
    entry = {"time": TIME, "level": "error", "msg": "not ready", "action": "log", "count": 2, "address": ""}
    assert shown(entry | {"screen": "Trust?\n 1. Yes", "exception": "Boom"}) == [
        "✗ not ready  count=2",
        *("│ screen:", "│ Trust?", "│  1. Yes"),
        *("│ exception:", "│ Boom"),
    ]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text(st.sampled_from("\x1b\x07\r\n\t\x9b\u202e\u2028[]0;m é"), max_size=40), st.booleans())
def test_no_text_reaches_the_terminal_as_a_control_or_starts_a_line(text, colour):
    tool_input = {text: text, "questions": [{"question": text, "options": [{"label": text}]}, text]}
    events = [
        *(ev.Text(**IDS | {"ts": text}, role=role, text=text) for role in ("user", "assistant")),
        ev.Thinking(**IDS, text=text),
        ev.ToolUse(**IDS, tool=text, tool_use_id=text, input=tool_input),
        result(text, is_error=True, attachments=[ev.Attachment(text, 1)]),
        ev.Passthrough(**IDS, stream_type=f"x{text}", subtype=text, text=text),
        ev.Raw(**IDS, raw_line=text, parse_error=text),
        ending(text, text),
        *(
            ev.ApprovalRequest(
                time=TIME, approval_id=text, turn_id="t", tool=text, kind=kind, input=tool_input
            )
            for kind in ("tool", "question")
        ),
    ]
    for event in events:
        out = STYLE.sub("", Pretty(colour=colour, fd=-1).render(decode(msgspec.json.encode(event))))
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", out)
        assert all(line.startswith(" " * 9) for line in out.split("\n")[1:] if line)


@pytest.mark.parametrize("keys", [b"\x1d", b"\x1b[93;5u", b"\x1b[93;133:1u", b"\x1b[27;5;93~"])
def test_the_detach_key_is_known_in_every_keyboard_protocol(keys):
    assert key_pattern("]").search(b"typed" + keys).start() == 5
    assert not key_pattern("]").search(b"]\x1b[93u\x1b[93;3u\x1b]11;rgb:0/0/0\x07")


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("<task-notification><task-id>1</task-id><summary>It ended</summary>", "· It ended"),
        ("<local-command-stdout>\x1b[2mCompacted\x1b[22m</local-command-stdout>", "· Compacted"),
        ("<command-name>/model</command-name>\n<command-args>opus</command-args>", "/model opus"),
        ("[Request interrupted by user]", "· [Request interrupted by user]"),
        ("<div> is too wide", "❯ <div> is too wide"),  # noqa: RUF001
    ],
)
def test_claudes_own_messages_are_shown_without_their_markup(text, line):
    [event] = parse(user("u", text))
    assert shown(event)[0].endswith(line)


def test_wide_characters_take_two_columns(monkeypatch):
    assert [clip("日本語", 6), clip("日本語", 5), clip("日本語ab", 6)] == ["日本語", "日本…", "日本…"]
    idle = {"state": "ready", "stateSince": TIME, "usage": None, "activity": "idle", "approvals": []}
    table = _table([idle | {"name": "a", "folder": "/日本語"}, idle | {"name": "b", "folder": "/abcdef"}])
    assert [line[line.index("/") :] for line in table.splitlines()[1:]] == ["/日本語  idle", "/abcdef  idle"]
    monkeypatch.setattr(os, "get_terminal_size", lambda _: os.terminal_size((71, 24)))
    assert shown(ending("語" * 40))[:2] == ["● " + "語" * 30, "  " + "語" * 10]


def test_an_api_error_is_printed_once_and_not_as_an_answer():
    error = ev.Text(**IDS, role="assistant", text="API Error: 400", injected=True)
    lines = shown(error, ending("", error="API Error: 400"))
    assert lines == ["! API Error: 400", "✗ failed (timeout) after 1m15s · 1.2k tokens in, 20 out"]


def test_the_end_of_a_turn_stands_for_claudes_note_of_an_interrupt():
    assert shown(ev.Text(**IDS, role="user", text="[Request interrupted by user]", injected=True)) == []


def test_a_failed_task_shows_its_cause_and_output():
    task = ev.TaskReport("b1", "failed", cause="make failed with exit code 2", output="no rule\nstop")
    lines = shown(ev.Text(**IDS, role="user", text="", injected=True, tasks=[task]))
    assert lines == ["✗ make failed with exit code 2", "│ no rule", "│ stop"]


def test_a_check_shows_the_end_of_its_output():
    ids = {"time": TIME, "turn_id": "t", "tool_use_id": "v", "attempt": 2}
    output = "\n".join(map(str, range(100)))
    end = ev.VerifyEnd(**ids, msg="the check passed", passed=True, duration_ms=1500, text=output)
    assert shown(ev.VerifyStart(**ids, command="make test"), end) == [
        "▸ check, try 2 make test",
        *(f"│ {number}" for number in range(95, 100)),
        "✓ the check passed (1.5s)",
    ]


def test_a_failed_check_is_not_shown_again_as_a_prompt():
    outcome = {"passed": False, "duration_ms": 1, "text": ""}
    end = ev.VerifyEnd(time=TIME, turn_id="t", tool_use_id="v", attempt=1, **outcome)
    retry = ev.Text(**IDS, role="user", text=f"{ev.RETRY_OPENING}\n\n1 failed")
    assert shown(end, retry)[1:] == ["· the failure goes back to the model"]
    assert shown(end, retry, shorten=False)[-1].strip() == "1 failed"
