"""Brings an event that an earlier release stored up to date, as it is read. The journal is not changed.

Every reader gets its events through here, so no other code needs to know what an earlier release left out.
"""

import re

import msgspec
from msgspec import UNSET

from wrapper.protocol import events as ev
from wrapper.protocol.summaries import cut_summary

# In every later release, the session's name follows `seq`.
_STORED_BY_0_1_0 = re.compile(rb'\{(?:"\w+":"[^"\n]*",){4}"seq":\d+,(?!"session":)')


def upgraded(lines: bytes) -> bytes:
    """Takes the lines of one row of the journal, which one release wrote."""
    if not _STORED_BY_0_1_0.match(lines):
        return lines
    return b"".join(_upgraded_line(line) for line in lines.splitlines(keepends=True))


def _upgraded_line(line: bytes) -> bytes:
    # Most commands never meet an old event, and start sooner without the imports for one.
    from wrapper.protocol.decoding import decode

    try:
        event = decode(line)
        if not _fill_in(event):
            return line
        summary = getattr(event, "summary", UNSET)
        if summary:
            event = msgspec.structs.replace(event, summary=cut_summary(summary))
        # Fields are only added: whatever was stored stays as it is.
        fields = msgspec.to_builtins(event) | msgspec.json.decode(line)
        return msgspec.json.encode(fields) + b"\n"
    except (msgspec.DecodeError, RecursionError):
        return line  # It is still the best account of what happened.


def _fill_in(event: ev.AnyEvent) -> bool:
    """Works out what 0.1.0 did not say. Returns False for a kind of event that lacks nothing."""
    from wrapper.transcript.records import annotations, tools

    match event:
        case ev.Text(role="user"):
            # 0.1.0 went only by a record's flags, so it stored an interrupt as a person's prompt.
            annotations.annotate_text(event, is_flagged=bool(event.injected))
        case ev.Passthrough():
            annotations.annotate_passthrough(event)
        case ev.ToolUse():
            event.summary = tools.summary(event.input)
        case ev.ToolResult():
            annotations.annotate_stored_result(event)
        case ev.ApprovalRequest():
            event.kind = tools.approval_kind(event.tool)
            event.summary = tools.summary(event.input)
        case ev.ApprovalResult():
            event.kind = tools.approval_kind(event.tool)
        case _:
            return False
    return True
