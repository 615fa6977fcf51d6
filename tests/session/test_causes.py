"""The causes that ccw adds to the transcript's events."""

import pytest
from msgspec import UNSET

from wrapper.protocol import events as ev
from wrapper.session.causes import add_failed_output, add_stop_reason

IDS = {"session_id": "s", "transcript_uuid": "", "ts": "", "turn_id": "t"}
REJECTED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def failure(content, **fields):
    return ev.ToolResult(
        **IDS, tool_use_id="", tool="Bash", is_error=True, content=content, attachments=[], **fields
    )


def output_for(path, mask=str):
    text = f"<task-notification><task-id>b1</task-id><output-file>{path}</output-file><status>failed</status>"
    task = ev.TaskReport("b1", "failed", exit_code=3)
    add_failed_output(ev.Text(**IDS, role="user", text=text, tasks=[task]), mask)
    return task.output


@pytest.fixture
def output(tmp_path):
    (tmp_path / "s/tasks").mkdir(parents=True)
    return tmp_path / "s/tasks/b1.output"


def test_a_call_that_a_cap_stopped_says_so():
    result = failure(REJECTED)
    add_stop_reason(result, "budget")
    assert (result.stop_reason, result.summary) == ("budget", "stopped: the turn reached a cost cap")


@pytest.mark.parametrize("result", [failure("Exit code 1"), failure(REJECTED, feedback="Not that.")])
def test_a_call_that_failed_or_was_refused_keeps_its_own_cause(result):
    add_stop_reason(result, "budget")
    assert (result.stop_reason, result.summary) == (UNSET, UNSET)


def test_the_interrupt_marker_gets_the_true_cause():
    marker = ev.Text(**IDS, role="user", text="[Request interrupted by user for tool use]", injected=True)
    add_stop_reason(marker, "timeout")
    assert marker.summary == "the turn ran past its timeoutSeconds"


def test_a_failed_command_gets_its_last_lines(output):
    output.write_text("".join(f"line {n}\n" for n in range(100_000)))
    assert output_for(output) == "\n".join(f"line {n}" for n in range(99_960, 100_000))


def test_output_is_masked_before_it_is_cut(output):
    secret = "key\n" * 100
    output.write_text(f"{secret}failed\n")
    assert output_for(output, lambda text: text.replace(secret, "[mask]\n")) == "[mask]\nfailed"


def test_no_other_file_is_read(output, tmp_path):
    other = tmp_path / "notes.txt"
    other.write_text("private")
    assert output_for(output) is UNSET
    assert output_for(other) is UNSET
    output.symlink_to(other)
    assert output_for(output) is UNSET
