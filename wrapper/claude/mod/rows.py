"""Makes events of the blocks that the mod sees before claude writes them to its transcript."""

import msgspec

from wrapper.claude.mod.reports import Rows
from wrapper.protocol.events import Text, Thinking, ToolUse
from wrapper.transcript.parse.memory import ParserMemory
from wrapper.transcript.parse.parser import Parser

BlockEvent = Text | Thinking | ToolUse


def events_of(report: Rows) -> list[BlockEvent]:
    """Each row is parsed as the record that it will become, so both give the same event.

    They have no session and no turn yet.
    """
    records = [
        {"type": "assistant", "uuid": row.uuid, "timestamp": row.time, "message": {"content": row.content}}
        for row in report.rows
    ]
    lines = [msgspec.json.encode(record) + b"\n" for record in records]
    events = Parser(ParserMemory(), agent_id=report.agent_id).parse(lines)
    return [event for event in events if isinstance(event, BlockEvent)]
