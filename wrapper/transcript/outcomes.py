"""What a tool's result or a notification says has happened: a file was changed, or a task began or ended."""

import re

import msgspec
from msgspec import UNSET, Struct, UnsetType

from wrapper.protocol.events import FileChange, TaskReport

_FILE_TOOLS = frozenset({"Edit", "MultiEdit", "Write"})
_AGENT_TOOLS = frozenset({"Agent", "Task"})
# These go by the result's words, as a subagent's records have no structured result.
_CREATED = "File created successfully"
_LEFT_RUNNING = re.compile(
    r"(?:Command running in background with ID:|Command [^\n]{0,80}background(?:ed by user with | \()ID:"
    r"|Monitor started \(task|Workflow launched in background\. Task ID:"
    r"|Async agent launched[^\n]*\nagentId:) ([\w-]+)"
)
_WAITED_FOR = re.compile(r"^agentId: ([\w-]+)", re.MULTILINE)
_NOTIFICATION = re.compile(
    r"<task-notification>\s*<task-id>([\w-]+)</task-id>"
    r"(?:\s*<(?:tool-use-id|output-file|task-type)>[^<]*</[\w-]+>)*\s*<status>(\w+)</status>"
)


class _Hunk(Struct):
    lines: list[str]


class _Edited(Struct, rename="camel"):
    structured_patch: list[_Hunk] = []
    replace_all: bool = False


class _Replaced(Struct, rename="camel"):
    """Apart from `_Edited`, since the whole file is slow to decode and seldom needed."""

    original_file: str | None = None
    old_string: str = ""


_edited, _replaced = msgspec.json.Decoder(_Edited).decode, msgspec.json.Decoder(_Replaced).decode


def file_change(tool: str, content: str, structured: msgspec.Raw) -> FileChange | UnsetType:
    """For a call that succeeded. Only counts, as a patch's marks would keep a secret from being masked."""
    if tool not in _FILE_TOOLS:
        return UNSET
    change = FileChange(created=content.startswith(_CREATED))
    try:
        edited = _edited(structured)
        replaced = _replaced(structured) if edited.replace_all else None
    except (ValueError, RecursionError):
        return change
    if marks := [line[:1] for hunk in edited.structured_patch for line in hunk.lines]:
        change.added, change.removed = marks.count("+"), marks.count("-")
    if replaced and replaced.old_string and replaced.original_file:
        change.places = replaced.original_file.count(replaced.old_string) or UNSET
    return change


def started_task(tool: str, content: str) -> TaskReport | UnsetType:
    if found := _LEFT_RUNNING.match(content):
        return TaskReport(found[1], "running")
    if tool in _AGENT_TOOLS and (ids := _WAITED_FOR.findall(content)):
        return TaskReport(ids[-1], "completed")
    return UNSET


def notified_tasks(text: str) -> list[TaskReport] | UnsetType:
    return [TaskReport(*found) for found in _NOTIFICATION.findall(text)] or UNSET
