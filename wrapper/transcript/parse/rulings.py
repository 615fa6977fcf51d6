"""What the record of a tool's result says about who allowed or refused the call."""

import re
from collections.abc import Mapping

from wrapper.protocol.states import Decider
from wrapper.transcript.parse.facts import Ruling
from wrapper.transcript.records.blocks import Result, flatten_result
from wrapper.transcript.records.record_types import TurnRecord

# By claude's word for the source. When a person refuses, the record is that of an interrupt, and has none.
_DECIDERS: dict[str, Decider | None] = {"hook": "hook", "user": "terminal", "": None}
# The permission check lets these calls through, and the tool itself then refuses.
_REFUSED_BY_TOOL = re.compile(
    r"Agent type .{1,200} has been denied by permission rule|Subagent \w+ denied by a plugin"
)
# A mod can reword a tool's own error only as a refusal, which claude then tags a second time.
_REWORDED_ERROR = "<tool_use_error>" * 2


def ruling_of(record: TurnRecord, tools: Mapping[str, str], turn_id: str) -> Ruling | None:
    """`tools` has the name of each call's tool."""
    if not (record.permission_decision or record.tool_denial_kind or record.tool_call_ended):
        return None
    content = record.message.content if record.message else None
    result = content[0] if isinstance(content, list) and content else None
    if not isinstance(result, Result):
        return None
    words, _ = flatten_result(result.content)
    is_refused, source = _verdict(record, result, words)
    if not is_refused and source not in ("hook", "user"):
        return None  # A rule or the mode let it run, so nobody was asked.
    return Ruling(
        tool_use_id=result.tool_use_id,
        decision="deny" if is_refused else "allow",
        by=_DECIDERS.get(source, "policy"),
        message=words if is_refused and source == "hook" else "",
        timestamp=record.timestamp,
        tool=tools.get(result.tool_use_id, ""),
        turn_id=turn_id,
    )


def _verdict(record: TurnRecord, result: Result, words: str) -> tuple[bool, str]:
    """Whether the call was refused, and claude's word for who decided."""
    if result.is_error and _REFUSED_BY_TOOL.match(words):
        return True, "rule"
    asked = record.permission_decision
    if asked:
        # A rule against a file is recorded as if a person had refused.
        source = "rule" if asked.reason_type == "rule" else asked.source.partition("_")[0]
        return asked.decision != "accept", source
    if record.tool_denial_kind:
        # A mod refuses before anyone is asked. One that withholds a result has refused nothing.
        has_run = record.tool_denial_after_run or words.startswith(_REWORDED_ERROR)
        is_by_rule = str(record.tool_denial_kind).startswith(("permission-rule", "automode"))
        return not has_run, "rule" if is_by_rule else ""
    return "is disabled for this session" in words, "rule"  # A rule can take a whole tool away.
