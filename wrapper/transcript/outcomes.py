"""What a tool's result or a notification says has happened: a file was changed, or a task began or ended."""

import re
from operator import itemgetter

import msgspec
from msgspec import UNSET, Struct, UnsetType

from wrapper.protocol.events import FileChange, TaskReport, ToolResult

_FILE_TOOLS = frozenset({"Edit", "MultiEdit", "Write"})
_AGENT_TOOLS = frozenset({"Agent", "Task"})
# These go by the result's words, as a subagent's records have no structured result.
_CREATED = "File created successfully"
_OPENING = re.compile(
    r"(?P<error><tool_use_error>)|"
    r"(?:Command running in background with ID:|Command [^\n]{0,80}background(?:ed by user with | \()ID:"
    r"|Monitor started \(task|Workflow launched in background\. Task ID:"
    r"|(?P<agent>Async agent launched)[^\n]*\nagentId:) (?P<task>[\w-]+)"
)
_WAITED_FOR = re.compile(r"^agentId: ([\w-]+)", re.MULTILINE)
# The status comes before any tag that holds the task's own words, which could pass for one.
_NOTIFICATION = re.compile(
    r"<task-notification>((?:\s*<(?!status|summary|event|result)[\w-]+>[^<]*</[\w-]+>)*)\s*(?:<status>(\w+)<)?"
)
_TASK_ID = re.compile(r"<task-id>([^<]{1,200})<")


class _Hunk(Struct):
    lines: list[str]


class _Edited(Struct, rename="camel"):
    structured_patch: list[_Hunk] = []
    replace_all: bool = False


class _Replaced(Struct, rename="camel"):
    """Apart from `_Edited`, since the whole file is slow to decode and seldom needed."""

    original_file: str | None = None
    old_string: str = ""


_first = itemgetter(slice(1))
_edited, _replaced = msgspec.json.Decoder(_Edited).decode, msgspec.json.Decoder(_Replaced).decode


def describe(result: ToolResult, structured: msgspec.Raw) -> None:
    """Adds what a result's words and its record's `toolUseResult` say has happened.

    A summary is only for a result that is written for the model, and reads badly to a person.
    """
    tool, content = result.tool, result.content
    if opening := _OPENING.match(content):
        if opening["task"]:
            result.task = TaskReport(opening["task"], "running")
        if opening["error"]:
            result.summary = content[opening.end() :].removesuffix("</tool_use_error>")
        elif opening["agent"]:
            result.summary = "runs in the background"
    elif tool in _AGENT_TOOLS and (ids := _WAITED_FOR.findall(content)):
        result.task = TaskReport(ids[-1], "completed")
    if tool in _FILE_TOOLS and not result.is_error:
        result.change = _file_change(content, structured)


def _file_change(content: str, structured: msgspec.Raw) -> FileChange:
    """Only counts, as a patch's marks would keep a secret from being masked."""
    change = FileChange(created=content.startswith(_CREATED))
    try:
        edited = _edited(structured)
        replaced = _replaced(structured) if edited.replace_all else None
    except (ValueError, RecursionError):
        return change
    if marks := "".join(["".join(map(_first, hunk.lines)) for hunk in edited.structured_patch]):
        change.added, change.removed = marks.count("+"), marks.count("-")
    if replaced and replaced.old_string and replaced.original_file:
        change.places = replaced.original_file.count(replaced.old_string) or UNSET
    return change


def notifications_in(text: str) -> list[tuple[str, str]]:
    """Each task's id and status. A monitor's tick has no status."""
    return [(task, status) for head, status in _NOTIFICATION.findall(text) for task in _TASK_ID.findall(head)]


def notified_tasks(text: str) -> list[TaskReport] | UnsetType:
    return [TaskReport(task, status) for task, status in notifications_in(text) if status] or UNSET
