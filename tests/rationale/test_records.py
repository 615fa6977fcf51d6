import json

import pytest

from wrapper.rationale import (
    Stats,
    Turn,
    formats,
    parse_jsonl,
    redact_transcript,
    session_paths,
    session_timestamp,
)
from wrapper.transcript.records import prose_fields


def user(content="LEAK", **fields):
    return {"type": "user", "sessionId": "s1", "message": {"role": "user", "content": content}, **fields}


def item(**payload):
    return {"type": "response_item", "payload": payload}


TEXT = [{"type": "text", "text": "LEAK"}]
DROPPED = [
    user(isMeta=True),
    user(isSidechain=True),
    user(isCompactSummary=True),
    user(origin={"kind": "task-notification"}),
    user(toolUseResult={"stdout": "LEAK"}),
    user([{"type": "tool_result", "content": TEXT}]),
    user([{"type": "novel", "text": "LEAK"}]),
    user([{"type": "text", "text": ["LEAK"]}, "LEAK", None]),
    user(type="api-request-blob"),
    user(type="novel"),
    user(type=["user"]),
    {"type": "user", "message": "LEAK"},
    {"type": "assistant", "message": {"content": [{"type": "tool_use", "input": {"text": "LEAK"}}]}},
    {"type": "progress", "data": {"message": user()}},
    {"type": "summary", "summary": "LEAK"},
    {"type": "attachment", "attachment": {"type": "file", "prompt": "LEAK"}},
    {"type": "attachment", "attachment": {"type": "queued_command", "commandMode": "bash", "prompt": "LEAK"}},
    item(type="message", role="developer", content=TEXT),
    item(type="function_call", name="shell", arguments="LEAK"),
    item(type="function_call_output", output="LEAK"),
    {"type": "event_msg", "payload": {"type": "message", "role": "user", "content": TEXT}},
    {"role": "tool", "message": {"content": TEXT}},
    {},
    "LEAK",
]


@pytest.mark.parametrize("record", DROPPED)
def test_records_that_are_not_conversation_are_dropped_and_counted(record):
    redacted = redact_transcript([record])
    assert (redacted.turns, redacted.stats) == ([], Stats(total_records=1, dropped_records=1))


def test_editor_context_is_left_out_of_the_prompt():
    codex = "# Context from my IDE setup:\n\nLEAK\n## My request for Codex:\nWhy?"
    cursor = "<attached_files>LEAK <user_query>LEAK</attached_files>\n<user_query>How?</user_query>LEAK"
    records = [
        item(type="message", role="user", content=codex),
        {"role": "user", "message": {"content": cursor}},
    ]
    assert redact_transcript(records).turns == [Turn("user", "Why?"), Turn("user", "How?")]


@pytest.mark.parametrize("heading", ["## My request:", "## My request for Codex:"])
@pytest.mark.parametrize(
    ("context", "kept"),
    [
        ("# Files mentioned by the user:\n\n## My request:\nLEAK", ["Why?"]),
        ('<page-context tab="1">\nLEAK\n</page-context>', ["Why?"]),
        ("<user_shell_command>\nLEAK\n</user_shell_command>", []),
        ("<novel-output>\nLEAK", []),
        ("# AGENTS.md instructions for /repo", []),
    ],
)
def test_a_codex_prompt_follows_its_heading(context, heading, kept):
    record = item(type="message", role="user", content=f"{context}\n\n{heading}\nWhy?")
    assert [turn.text for turn in redact_transcript([record]).turns] == kept


@pytest.mark.parametrize("mark", [{"source": {"subagent": "review"}}, {"thread_source": "subagent"}])
def test_a_codex_subagents_file_has_no_prose(mark):
    headers = [{"type": "session_meta", "payload": payload} for payload in (mark, {"source": "cli"})]
    said = item(type="message", role="user", content="LEAK")
    assert redact_transcript([*headers, said]).turns == []
    assert redact_transcript([headers[1], said]).turns


def test_words_typed_at_a_permission_prompt_are_kept():
    def answer(content, *beside, is_error=True):
        return user(
            [{"type": "tool_result", "content": content, "is_error": is_error}, *beside], toolUseResult="x"
        )

    refused = "The user doesn't want to proceed with this tool use. LEAK."
    records = [
        answer(f"{refused} To go on, the user said:\nOne.\n\nNote: The user's next message is LEAK"),
        answer([{"type": "text", "text": f"{refused} They gave this reason for the rejection:  Two."}]),
        answer("LEAK", {"type": "text", "text": "Three."}, is_error=False),
        answer(f"{refused} STOP."),
        answer(f"{refused} In a file, the user said:\nLEAK", is_error=False),
        answer(f"Exit code 1\n{refused} In a log, the user said:\nLEAK"),
    ]
    assert redact_transcript(records).turns == [Turn("user", text) for text in ("One.", "Two.", "Three.")]


def test_a_record_appended_again_is_kept_once():
    records = [user("Go.", uuid="a"), user("Go.", uuid="b"), user("Go.", uuid="a")]
    assert redact_transcript(records).stats == Stats(total_records=3, kept_turns=2, dropped_records=1)


@pytest.mark.parametrize(
    "header",
    [
        {"type": "system", "sessionId": "s1"},
        {"type": "session_meta", "payload": {"id": "s1"}},
        {"id": "s1", "instructions": None},
    ],
)
def test_session_id_and_first_timestamp(header):
    records = [{"timestamp": 5}, header | {"timestamp": "2025-02-02"}, {"timestamp": "2025-01-01"}]
    redacted = redact_transcript(records)
    assert (redacted.session_id, redacted.timestamp) == ("s1", "2025-02-02")
    assert session_timestamp(records) == "2025-02-02"
    assert session_timestamp([]) is None


def test_intact_records_survive_damage():
    a, b, c, d = (json.dumps(user(text), ensure_ascii=False) for text in ("a\u2028a", "b", "c", "d"))
    raw = f"\ufeff{a}\r\n\n{json.dumps(user())[:-3]}{b}\nLEAK\n{c}{d}"
    redacted = redact_transcript(parse_jsonl(raw))
    assert [turn.text for turn in redacted.turns] == ["a\u2028a", "b", "c", "d"]
    assert redacted.stats == Stats(total_records=6, kept_turns=4, dropped_records=2, damaged_records=2)
    assert parse_jsonl(raw.encode()) == parse_jsonl(raw)


def test_the_list_of_fields_names_all_that_is_read():
    """`ccw export` decodes no others, so a flag that is not listed would be ignored there."""
    asked = {"record": set(), "message": set()}

    class Noting(dict):
        def __init__(self, fields, level):
            super().__init__(fields)
            self.asked = asked[level]

        def get(self, key):
            self.asked.add(key)
            return super().get(key)

        def __contains__(self, key):
            self.asked.add(key)
            return super().__contains__(key)

    dropped = [record for record in DROPPED if isinstance(record, dict)]
    unwrapped = [record["payload"] for record in (*dropped, item(type="reasoning")) if "payload" in record]
    cursor = {"role": "assistant", "message": {"content": TEXT}}
    for fields in (*dropped, *unwrapped, user(), cursor, {"instructions": ""}, {"type": "local_shell_call"}):
        record = Noting(fields, "record")
        if isinstance(message := fields.get("message"), dict):
            record["message"] = Noting(message, "message")
        redact_transcript([record]), session_paths([record]), formats.working_folder(record)
    assert asked == {"record": set(formats.FIELDS), "message": set(prose_fields.MESSAGE_FIELDS)}
