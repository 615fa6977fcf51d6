"""Every message is emitted once, in order, and in the turn that caused it."""

from collections import Counter
from itertools import pairwise

from tests.stories.evidence import time_of, tokens
from tests.stories.teller import MAIN


def faults(evidence):
    yield from _order_of_turns(evidence)
    for exchange in evidence.log:
        yield from list(_misplaced(evidence, exchange))[:1]
    if evidence.setup.transcript:
        for exchange in evidence.log:
            yield from _message(evidence, exchange)
        yield from _order_of_messages(evidence)
        yield from _invented(evidence)
    elif any(event["action"] == "agent_stream" for event in evidence.events):
        yield "stream is on: CCW_LOG_TRANSCRIPT is false"


def _order_of_turns(evidence):
    if any(b["seq"] != a["seq"] + 1 for a, b in pairwise(evidence.show.events)):
        yield "order: seq does not rise by one"
    current, started = "", []
    for event in evidence.show.events:
        if event["action"] == "turn_start":
            if current or event["turn_id"] in started:
                yield f"order: a turn starts inside another, or twice, at seq {event['seq']}"
            started.append(current := event["turn_id"])
        elif event.get("turn_id", "") not in ("", current):
            yield f"order: seq {event['seq']} is outside its turn"
        elif event["action"] == "turn_end":
            current = ""
        elif event["action"] == "claude_exit" and not event["expected"]:
            yield f"claude died: at seq {event['seq']}"
    if current or [turn_id for turn_id in started if turn_id in evidence.asked] != list(evidence.asked):
        yield "order: the turns did not start and end in the order of their prompts"


def _misplaced(evidence, exchange):
    owner = next((turn_id for turn_id, claim in evidence.claims.items() if exchange in claim.must), None)
    for event in evidence.emitted[exchange]:
        turn_id = event["turn_id"]
        what = f"the {event.get('stream_type', 'approval')} of {exchange.step.name} ({exchange.thread})"
        if owner and turn_id != owner:
            yield f"left its turn: {what} is in {evidence.name(turn_id)}, not {evidence.name(owner)}"
        elif turn_id in evidence.claims and exchange not in evidence.claims[turn_id].may:
            yield f"joined another turn: {what} is in {evidence.name(turn_id)}"
        elif not turn_id and not _is_a_turn_under_way(evidence, event):
            yield f"in no turn: {what}, though no turn was open or queued"


def _is_a_turn_under_way(evidence, event):
    for start in (
        e for e in evidence.events if e["action"] == "turn_start" and e["turn_id"] in evidence.ends
    ):
        call = evidence.asked.get(start["turn_id"])
        has_begun = start["seq"] < event["seq"] or (call and call.at <= time_of(event) + 0.001)
        if has_begun and event["seq"] < evidence.ends[start["turn_id"]]["seq"]:
            return True
    return False


def _streamed(evidence, exchange):
    return [event for event in evidence.emitted[exchange] if event["action"] == "agent_stream"]


def _message(evidence, exchange):
    name, streamed = exchange.step.name, _streamed(evidence, exchange)
    got = [(e["stream_type"], e.get("tool_use_id") or e.get("text", "")) for e in streamed]
    blocks = [(b["type"], b.get("id") or b[b["type"]]) for b in exchange.sent.message.get("content", [])]
    if doubled := [kind for (kind, _), count in Counter(got).items() if count > 1]:
        yield f"doubled: {', '.join(doubled)} of {name}"
    elif evidence.is_whole(exchange) and got != [*blocks, ("message_end", "")]:
        yield f"lost or changed: {name} gave {[kind for kind, _ in got]}"
    elif evidence.is_kept_in_part(exchange) and got[:1] != blocks[:1]:
        yield f"lost or changed: the whole block of {name}, before its cut"
    elif any(bool(event.get("agent_id")) != (exchange.thread != MAIN) for event in streamed):
        yield f"wrong agent: {name} is from {exchange.thread}"
    for call in (event for event in streamed if event["stream_type"] == "tool_use"):
        same = {"stream_type": "tool_result", "tool_use_id": call["tool_use_id"]}
        results = [e for e in evidence.events if e.items() >= same.items()]
        results = [e["seq"] for e in results if e.get("agent_id") == call.get("agent_id")]
        is_right = len(results) == 1 and results[0] > call["seq"]
        if not is_right and (results or not evidence.may_be_stopped):
            yield f"tool result: the call at seq {call['seq']} has results at {results}"


def _order_of_messages(evidence):
    latest = {}
    for exchange in evidence.log:
        if blocks := [e["seq"] for e in _streamed(evidence, exchange) if e["stream_type"] != "message_end"]:
            if blocks[0] < latest.get(exchange.thread, 0):
                yield f"order: {exchange.step.name} comes before an earlier message of {exchange.thread}"
            latest[exchange.thread] = blocks[-1]


def _invented(evidence):
    known = {event["seq"] for events in evidence.emitted.values() for event in events}
    for event in evidence.show.events:
        has_tokens = event.get("stream_type") == "message_end" and any(tokens(event["usage"]))
        if (has_tokens or event.get("stream_type") == "tool_use") and event["seq"] not in known:
            yield f"invented event: the {event['stream_type']} at seq {event['seq']}"
