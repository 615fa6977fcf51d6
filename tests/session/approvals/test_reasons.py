"""Which blocks are emitted ahead of the transcript, and that none is emitted twice."""

import json
from unittest.mock import Mock

import anyio
import pytest
from msgspec import UNSET

from tests.session.support import events_of, feed_in
from wrapper.claude.mod.reports import Row, Rows
from wrapper.claude.signals import ToolEnded, ToolStarted
from wrapper.config.settings import Settings
from wrapper.feed.live import Feed
from wrapper.feed.renderer import Renderer
from wrapper.protocol.events import MessageEnd, Text, ToolResult, ToolUse, Usage
from wrapper.session.approvals import reasons as module
from wrapper.session.approvals.reasons import Reasons

pytestmark = pytest.mark.anyio
THOUGHT = Row(uuid="u1", time="T1", content=[{"type": "thinking", "thinking": "Why."}])


def words(uuid, text):
    return Row(uuid=uuid, time="T2", content=[{"type": "text", "text": text}])


def calling(call_id):
    block = {"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": "ls"}}
    return Row(uuid=f"of-{call_id}", time="T3", content=[block])


def recorded(kind, uuid, agent_id="", **fields):
    return kind(
        session_id="s", transcript_uuid=uuid, ts="", turn_id="t", agent_id=agent_id or UNSET, **fields
    )


def recorded_text(uuid, **fields):
    return recorded(Text, uuid, role="assistant", text="Said.", **fields)


def recorded_call(call_id):
    return recorded(ToolUse, f"of-{call_id}", tool="Bash", tool_use_id=call_id, input={})


class Rig:
    def __init__(self, feed, emits=True):
        self.feed = feed
        self.flush = Mock()
        self.end_message = Mock()
        self.reasons = Reasons(
            feed, emits=emits, session_id=lambda: "s", flush=self.flush, end_message=self.end_message
        )

    def respond(self, *rows, step="1", follows="prompt", agent_id="", **fields):
        self.reasons.note_rows(Rows(step=step, follows=follows, rows=list(rows), agent_id=agent_id, **fields))

    def start(self, call_id, agent_id=""):
        call = ToolStarted(tool_use_id=call_id, tool="Bash", input={"command": "ls"}, agent_id=agent_id)
        self.reasons.note_hook(call)

    def ask(self, call_id, agent_id=""):
        self.start(call_id, agent_id)
        self.reasons.emit(call_id, "t")

    def read(self, *events):
        self.feed.emit(self.reasons.without_repeats(events))

    def log(self, field="transcript_uuid"):
        return [event.get(field) for event in events_of(self.feed)]


@pytest.fixture
def rig(feed):
    return Rig(feed)


def test_the_blocks_are_emitted_as_their_records_would_be(rig):
    rig.respond(THOUGHT, words("u2", "Said."), calling("a"), agent_id="helper")
    rig.ask("a", "helper")
    assert rig.log("stream_type") == ["thinking", "text", "tool_use"]
    assert rig.log() == ["u1", "u2", "of-a"]
    assert rig.log("ts") == ["T1", "T2", "T3"]
    assert rig.log("text") == ["Why.", "Said.", None]
    assert {(e["session_id"], e["turn_id"], e["agent_id"]) for e in events_of(rig.feed)} == {
        ("s", "t", "helper")
    }


def test_their_records_then_give_only_what_is_new(rig):
    rig.respond(words("u2", "Said."), calling("a"))
    rig.ask("a")
    end = recorded(MessageEnd, "u2", role="assistant", stop_reason="tool_use", usage=Usage())
    rig.read(recorded_text("u2"), recorded_call("a"), end, recorded_text("u3"))
    assert rig.log("stream_type") == ["text", "tool_use", "message_end", "text"]


def test_a_restarted_ccw_does_not_repeat_them(tmp_path):
    with feed_in(tmp_path) as feed:
        first = Rig(feed)
        for call_id in "ab":
            first.respond(words(f"before-{call_id}", "Said."), calling(call_id), step=call_id)
            first.ask(call_id)
    with feed_in(tmp_path) as feed:
        second = Rig(feed)
        second.read(recorded_text("before-a"), recorded_call("a"), recorded_call("b"), recorded_call("c"))
        assert second.log() == ["before-a", "of-a", "before-b", "of-b", "of-c"]


