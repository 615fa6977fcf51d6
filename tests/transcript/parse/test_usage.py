"""Each token and each call is reported once, however claude records it."""

import msgspec
import pytest

from tests.transcript.made import as_json, assistant, call, kinds, line, parse, result, user
from wrapper.transcript.parse.memory import ParserMemory
from wrapper.transcript.parse.parser import Parser, ParserContext
from wrapper.transcript.parse.turn_parser import TurnParser


def ends(events):
    return [
        (e["stop_reason"], e["usage"]["input_tokens"], e["usage"]["output_tokens"])
        for e in events
        if "usage" in e
    ]


def restarting(records, **options):
    """Each record goes to a new parser, after a pause, as if ccw were restarted every time."""
    events, stored = [], b"{}"
    for record in records:
        parser = Parser(ParserMemory(), **options)
        parser.resume(msgspec.json.decode(stored, type=ParserContext))
        events += parser.parse([record], release=True)
        stored = msgspec.json.encode(parser.context())
    return as_json(events + parser.parse([], finish=True))


def test_a_message_with_no_stop_reason_outlasts_a_pause_and_ends_at_the_next():
    records = [
        *(
            assistant("1", id="a", tokens=1),
            assistant("2", call("t"), id="a", tokens=5),
            user("3", [result("t")]),
        ),
        *(assistant("4", id="b", tokens=6), user("5")),
        *(assistant("6", id="c", tokens=1), assistant("7", id="c", tokens=8, stop="end_turn")),
        assistant("8", id="d", tokens=9),
    ]
    assert ends(restarting(records)) == [("", 7, 5), ("", 7, 6), ("end_turn", 7, 8), ("", 7, 9)]


def test_a_message_that_goes_on_after_another_adds_only_the_rest():
    records = [
        assistant("1", id="a", tokens=2),
        assistant("2", id="b", tokens=4),
        assistant("3", id="a", tokens=9, stop="end_turn"),
    ]
    assert ends(restarting(records)) == [("", 7, 2), ("", 7, 4), ("end_turn", 0, 7)]


@pytest.mark.parametrize("stop", ["end_turn", None])
def test_the_fragment_of_a_cut_stream_is_part_of_its_message(stop):
    events = restarting([assistant("whole", id="msg_1", stop=stop), assistant("frag", id="msg_cut_msg_1")])
    assert [event["text"] for event in events if "text" in event] == ["whole", "frag"]
    assert ends(events) == [(stop or "", 7, 1)]


def test_a_fork_starts_after_the_copy_of_its_parents_call():
    records = [
        line("fork-context-ref"),
        assistant("copy", call("t", "Agent"), id="parent", stop="tool_use"),
        user("brief", [result("t"), {"type": "text", "text": "Go."}]),
        assistant("own", id="fork", stop="end_turn", tokens=3),
    ]
    events = restarting(records, agent_id="a")
    assert kinds(events) == ["fork-context-ref", "text", "text", "message_end"]
    assert ends(events) == [("end_turn", 7, 3)]


def test_other_models_calls_count_and_the_messages_own_count_once():
    calls = [
        {"type": kind, "input_tokens": tokens, "output_tokens": 1, "cache_read_input_tokens": None}
        for kind, tokens in [("message", 10), ("advisor_message", 500), ("compaction", 3000), ("message", 20)]
    ]
    usage = {"input_tokens": 30, "output_tokens": 2, "iterations": calls}
    message = {"id": "m", "model": "small", "content": "Hi", "stop_reason": "end_turn", "usage": usage}
    parser = TurnParser(ParserMemory(), lambda *_: "turn")
    events = as_json(parser.parse([line("assistant", "1", message=message)], release=True))
    assert (ends(events), events[-1]["model"]) == ([("end_turn", 3530, 4)], "small")
    assert as_json([spent.usage for spent in parser.take_gathered().spent]) == [events[-1]["usage"]]


def test_a_change_of_model_and_a_server_tools_failure_are_ordinary_events():
    change = {"type": "fallback", "from": {"model": "large"}, "to": {"model": "small"}}
    outcomes = [
        {"type": "web_fetch_tool_result", "tool_use_id": "t", "content": {"type": kind}}
        for kind in ("web_fetch_tool_result_error", "web_fetch_result")
    ]
    changed, failed, fetched = parse(assistant("1", change, *outcomes))
    assert (changed["level"], changed["text"]) == ("info", "the model changed from large to small")
    assert (failed["is_error"], fetched["is_error"]) == (True, False)
