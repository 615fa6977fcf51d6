"""The boundary: what leaves, under which number, and that it is masked."""

import json

import pytest

from tests.store.support import all_of, writing
from wrapper.config.settings import Settings
from wrapper.feed.live import Feed
from wrapper.feed.renderer import Renderer
from wrapper.protocol import events as ev
from wrapper.protocol.turns import Turn

SECRET = "kite-string-and-a-long-tail"
MASK = "[REDACTED:SHOP_TOKEN]"
IDS = {"session_id": "s", "transcript_uuid": "u", "ts": "", "turn_id": "t"}
CODE = "Look:\n```\nx = 1\n```"
PROSE = "Look:\n[code redacted]"


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    return lambda **settings: Renderer(Settings(**settings), tmp_path)


def text(words, **fields):
    return ev.Text(**IDS, **{"role": "assistant"} | fields, text=words)


def ending(**fields):
    usual = {"turn_id": "t", "origin": "api", "state": "complete", "stop_reason": "end_turn", "error": ""}
    return ev.TurnEnd(**usual | {"final_text": CODE, "duration_ms": 1, "background_tasks": []} | fields)


def edit(path):
    return ev.ToolUse(**IDS, tool="Edit", tool_use_id="c", input={"file_path": str(path)})


def rendered(renderer, *events):
    return [json.loads(line) for line in renderer.render(events).splitlines()]


@pytest.mark.parametrize(
    ("level", "numbered"), [("info", [(1, "a"), (2, "c")]), ("debug", [(1, "a"), (2, "b"), (3, "c")])]
)
def test_the_events_that_leave_are_numbered_without_holes(make, level, numbered):
    renderer = make(log_level=level)
    events = rendered(renderer, text("a"), text("b", level="debug")) + rendered(renderer, text("c"))
    assert [(event["seq"], event["text"]) for event in events] == numbered


def test_only_a_live_sessions_events_have_its_name(make):
    renderer = make()
    assert "session" not in rendered(renderer, text("a"))[0]
    renderer.session = "shop"
    [event] = rendered(renderer, text("a"))
    assert (event["session"], event["time"][-1]) == ("shop", "Z")


def test_every_way_out_is_masked(make):
    renderer = make()
    assert rendered(renderer, text(SECRET))[0]["text"] == MASK
    assert json.loads(renderer.turn(Turn(turn_id="t", text=SECRET)))["text"] == MASK
    assert json.loads(renderer.steer("s", SECRET)) == {"id": "s", "text": MASK}
    assert renderer.log({"msg": SECRET}) == f'{{"msg":"{MASK}"}}\n'.encode()
    assert renderer.value({"a": [SECRET]}) == f'{{"a":["{MASK}"]}}'.encode()
    assert renderer.mask(SECRET) == MASK


def test_a_secret_that_is_written_to_a_file_later_is_learned(make, tmp_path):
    renderer = make()
    rendered(renderer, text("a"))
    (tmp_path / ".env").write_text("DB_PASSWORD=plum-ferry-and-the-gate\n")
    assert rendered(renderer, text("plum-ferry-and-the-gate"))[0]["text"] == "[REDACTED:DB_PASSWORD]"


def test_without_the_transcript_a_turn_has_no_prompt(make):
    assert json.loads(make(log_transcript=False).turn(Turn(turn_id="t", text="Go.")))["text"] == ""


@pytest.mark.parametrize(
    ("settings", "allowed"),
    [({}, True), ({"log_transcript": False}, False), ({"stream_policy": "rationale"}, False)],
)
def test_live_words_need_the_full_transcript(make, settings, allowed):
    assert make(**settings).allows_deltas is allowed


def test_a_feed_stores_events_with_their_positions_and_goes_on_from_the_journal(make, tmp_path):
    for words in ("first", "second"):
        with writing(tmp_path / "journal") as journal:
            Feed(make(), journal).emit([text(words), text(SECRET)], {"file": {"at": words}})
            stored = journal.query("SELECT first_seq, last_seq FROM events")
            events, positions = all_of(journal), journal.positions()
    assert (stored, positions) == ([(1, 2), (3, 4)], {"file": b'{"at":"second"}'})
    assert [(e["seq"], e["text"]) for e in events] == [(1, "first"), (2, MASK), (3, "second"), (4, MASK)]


