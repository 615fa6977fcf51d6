import base64

import pytest

from tests.transcript.made import assistant, call, in_capitals, kinds, line, parse, result, user
from wrapper.transcript.parse import lines, memory

IMAGE = {
    "type": "image",
    "source": {"type": "base64", "media_type": "image/png", "data": base64.b64encode(b"x" * 10).decode()},
}


def test_each_block_is_one_event():
    parts = [{"type": "text", "text": "a"}, IMAGE, {"type": "text", "text": "b"}]
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "é"}}
    events = parse(
        user("u1", [{"type": "text", "text": "look"}, IMAGE, document], promptId="p", timestamp="now")
        + assistant("a1", {"type": "thinking", "thinking": ""}, call("t", command="ls"), stop="tool_use")
        + user("u2", [result("t", parts, is_error=True)]),
        turn_of=in_capitals,
    )
    assert kinds(events) == [
        "text",
        "image",
        "document",
        "thinking",
        "tool_use",
        "message_end",
        "tool_result",
    ]
    text, image, document, thinking, use, end, outcome = (event.items() for event in events)
    assert text >= {"session_id": "s", "transcript_uuid": "u1", "ts": "now", "role": "user"}.items()
    assert image >= {"media_type": "image/png", "bytes": 10}.items()
    assert document >= {"media_type": "text/plain", "bytes": 2}.items()
    assert thinking >= {"text": "", "ts": ""}.items()
    assert use >= {"tool": "Bash", "tool_use_id": "t", "input": {"command": "ls"}}.items()
    assert end >= {"role": "assistant", "stop_reason": "tool_use"}.items()
    assert outcome >= {"tool": "Bash", "is_error": True, "content": "a\nb"}.items()
    assert events[-1]["attachments"] == [{"media_type": "image/png", "bytes": 10}]
    assert all(event["turn_id"] == "P" and "agent_id" not in event for event in events)


@pytest.mark.parametrize("line_by_line", [False, True])
def test_a_message_ends_once_after_its_last_block(line_by_line):
    records = [
        assistant("a1", call("t1"), stop="tool_use", tokens=1),
        user("u1", [result("t1")]),
        user("u2", "a skill's text", isMeta=True),
        assistant("side", id="other", isSidechain=True),
        assistant("a2", call("t2"), stop="tool_use", tokens=9),
        assistant("a3", id="next", stop="end_turn"),
        user("u3", promptId="later"),
    ]
    events = parse(*records if line_by_line else [b"".join(records)], turn_of=in_capitals)
    assert kinds(events) == [
        *["tool_use", "tool_result", "text", "text", "tool_use", "message_end"],
        *["text", "message_end", "text"],
    ]
    assert events[5]["usage"]["output_tokens"] == 9
    assert [event["turn_id"] for event in events[-2:]] == ["", "LATER"]


def test_other_records():
    error = {"status": 429, "headers": {"cookie": "no"}, "error": {"error": {"message": "Slow down"}}}
    events = parse(
        line("summary", summary="So far"),
        line("system", "1", subtype="api_error", error=error, retryAttempt=2, maxRetries=10),
        line("api-request-blob", message={"role": "user", "content": "not conversation"}),
        line("attachment", "2", attachment={"type": "skill_listing"}),
        line("attachment", "3", attachment={"type": "queued_command", "prompt": "and this"}),
        line("novel", "4", message="a string"),
        line("tool_use", "5"),
    )
    assert [(e["stream_type"], e["level"], e.get("subtype"), e.get("text")) for e in events] == [
        ("summary", "info", "", "So far"),
        ("system", "info", "api_error", "API error 429: Slow down (attempt 2 of 10)"),
        ("api-request-blob", "debug", "", None),
        ("attachment", "debug", "skill_listing", None),
        ("text", "info", None, "and this"),
        ("novel", "info", "", None),
        ("raw", "warning", None, None),
    ]


def test_who_wrote_it():
    events = parse(
        user("1"),
        user("2", isMeta=True),
        user("3", isCompactSummary=True),
        user("4", isSidechain=True),
        user("5", isSidechain=True, agentId="a7"),
    )
    assert [event.get("injected") for event in events] == [None, True, True, None, None]
    assert [event.get("agent_id") for event in events] == [None, None, None, "sidechain", "a7"]
    assert [event["agent_id"] for event in parse(line("mode"), b"junk", agent_id="a7")] == ["a7", "a7"]


