"""What a tool's result or a notification says has happened: a file was changed, or a task began or ended."""

import contextlib
import re
from collections.abc import Iterator

import msgspec
from msgspec import UNSET, UnsetType

from wrapper.protocol.events import FileChange, StreamEvent, TaskReport, Text, ToolResult
from wrapper.transcript.records.authorship import INTERRUPTED
from wrapper.transcript.records.record_types import ToolOutcome

_FILE_TOOLS = frozenset({"Edit", "MultiEdit", "Write"})
_AGENT_TOOLS = frozenset({"Agent", "Task"})
# These go by the result's words, as a subagent's records have no structured result.
_CREATED = "File created successfully"
_OPENING = re.compile(
    r"(?P<error><tool_use_error>){1,2}|"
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
_SUMMARY = re.compile(r"/status>\s*<summary>(.*?)</summary>", re.DOTALL)  # straight after the status
_EXIT_CODE = re.compile(r"exit code (-?\d{1,5})\)?$")
_OUTPUT_FILE = re.compile(r"<output-file>([^<]{1,4096})<")
_REJECTED = "The user doesn't want to proceed with this tool use"


def describe(result: ToolResult, outcome: object) -> None:
    """Adds what a result's words and its record's `toolUseResult` say has happened.

    A summary is only for a result that is written for the model, and reads badly to a person.
    """
    tool = result.tool
    content = result.content
    opening = _OPENING.match(content)
    if opening:
        if opening["task"]:
            result.task = TaskReport(opening["task"], "running")
        if opening["error"]:
            result.summary = content[opening.end() :].replace("</tool_use_error>", "")
        elif opening["agent"]:
            result.summary = "runs in the background"
    elif tool in _AGENT_TOOLS:
        ids = _WAITED_FOR.findall(content)
        if ids:
            # claude adds the id behind the subagent's own words, which could imitate one.
            result.task = TaskReport(ids[-1], "completed")
    if tool in _FILE_TOOLS and not result.is_error:
        result.change = _file_change(content, outcome)


def _file_change(content: str, outcome: object) -> FileChange:
    """Only counts, as a patch's marks would keep a secret from being masked."""
    change = FileChange(created=content.startswith(_CREATED))
    if type(outcome) is not ToolOutcome:
        return change
    marks = [line[0] for hunk in outcome.structured_patch or () for line in hunk.lines if line]
    if marks:
        change.added = marks.count("+")
        change.removed = marks.count("-")
    if outcome.replace_all:
        with contextlib.suppress(ValueError):
            file = msgspec.json.decode(outcome.original_file, type=str)
            old = msgspec.json.decode(outcome.old_string, type=str)
            if old and old in file:
                change.places = file.count(old)
    return change


def notifications_in(text: str) -> list[tuple[str, str]]:
    """Each task's id and status. A monitor's tick has no status."""
    return [(task, status) for head, status in _NOTIFICATION.findall(text) for task in _TASK_ID.findall(head)]


def notified_tasks(text: str) -> list[TaskReport] | UnsetType:
    return list(_reports_in(text)) or UNSET


def _reports_in(text: str) -> Iterator[TaskReport]:
    for notification in _NOTIFICATION.finditer(text):
        head, status = notification.groups()
        if not status:
            continue
        summary = _SUMMARY.match(text, notification.end())
        for task_id in _TASK_ID.findall(head):
            report = TaskReport(task_id, status)
            if summary and status != "completed":
                report.cause = summary[1]
                exit_code = _EXIT_CODE.search(summary[1])
                report.exit_code = int(exit_code[1]) if exit_code else UNSET
            yield report


def output_files_in(text: str) -> list[str]:
    """The files that a notification names as holding its tasks' output."""
    return [path for head, _ in _NOTIFICATION.findall(text) for path in _OUTPUT_FILE.findall(head)]


def is_interrupt_marker(event: StreamEvent) -> bool:
    """Whether this is the note that claude leaves after Escape, whoever pressed that."""
    return isinstance(event, Text) and event.role == "user" and event.text.startswith(INTERRUPTED)


def was_cut_short(result: ToolResult) -> bool:
    """Whether Escape ended the call. A refusal that a person explained has the same opening."""
    return result.is_error and not result.feedback and result.content.startswith((_REJECTED, INTERRUPTED))


def starts_subagent(result: ToolResult) -> bool:
    """Whether the result's task is a subagent, as opposed to a command."""
    return result.tool in _AGENT_TOOLS
