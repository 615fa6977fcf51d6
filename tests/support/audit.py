"""Checks a finished session's journal against the transcript on disk, which it reads in its own way."""

import json
from collections import Counter

from wrapper.scripted.model import USAGE

BLOCKS = ("text", "thinking", "tool_use", "tool_result")


def is_filler(record):
    """On resuming, claude itself answers a prompt that was left open. That is no answer of the agent's."""
    message = record.get("message", {})
    return message.get("model") == "<synthetic>" and "No response requested." in str(message["content"])


def blocks_on_disk(paths):
    found = {}
    for path in paths:
        for line in path.read_bytes().splitlines():
            try:
                record = json.loads(line)
            except ValueError:  # cut off by a kill
                continue
            if is_filler(record):
                continue
            if record.get("type") in ("user", "assistant"):
                content = record["message"]["content"]
                found[record["uuid"]] = ["text"] if isinstance(content, str) else [b["type"] for b in content]
            elif record.get("attachment", {}).get("type") == "queued_command":
                found[record["uuid"]] = ["text"]
    return Counter((uuid, kind) for uuid, kinds in found.items() for kind in kinds)


def audit(agent, accepted, printed):
    """`accepted` are the ids that the API gave out. `printed` is all that stdout showed, over all runs."""
    events = agent.journal()
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    shown = [line for line in printed if "seq" in line]
    assert all(line == events[line["seq"] - 1] for line in shown)
    assert len({line["seq"] for line in shown}) == len(events)

    stored = Counter(
        (e["transcript_uuid"], e["stream_type"]) for e in events if e.get("stream_type") in BLOCKS
    )
    on_disk = blocks_on_disk(agent.transcripts())
    # The call that starts a subagent is logged ahead of its record, which a killed claude never writes.
    for event in events:
        if event.get("stream_type") == "tool_use" and event["tool"] == "Agent":
            on_disk.setdefault((event["transcript_uuid"], "tool_use"), 1)
    assert stored == on_disk, f"only stored: {stored - on_disk}; only on disk: {on_disk - stored}"

    open_turns, endings, tokens = set(), {}, Counter()
    for event in events:
        turn_id = event.get("turn_id")
        if event["action"] == "turn_start":
            assert turn_id not in open_turns | endings.keys()
            open_turns.add(turn_id)
        elif event["action"] == "turn_end":
            open_turns.remove(turn_id)
            endings[turn_id] = event
        elif turn_id and event["action"] == "agent_stream":
            assert turn_id in open_turns
            tokens[turn_id] += event.get("usage", {}).get("output_tokens", 0)
    assert not open_turns and set(accepted) <= endings.keys()
    for turn_id, end in endings.items():
        if end["state"] == "complete":
            assert end["usage"]["output_tokens"] == tokens[turn_id]
            assert end["stop_reason"] == "command" or tokens[turn_id] >= USAGE["output_tokens"]
    assert not agent.leftovers()
    return endings
