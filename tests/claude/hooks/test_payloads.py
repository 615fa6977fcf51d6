import json

import msgspec
import pytest

from wrapper.claude import signals as sig
from wrapper.claude.hooks import payloads
from wrapper.claude.hooks.permission_rules import suggestion_in
from wrapper.protocol.events import BackgroundTask

IDS = {"prompt_id": "p", "agent_id": "a"}
RULES = {
    "type": "addRules",
    "behavior": "allow",
    "rules": [{"toolName": "Bash", "ruleContent": "ls:*"}, {"toolName": "Read"}],
}


def payload(name, **fields):
    return payloads.parse(json.dumps({"hook_event_name": name, **IDS, **fields}).encode())


def signal(name, **fields):
    return payloads.signal_of(payload(name, **fields))


def output(answer):
    return json.loads(answer)["hookSpecificOutput"]


@pytest.mark.parametrize(
    ("name", "fields", "expected"),
    [
        ("SessionStart", {}, sig.SessionStarted(**IDS)),
        ("SubagentStart", {}, sig.SubagentStarted(**IDS)),
        ("SubagentStop", {}, sig.SubagentStopped(**IDS)),
        ("PreCompact", {}, sig.Compacting(**IDS)),
        ("UserPromptSubmit", {"prompt": "Hi"}, sig.Prompted(text="Hi", **IDS)),
        ("StopFailure", {"error": "code"}, sig.ApiFailed(error="code", **IDS)),
        (
            "StopFailure",
            {"error": "code", "last_assistant_message": "Words"},
            sig.ApiFailed(error="Words", **IDS),
        ),
        (
            "PostToolUseFailure",
            {"tool_use_id": "u", "error": "No"},
            sig.ToolEnded(tool_use_id="u", output="No", **IDS),
        ),
        (
            "Stop",
            {"last_assistant_message": "Bye", "background_tasks": [{"id": "t", "type": "shell"}]},
            sig.Stopped(text="Bye", tasks=(BackgroundTask("t", "shell"),), **IDS),
        ),
        ("SessionEnd", {}, None),
    ],
)
def test_a_hook_becomes_its_signal(name, fields, expected):
    assert signal(name, **fields) == expected


@pytest.mark.parametrize("tool", ["Agent", "Task", "SendMessage", "Workflow", "Skill", "Bash"])
def test_a_call_says_whether_it_can_start_an_agent(tool):
    expected = sig.ToolStarted(tool_use_id="u", tool=tool, input={"a": 1}, starts_agent=tool != "Bash", **IDS)
    assert signal("PreToolUse", tool_use_id="u", tool_name=tool, tool_input={"a": 1}) == expected


@pytest.mark.parametrize(
    ("tool", "given", "response", "left_running", "waited_for"),
    [
        ("Agent", {}, {"isAsync": True, "agentId": "t"}, ("t", "subagent"), ""),
        ("SendMessage", {}, {"resumedAgentId": "t"}, ("t", "subagent"), ""),
        ("Agent", {}, {"status": "completed", "agentId": "t"}, None, "t"),
        ("Workflow", {}, {"taskId": "t"}, ("t", "workflow"), ""),
        ("Monitor", {}, {"taskId": "t"}, ("t", "shell"), ""),
        ("Bash", {"run_in_background": True}, {"backgroundTaskId": "t"}, ("t", "shell"), ""),
        ("Bash", {"run_in_background": "true"}, {"backgroundTaskId": "t"}, ("t", "shell"), ""),
        ("Bash", {}, {"backgroundTaskId": "t"}, ("t", "overrun"), ""),
        ("TaskUpdate", {}, {"taskId": "t"}, None, ""),
        ("CronCreate", {"prompt": "x"}, {"id": "t", "recurring": True}, ("t", "cron"), ""),
        ("ScheduleWakeup", {"prompt": "x"}, {"scheduledFor": 1}, ("u", "wakeup"), ""),
    ],
)
def test_a_result_names_the_work_that_goes_on(tool, given, response, left_running, waited_for):
    ended = signal("PostToolUse", tool_use_id="u", tool_name=tool, tool_input=given, tool_response=response)
    assert (ended.left_running, ended.waited_for, ended.output) == (left_running, waited_for, response)


