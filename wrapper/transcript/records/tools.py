"""claude's tools: their names, and their calls in a few words.

A summary is made before masking, so it holds whole values only. The feed masks a long one, then cuts it.
"""

from typing import Any

from wrapper.protocol.states import ApprovalKind
from wrapper.transcript.records.questions import questions_in

APPROVAL_KINDS: dict[str, ApprovalKind] = {"AskUserQuestion": "question", "ExitPlanMode": "plan"}
MCP_PREFIX = "mcp__"
_OTHERS = "Agent Bash Edit Glob Grep NotebookEdit Read Skill Task TodoWrite WebFetch WebSearch Write"
_BUILT_IN = frozenset([*APPROVAL_KINDS, *_OTHERS.split()])
# The first of these that a call's input has says best what the call does.
_TELLING = (
    "command",
    "file_path",
    "notebook_path",
    "pattern",
    "url",
    "query",
    "description",
    "skill",
    "plan",
)


def approval_kind(tool: str) -> ApprovalKind:
    return APPROVAL_KINDS.get(tool, "tool")


def family(tool: str) -> str:
    """One of a bounded set of names, for a metric's label."""
    if tool in _BUILT_IN:
        return tool
    return "mcp" if tool.startswith(MCP_PREFIX) else "other"


def written_file(tool: str, tool_input: dict[str, Any]) -> str:
    """The path whose whole content this call would set, or ""."""
    return _text(tool_input, "file_path") if tool == "Write" else ""


def edited_file(tool: str, tool_input: object) -> str:
    """The path that this call of one of claude's own editing tools would change, or ""."""
    if tool not in ("Write", "Edit", "MultiEdit", "NotebookEdit") or not isinstance(tool_input, dict):
        return ""
    return _text(tool_input, "file_path") or _text(tool_input, "notebook_path")


def subagent_name(tool_input: dict[str, Any]) -> str:
    """The type of subagent that this call asks for, or ""."""
    return _text(tool_input, "subagent_type")


def summary(tool_input: dict[str, Any]) -> str:
    for name in _TELLING:
        value = _text(tool_input, name)
        if value:
            return value
    if "server" in tool_input and isinstance(tool_input.get("message"), str):  # It is an MCP server's form.
        return _text(tool_input, "message")
    questions = questions_in(tool_input)
    if questions:
        return " ".join(question.text for question in questions)
    return " ".join(
        f"{name}={'…' if isinstance(value, dict | list) else value}" for name, value in tool_input.items()
    )


def _text(tool_input: dict[str, Any], name: str) -> str:
    value = tool_input.get(name)
    return value if isinstance(value, str) else ""
