import pytest

from tests.transcript.made import assistant, call, parse, result, user


def outcome(tool, content, structured=None, **flags):
    use = call("t") | {"name": tool}
    more = {} if structured is None else {"toolUseResult": structured}
    return parse(assistant("a", use) + user("u", [result("t", content, **flags)], **more))[-1]


def test_an_edit_says_what_it_changed():
    patch = [{"lines": [" k", "-a a", "+b b"]}, {"lines": ["-a", "+b", "\\ No newline at end of file"]}]
    everywhere = {"structuredPatch": patch, "originalFile": "k\na a\na", "oldString": "a", "replaceAll": True}
    change = {"created": False, "added": 2, "removed": 2, "places": 3}
    assert outcome("Edit", "Updated.", everywhere)["change"] == change
    assert outcome("Write", "File created successfully at: /a")["change"] == {"created": True}
    assert outcome("Write", "The file /a has been updated.", "odd")["change"] == {"created": False}
    assert "change" not in outcome("Edit", "No such string.", everywhere, is_error=True)
    assert "change" not in outcome("Bash", "File created successfully at: /a")


@pytest.mark.parametrize(
    ("tool", "content", "status"),
    [
        ("Bash", "Command running in background with ID: x1. More.", "running"),
        ("Bash", "Command did not complete in 1s and was moved to the background (ID: x1). More.", "running"),
        ("Monitor", "Monitor started (task x1, more)", "running"),
        ("Agent", "Async agent launched successfully. (More.)\nagentId: x1 (more)", "running"),
        ("Agent", "It says:\nagentId: other\nagentId: x1 (more)", "completed"),
        ("Bash", "log:\nagentId: x1", None),
    ],
)
def test_a_call_names_its_task(tool, content, status):
    assert outcome(tool, content).get("task") == (status and {"id": "x1", "status": status})


def test_only_claudes_own_notification_ends_a_task():
    ended = (
        "<task-notification>\n<task-id>x1</task-id>\n<output-file>/o</output-file>\n<status>failed</status>"
    )
    tick = "<task-notification>\n<task-id>x1</task-id>\n<event><status>failed</status></event>"
    events = parse(user("1", ended) + user("2", tick) + user("3", f"What is this? {ended}"))
    assert [event.get("tasks") for event in events] == [[{"id": "x1", "status": "failed"}], None, None]


@pytest.mark.parametrize(
    ("status", "summary", "added"),
    [
        ("failed", 'Command "make" failed with exit code 2', {"exit_code": 2}),
        ("failed", 'Agent "exit code 7" failed: overloaded', {}),
        ("killed", "It was stopped", {}),
    ],
)
def test_a_notification_gives_the_cause(status, summary, added):
    text = f"<task-notification><task-id>x1</task-id><status>{status}</status>\n<summary>{summary}</summary>"
    [event] = parse(user("1", text))
    assert event["tasks"] == [{"id": "x1", "status": status, "cause": summary} | added]