@pytest.mark.parametrize(
    ("status", "outcome"), [("completed", "completed"), ("killed", "failed"), ("", "running")]
)
def test_a_notification_names_its_task_and_how_that_ended(status, outcome):
    told = f"<status>{status}</status>" if status else ""
    prompted = signal(
        "UserPromptSubmit", prompt=f"<task-notification>\n<task-id>t</task-id>\n{told}</task-notification>"
    )
    assert (prompted.notifies, prompted.outcome) == ({"t"}, outcome)


def test_what_still_runs_at_a_stop_has_its_kind():
    tasks = [{"id": kind, "type": kind} for kind in ("subagent", "workflow", "monitor")]
    running = signal("Stop", background_tasks=tasks, session_crons=[{"id": "c", "recurring": True}]).running()
    assert running == {"subagent": "subagent", "workflow": "workflow", "monitor": "shell", "c": "cron"}


@pytest.mark.parametrize(
    ("tool", "kind"), [("Bash", "tool"), ("AskUserQuestion", "question"), ("ExitPlanMode", "plan")]
)
def test_a_request_has_its_kind(tool, kind):
    asked = signal("PermissionRequest", tool_name=tool, tool_input={"a": 1}, permission_suggestions=[RULES])
    assert asked == sig.Asked(tool=tool, input={"a": 1}, kind=kind, suggestion=suggestion_in([RULES]), **IDS)


@pytest.mark.parametrize(("schema", "kind"), [({"properties": {"a": {}}}, "question"), (None, "tool")])
def test_a_form_with_fields_is_a_question(schema, kind):
    asked = signal("Elicitation", mcp_server_name="my server", message="?", requested_schema=schema)
    assert (asked.tool, asked.kind, asked.is_form) == ("mcp__my_server", kind, True)


@pytest.mark.parametrize(
    ("name", "fields", "facts"),
    [
        ("PermissionRequest", {}, ["asks_permission"]),
        ("Elicitation", {}, ["asks_permission"]),
        ("ConfigChange", {}, ["changes_settings"]),
        ("SessionStart", {"source": "resume"}, ["resumes"]),
        *(("SessionStart", {"source": source}, []) for source in ("startup", "clear", "compact")),
        *(("SessionEnd", {"reason": reason}, ["quits"]) for reason in ("prompt_input_exit", "logout")),
        ("SessionEnd", {"reason": "clear"}, []),
    ],
)
def test_what_a_payload_says_of_the_session(name, fields, facts):
    found = payload(name, **fields)
    assert [
        fact for fact in ("asks_permission", "changes_settings", "resumes", "quits") if getattr(found, fact)
    ] == facts


def test_half_a_character_does_not_lose_the_hook():
    assert payload("UserPromptSubmit", prompt="a\ud83d").prompt == "a\ufffd"
    with pytest.raises(msgspec.ValidationError):
        payloads.parse(b"[]")


@pytest.mark.parametrize(
    ("kind", "edited", "answers", "updated"),
    [
        ("tool", None, {}, None),
        ("tool", {}, {}, {}),
        ("plan", None, {}, {"a": 1}),
        ("question", None, {"q": "x"}, {"a": 1, "answers": {"q": "x"}}),
    ],
)
def test_an_allow_repeats_the_input_only_where_claude_needs_it(kind, edited, answers, updated):
    said = output(
        payloads.allow(sig.Asked(tool="T", input={"a": 1}, kind=kind), edited, answers, sig.Suggestion())
    )
    assert said["decision"].pop("updatedInput", None) == updated
    assert said == {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}


def test_the_other_answers():
    call, form = (sig.Asked(tool="T", input={}, is_form=is_form) for is_form in (False, True))
    assert output(payloads.deny(call, "No"))["decision"] == {"behavior": "deny", "message": "No"}
    assert output(payloads.deny(form, "No")) == {"hookEventName": "Elicitation", "action": "decline"}
    assert output(payloads.accept_form({})) == {
        "hookEventName": "Elicitation",
        "action": "accept",
        "content": {},
    }
    assert output(payloads.allow_before_tool()) == {
        "hookEventName": "PreToolUse",
        "permissionDecision": "allow",
    }
    noted = output(payloads.add_context(payload("PostToolUseFailure"), "Note"))
    assert noted == {"hookEventName": "PostToolUseFailure", "additionalContext": "Note"}
