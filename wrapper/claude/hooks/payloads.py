"""Reads hook payloads, and writes the answers to permission requests."""

from typing import Any, TypeVar, cast

import msgspec

from wrapper.claude import signals
from wrapper.claude.hooks import mcp_forms, permission_rules, schedules
from wrapper.protocol.events import BackgroundTask
from wrapper.protocol.states import ApprovalKind
from wrapper.transcript.records.authorship import NOTIFICATION
from wrapper.transcript.records.outcomes import notifications_in
from wrapper.transcript.records.salvage import salvage
from wrapper.transcript.records.tools import approval_kind

T = TypeVar("T")
AGENT_TOOLS = ("Agent", "Task", "SendMessage", "Workflow", "Skill")


class Payload(msgspec.Struct):
    """`session/` reads some of these. If claude renames one, keep the attribute and give its new `name`."""

    hook_event_name: str
    session_id: str = ""
    transcript: str = msgspec.field(default="", name="transcript_path")
    folder: str = msgspec.field(default="", name="cwd")
    permission_mode: str = ""
    prompt_id: str | None = None
    agent_id: str | None = None
    source: str = ""
    reason: str = ""
    prompt: str = ""
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: Any = None
    tool_response: Any = None
    last_assistant_message: str | None = None
    error: Any = None
    background_tasks: list[BackgroundTask] = []
    session_crons: list[schedules.Listed] = []
    permission_suggestions: Any = None
    mcp_server_name: str = ""
    message: Any = None
    requested_schema: Any = None
    url: Any = None

    @property
    def asks_permission(self) -> bool:
        return self.hook_event_name in ("PermissionRequest", "Elicitation")

    @property
    def resumes(self) -> bool:
        return self.hook_event_name == "SessionStart" and self.source not in ("startup", "clear", "compact")

    @property
    def loads_history(self) -> bool:
        """The model is about to get an earlier conversation, whole or as a summary."""
        return self.hook_event_name == "SessionStart" and self.source not in ("startup", "clear")

    @property
    def precedes_tool(self) -> bool:
        return self.hook_event_name == "PreToolUse"

    @property
    def launches_afresh(self) -> bool:
        return self.hook_event_name == "SessionStart" and self.source == "startup"

    @property
    def changes_settings(self) -> bool:
        return self.hook_event_name == "ConfigChange"

    @property
    def quits(self) -> bool:
        """Someone told claude to exit, as opposed to it dying."""
        return self.hook_event_name == "SessionEnd" and self.reason in ("prompt_input_exit", "logout")


_PAYLOAD = msgspec.json.Decoder(Payload)


def parse(body: bytes) -> Payload:
    return decode(body, _PAYLOAD)


def decode(body: bytes, decoder: "msgspec.json.Decoder[T]") -> T:
    """Raises msgspec.ValidationError for anything but the decoder's type."""
    try:
        return decoder.decode(body)
    except (ValueError, RecursionError):  # JavaScript's strings can hold lone surrogates
        return cast(T, msgspec.convert(next(salvage(body), None), decoder.type))