def test_what_the_transcript_has_given_is_not_emitted_again(rig):
    rig.read(recorded_text("u2"))
    rig.respond(words("u2", "Said."), calling("a"))
    rig.ask("a")
    assert rig.log() == ["u2", "of-a"]
    rig.end_message.assert_not_called()  # The message that the reader holds is this very one.


def test_the_message_before_is_ended_first(rig):
    rig.respond(calling("a"), agent_id="helper")
    rig.ask("a", "helper")
    rig.end_message.assert_called_once_with("helper")


def test_parallel_calls_share_their_reasons(rig):
    rig.respond(THOUGHT, calling("a"))
    rig.ask("a")
    rig.respond(calling("b"), calling("c"))
    rig.ask("b")
    rig.ask("c")
    assert rig.log() == ["u1", "of-a", "of-b", "of-c"]


def test_another_agents_blocks_stay_back(rig):
    rig.respond(THOUGHT, calling("a"), agent_id="helper")
    rig.respond(calling("b"))
    rig.ask("b")
    assert rig.log() == ["of-b"]


@pytest.mark.parametrize(("follows_result", "expected"), [(True, ["of-a", "of-b"]), (False, ["of-b"])])
def test_an_unrecorded_step_comes_along_unless_a_prompt_lies_between(rig, follows_result, expected):
    rig.respond(calling("a"))
    rig.respond(calling("b"), step="2", follows_result=follows_result)
    rig.ask("b")
    assert rig.log() == expected


def test_without_the_mod_the_hook_gives_the_call_once(rig):
    rig.ask("a")
    rig.ask("a")
    rig.read(recorded_text("u2"), recorded_call("a"))
    assert rig.log() == ["", "u2"]
    assert events_of(rig.feed)[0].items() >= {"tool": "Bash", "tool_use_id": "a", "summary": "ls"}.items()


async def test_nothing_is_emitted_or_awaited_while_the_transcript_is_off(feed):
    rig = Rig(feed, emits=False)
    rig.respond(THOUGHT, calling("a"))
    rig.ask("a")
    await rig.reasons.until_next("a")
    assert rig.log() == []
    rig.flush.assert_not_called()


def test_the_stream_policy_holds(feed, tmp_path):
    rig = Rig(Feed(Renderer(Settings(stream_policy="rationale"), tmp_path), feed.journal))
    rig.respond(words("u2", "Like so:\n```\ncode()\n```"), calling("a"))
    rig.ask("a")
    assert rig.log("stream_type") == ["text"]
    assert "code()" not in rig.log("text")[0]


def test_a_secret_that_only_an_unread_result_labels_is_masked(rig):
    value = "correct-horse-battery-9"
    rig.start("a")
    rig.reasons.note_hook(ToolEnded(tool_use_id="a", output={"stdout": f"DB_PASSWORD={value}"}))
    rig.respond(words("u2", f"I will try {value} now."), calling("b"))
    rig.ask("b")
    assert rig.log() == ["u2", "of-b"]
    assert value not in json.dumps(events_of(rig.feed))


async def test_the_wait_ends_when_the_result_before_the_response_is_in_the_log(rig, monkeypatch):
    monkeypatch.setattr(module, "PATIENCE_SECONDS", 60)
    rig.respond(calling("b"), follows="result")
    rig.start("b")

    async def announce():
        await rig.reasons.until_next("b")
        rig.reasons.emit("b", "t")

    result = {"tool_use_id": "a", "tool": "Bash", "is_error": False, "content": "", "attachments": []}
    with anyio.fail_after(10):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(announce)
            await anyio.wait_all_tasks_blocked()
            rig.flush.assert_called_once_with()
            rig.read(recorded(ToolResult, "result", **result))
    assert rig.log() == ["result", "of-b"]


async def test_there_is_no_wait_once_the_prompt_is_in_the_log(rig):
    rig.read(recorded_text("prompt"))
    rig.respond(calling("a"))
    rig.start("a")
    await rig.reasons.until_next("a")
    rig.flush.assert_not_called()