def test_only_a_repeated_uuid_is_a_repeat():
    assert kinds(parse((user("1") + line("mode")) * 2)) == ["text", "mode", "mode"]


def test_wrong_types_spoil_only_their_own_part():
    usage = {"input_tokens": None, "output_tokens": 3.0}
    blocks = [7, {"type": "text", "text": None}, {"type": "hologram"}, {"type": "text", "text": "fine"}]
    message = {"content": blocks, "stop_reason": "end_turn", "usage": usage}
    events = parse(line("assistant", "1", timestamp=5, message=message), line("user", "2", message=[]))
    assert kinds(events) == ["raw", "raw", "raw", "text", "message_end", "raw"]
    assert (events[2]["raw_line"], events[3]["ts"]) == ('{"type":"hologram"}', "")
    assert events[4]["usage"]["output_tokens"] == 3


@pytest.mark.parametrize(
    ("value", "expected"),
    [(b"NaN", None), (b"1e999", None), (b"9" * 30, int("9" * 30)), (b"9" * 5000, "9" * 5000)],
    ids=["nan", "infinite", "long", "huge"],
)
def test_odd_numbers(value, expected):
    [event] = parse(assistant("1", call("t", n="HERE")).replace(b'"HERE"', value))
    assert event["input"] == {"n": expected}


@pytest.mark.parametrize("depth", [101, 900, 990, 100_000])
def test_extreme_nesting_is_raw(depth):
    deep = assistant("1", call("t", n="HERE")).replace(b'"HERE"', b"[" * depth + b"]" * depth)
    assert [kind for kind in kinds(parse(deep + user("2"))) if kind != "message_end"] == ["raw", "text"]


def test_a_64_mib_line_in_pieces_is_whole():
    data = user("1", "x" * 2**26)
    [event] = parse(*(data[at : at + 4096] for at in range(0, len(data), 4096)))
    assert len(event["text"]) == 2**26


def test_a_line_past_the_limit_gets_one_event(monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 1000)
    data = user("1", "x" * 5000) + user("2")
    skipped, after = parse(*(data[at : at + 300] for at in range(0, len(data), 300)))
    assert (skipped["raw_line"], after["text"]) == ("", "2")
    assert "the limit is 1000" in skipped["parse_error"]


def test_memory_keeps_the_latest_and_no_more(monkeypatch):
    monkeypatch.setattr(memory, "REMEMBERED_RECORDS", 10)
    monkeypatch.setattr(memory, "REMEMBERED_TOOL_CALLS", 10)
    known = memory.ParserMemory()
    for number in range(95):
        known.is_repeat(number)
        known.note_tool(str(number), "Bash")
    assert all(known.is_repeat(number) for number in range(85, 95))
    assert not known.is_repeat(60)
    assert "85" in known.tools
    assert len(known.tools) <= 20


@pytest.mark.parametrize(("on_screen", "thoughts"), [("old", ["old"]), ("new", ["old", "new"])])
def test_the_thought_that_escape_writes_is_emitted_unless_it_is_a_repeat(on_screen, thoughts):
    block = {"type": "thinking", "thinking": on_screen, "signature": ""}
    made_up = line("assistant", "a2", message={"id": "x", "model": "<synthetic>", "content": [block]})
    events = parse(assistant("a1", {"type": "thinking", "thinking": "old"}, stop="end_turn") + made_up)
    assert [event["text"] for event in events if event["stream_type"] == "thinking"] == thoughts


@pytest.mark.parametrize(("model", "texts"), [("<synthetic>", []), ("real", ["No response requested."])])
def test_the_filler_that_a_resume_writes_is_not_an_answer(model, texts):
    block = {"type": "text", "text": "No response requested."}
    events = parse(line("assistant", "a1", message={"id": "x", "model": model, "content": [block]}))
    assert [event["text"] for event in events if event["stream_type"] == "text"] == texts


def test_what_closes_an_interrupted_prompt_stays_with_it_under_the_next_prompts_id():
    events = parse(
        user("u1", "work", promptId="p")
        + user("u2", [result("t")], promptId="n")
        + user("u3", "[Request interrupted by user]", promptId="n")
        + user("u4", "<task-notification>", promptId="n"),
        turn_of=in_capitals,
    )
    assert [event["turn_id"] for event in events] == ["P", "P", "P", "N"]