def signal_of(payload: Payload) -> signals.Hook | None:
    ids: dict[str, Any] = {"prompt_id": payload.prompt_id or "", "agent_id": payload.agent_id or ""}
    call: dict[str, Any] = ids | {"tool_use_id": payload.tool_use_id}
    said = payload.last_assistant_message or ""
    match payload.hook_event_name:
        case "SessionStart":
            return signals.SessionStarted(**ids)
        case "UserPromptSubmit" if payload.prompt.startswith(NOTIFICATION):
            tasks = dict(notifications_in(payload.prompt))
            status = next(filter(None, tasks.values()), "")
            return signals.Prompted(
                notifies=frozenset(tasks),
                outcome="running" if not status else "completed" if status == "completed" else "failed",
                **ids,
            )
        case "UserPromptSubmit":
            return signals.Prompted(
                text=payload.prompt, is_scheduled=payload.source in schedules.SOURCES, **ids
            )
        case "PreToolUse":
            tool = payload.tool_name
            return signals.ToolStarted(
                tool=tool, input=payload.tool_input, starts_agent=tool in AGENT_TOOLS, **call
            )
        case "PostToolUse" | "PostToolUseFailure":
            output = payload.tool_response or payload.error
            return signals.ToolEnded(output=output, **_tasks_in(payload), **call)
        case "PermissionRequest" if isinstance(payload.tool_input, dict):
            return signals.Asked(
                tool=payload.tool_name,
                input=payload.tool_input,
                kind=approval_kind(payload.tool_name),
                suggestion=permission_rules.suggestion_in(
                    payload.permission_suggestions, payload.folder, payload.permission_mode
                ),
                **ids,
            )
        case "Elicitation":
            server = payload.mcp_server_name
            form = mcp_forms.as_input(server, str(payload.message), payload.requested_schema, payload.url)
            kind: ApprovalKind = "question" if "questions" in form else "tool"
            return signals.Asked(tool=mcp_forms.tool_of(server), input=form, kind=kind, is_form=True, **ids)
        case "SubagentStart":
            return signals.SubagentStarted(**ids)
        case "SubagentStop":
            return signals.SubagentStopped(**ids)
        case "PreCompact":
            return signals.Compacting(**ids)
        case "Stop":
            listed = tuple(entry.as_schedule() for entry in payload.session_crons)
            return signals.Stopped(text=said, tasks=tuple(payload.background_tasks), schedules=listed, **ids)
        case "StopFailure":
            return signals.ApiFailed(error=said or str(payload.error), **ids)
    return None


def _tasks_in(payload: Payload) -> dict[str, Any]:
    schedule = schedules.set_by_call(
        payload.tool_name, payload.tool_use_id, payload.tool_input, payload.tool_response
    )
    if schedule:
        return {"scheduled": schedule, "left_running": (schedule.id, schedule.kind)}
    match payload.tool_name, payload.tool_response:
        case (_, {"isAsync": True, "agentId": str(task_id)} | {"resumedAgentId": str(task_id)}):
            return {"left_running": (task_id, "subagent")}
        case "Workflow", {"taskId": str(task_id)}:
            return {"left_running": (task_id, "workflow")}
        case _, {"backgroundTaskId": str(task_id)} if not _asks_for_background(payload.tool_input):
            return {"left_running": (task_id, "overrun")}
        case ("Monitor", {"taskId": str(task_id)}) | (_, {"backgroundTaskId": str(task_id)}):
            return {"left_running": (task_id, "shell")}
        case _, {"status": "completed", "agentId": str(task_id)}:
            return {"waited_for": task_id}
    return {}


def _asks_for_background(tool_input: object) -> bool:
    return isinstance(tool_input, dict) and tool_input.get("run_in_background") in (True, "true")


def allow(
    asked: signals.Asked, edited: dict[str, Any] | None, answers: dict[str, str], always: signals.Suggestion
) -> bytes:
    decision: dict[str, Any] = {"behavior": "allow"}
    # For a question or a plan, claude takes a bare "allow" as no answer and goes on asking at the terminal.
    if asked.kind != "tool" or edited is not None:
        tool_input = asked.input if edited is None else edited
        decision["updatedInput"] = tool_input | ({"answers": answers} if answers else {})
    if always.updates:
        decision["updatedPermissions"] = always.updates
    return _output("PermissionRequest", decision=decision)


def accept_form(content: dict[str, Any]) -> bytes:
    return _output("Elicitation", action="accept", content=content)


def deny(asked: signals.Asked, message: str) -> bytes:
    if asked.is_form:
        return _output("Elicitation", action="decline")
    return _output("PermissionRequest", decision={"behavior": "deny", "message": message})


def allow_before_tool() -> bytes:
    """claude's deny rules still apply."""
    return _output("PreToolUse", permissionDecision="allow")


def deny_before_tool(reason: str) -> bytes:
    return _output("PreToolUse", permissionDecision="deny", permissionDecisionReason=reason)


def add_context(payload: Payload, note: str) -> bytes:
    """The model reads this together with a call's result, or with the first prompt after a start."""
    return _output(payload.hook_event_name, additionalContext=note)


def tell_person(text: str) -> bytes:
    """claude shows this on its screen, and not to the model."""
    return msgspec.json.encode({"systemMessage": text})


def _output(hook: str, **fields: object) -> bytes:
    return msgspec.json.encode({"hookSpecificOutput": {"hookEventName": hook, **fields}})
