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
    return tool if tool in _BUILT_IN else "mcp" if tool.startswith(MCP_PREFIX) else "other"


def written_file(tool: str, tool_input: dict[str, Any]) -> str:
    """The path whose whole content this call would set, or ""."""
    return path if tool == "Write" and type(path := tool_input.get("file_path")) is str else ""


def subagent_name(tool_input: dict[str, Any]) -> str:
    """The type of subagent that this call asks for, or ""."""
    return name if type(name := tool_input.get("subagent_type")) is str else ""


def summary(tool_input: dict[str, Any]) -> str:
    for name in _TELLING:
        if (value := tool_input.get(name)) and type(value) is str:
            return value
    if "server" in tool_input and type(asked := tool_input.get("message")) is str:
        return asked
    if "questions" in tool_input and (questions := questions_in(tool_input)):
        return " ".join(question.text for question in questions)
    return " ".join([f"{k}={'…' if type(v) in (dict, list) else v}" for k, v in tool_input.items()])