class TestRationalePolicy:
    @pytest.fixture
    def renderer(self, make):
        return make(stream_policy="rationale")

    RESULT = IDS | {"tool": "Bash", "tool_use_id": "c", "is_error": True, "content": "out", "attachments": []}
    ASKED = {"approval_id": "a", "turn_id": "t", "tool": "Bash"}  # noqa: RUF012

    @pytest.mark.parametrize(
        "event",
        [
            text("Words.", injected=True),
            text("Words.", agent_id="a"),
            ev.ToolUse(**IDS, tool="Bash", tool_use_id="c", input={"command": "ls"}),
            ev.ToolResult(**RESULT),
            ev.ToolResult(**RESULT, feedback="No.", agent_id="a"),
            ev.Passthrough(**IDS, stream_type="system", subtype="", text="Words."),
        ],
    )
    def test_what_does_not_leave(self, renderer, event):
        assert renderer.render([event]) == b""

    @pytest.mark.parametrize(
        ("event", "fields"),
        [
            (text(CODE), {"text": PROSE}),
            (ev.Thinking(**IDS, text=CODE), {"stream_type": "thinking", "text": PROSE}),
            (ev.ToolResult(**RESULT, feedback="No."), {"role": "user", "text": "No.", "content": None}),
            (ev.Raw(**IDS, raw_line="{x", parse_error="at x"), {"raw_line": "", "parse_error": "withheld"}),
            (
                ev.ApprovalRequest(**ASKED, input={"command": "ls"}, summary="ls", rule="Bash(ls)"),
                {"input": {}, "summary": "", "rule": None},
            ),
            (
                ev.ApprovalResult(
                    **ASKED, decision="allow", decided_by="api", message="m", input={}, rule="r"
                ),
                {"decision": "allow", "message": None, "input": None, "rule": None},
            ),
            (ev.TurnStart(turn_id="t", origin="api", metadata={"a": CODE}), {"metadata": {"a": PROSE}}),
            (ending(), {"final_text": PROSE}),
            (ending(stop_reason="command"), {"final_text": ""}),
            (ending(output={"a": [CODE, 1]}), {"final_text": "", "output": {"a": [PROSE, 1]}}),
            (ending(state="failed", stop_reason="api_error", error="a quote"), {"error": "api_error"}),
            (
                ending(background_tasks=[ev.BackgroundTask("b", "shell", "make")]),
                {"background_tasks": [{"id": "b", "type": "shell", "description": ""}]},
            ),
            (ev.TranscriptGap(turn_id="t", cause="No space"), {"cause": "No space"}),
        ],
    )
    def test_what_is_left_of_an_event(self, renderer, event, fields):
        [left] = rendered(renderer, event)
        assert {name: left.get(name) for name in fields} == fields

    def test_each_turn_ends_with_its_own_paths(self, renderer, tmp_path):
        cancelled = ending(turn_id="queued", state="failed", stop_reason="cancelled")
        events = rendered(
            renderer, edit(tmp_path / "a.py"), cancelled, ending(), edit(tmp_path / "b.py"), ending()
        )
        assert [event["paths"] for event in events] == [[], ["a.py"], ["b.py"]]

    def test_a_prompt_and_a_steer_are_prose(self, renderer):
        assert json.loads(renderer.turn(Turn(turn_id="t", text=CODE)))["text"] == PROSE
        assert json.loads(renderer.steer("s", CODE))["text"] == PROSE

    def test_a_log_line_keeps_only_numbers_and_fields_that_quote_nothing(self, renderer):
        entry = {"msg": "m", "count": 2, "screen": "code"}
        assert json.loads(renderer.log(entry)) == {"msg": "m", "count": 2}


@pytest.mark.parametrize(("policy", "words"), [("full", CODE), ("rationale", PROSE)])
def test_a_waiting_steer_is_masked_and_follows_the_policy(make, policy, words):
    steer = json.loads(make(stream_policy=policy).steer("s", f"{SECRET}\n{CODE}"))
    assert steer == {"id": "s", "text": f"{MASK}\n{words}"}


def test_under_the_rationale_policy_neither_a_check_nor_an_answer_to_a_request_has_content(make):
    check = {"turn_id": "t", "tool_use_id": "v", "attempt": 1}
    private = {"message": "private", "input": {"command": "private"}, "rule": "private"}
    events = rendered(
        make(stream_policy="rationale"),
        ev.VerifyStart(**check, command="private"),
        ev.VerifyEnd(**check, passed=False, duration_ms=1, text="private"),
        ev.ApprovalResult(
            approval_id="a", turn_id="t", tool="Bash", decision="allow", decided_by="api", **private
        ),
        ending(verification=ev.CheckResult(passed=False, tries=1, output="private")),
    )
    assert len(events) == 4
    assert "private" not in json.dumps(events)
