"""A whole session with no claude: the test sends the hooks, and sees what the manager does about them."""

import threading
from unittest.mock import AsyncMock, MagicMock

import anyio
import pytest

from tests.session.machine.rig import DIALOG, REST
from tests.session.staged import answer, begin, ended, hook, staged_session
from tests.session.support import events_of
from wrapper.config.settings import Settings
from wrapper.session import manager
from wrapper.session.machine import messages as msg

pytestmark = pytest.mark.anyio


@pytest.fixture
def launcher():
    return MagicMock(mod_obstacle="there is no claude")


@pytest.fixture
async def session(feed, launcher, tmp_path):
    async with staged_session(Settings(), feed, launcher, tmp_path) as staged:
        yield staged


async def test_each_change_of_state_is_announced_once(session, feed):
    await answer(session, await begin(session), "done")
    states = [(event["state"], event["activity"]) for event in events_of(feed, "session_state")]
    assert states == [("booting", "starting"), ("ready", "idle"), ("busy", "delivering"), ("ready", "idle")]


async def test_a_prompt_is_typed_and_its_answer_is_the_result(session):
    turn = await answer(session, await begin(session), "done")
    assert session.claude.keyboard.submit.call_args.args == ("words",)
    assert (turn.state, turn.final_text) == ("complete", "done")
    session.claude.keyboard.doubt_box.assert_not_called()


async def test_a_large_prompt_and_a_large_answer_are_searched_off_the_loop(session, searches):
    await hook(session, "UserPromptSubmit", prompt="a question\n" * 6000)
    turn = await answer(session, session.turn_id, "an answer\n" * 6000)
    assert turn.final_text.count("an answer") == 6000
    assert len(searches) == 2 and threading.main_thread() not in searches


async def test_an_answer_is_checked_against_its_schema(session):
    turn = await answer(session, await begin(session, output_schema={"type": "array"}), "[1]")
    assert turn.output == [1]


async def test_an_interrupt_presses_escape_and_time_alone_then_ends_the_turn(session):
    turn_id = await begin(session)
    session.intake.interrupt("bob")
    session.step(REST)
    assert (await ended(session, turn_id)).stop_reason == "interrupted"
    session.claude.keyboard.interrupt.assert_called_once_with(False)
    session.claude.keyboard.doubt_box.assert_called_once_with()


async def test_the_activity_tells_a_retry_from_the_model_and_a_dialog_from_both(session):
    await begin(session)
    assert session.activity() == "model"
    session.claude.is_retrying = lambda: True
    assert session.activity() == "api_retry"
    session.step(DIALOG)
    assert (session.state, session.activity()) == ("waiting", "dialog")


async def test_a_prompt_that_nobody_entered_is_taken_out_of_claudes_arguments(session, launcher):
    await hook(session, "UserPromptSubmit", prompt="from the arguments")
    await hook(session, "UserPromptSubmit", prompt="later")
    launcher.forget_prompt.assert_called_once_with("from the arguments")
    assert session.turns.get(session.turn_id).text == "from the arguments"


async def test_one_that_was_typed_is_not(session, launcher):
    await begin(session)
    launcher.forget_prompt.assert_not_called()


@pytest.mark.parametrize(("reason", "quits"), [("prompt_input_exit", True), ("clear", False)])
async def test_only_an_exit_that_was_asked_for_is_quitting(session, reason, quits):
    await hook(session, "SessionEnd", reason=reason)
    assert session.claude.quitting is quits


@pytest.mark.parametrize("resumes", [True, False])
async def test_the_first_stop_decides_whether_the_next_run_resumes(session, resumes):
    session.stop(resume_next_time=resumes)
    session.stop(resume_next_time=not resumes)
    assert (session.state, session.resumes_next_time) == ("stopping", resumes)


async def test_a_claude_that_must_restart_is_ended_and_remembers_why(session):
    session._carry_out(msg.Restart("claude ignores Escape"))
    await anyio.wait_all_tasks_blocked()
    assert session.claude.why_ended == "claude ignores Escape"
    session.claude.end.assert_awaited_once()


async def test_a_stall_names_its_turn_and_what_it_waits_for(session, feed):
    turn_id = await begin(session)
    session._carry_out(msg.Stalled(299.6))
    with anyio.fail_after(30):
        await feed.journal.changed.until(lambda: events_of(feed, "stall"))
    [stall] = events_of(feed, "stall")
    assert (stall["turn_id"], stall["activity"], stall["quiet_seconds"]) == (turn_id, "model", 300)


@pytest.mark.parametrize(("keys", "mode"), [(b"\x1b[Z", "plan"), (b"x", "")])
async def test_only_the_key_that_switches_the_mode_has_the_screen_read(session, monkeypatch, keys, mode):
    monkeypatch.setattr(manager, "REDRAW_SECONDS", (0,))
    session.claude.keyboard.relay = AsyncMock()
    session.claude.terminal.screen.text.return_value = "⏸ plan mode on (shift+tab to cycle)"
    await session.type_keys(keys)
    await anyio.wait_all_tasks_blocked()
    assert session.claude.keyboard.relay.call_args.args[0] == keys
    assert session.workplace.seen_mode == mode
    assert session.permission_mode() == "plan"


async def test_before_a_tool_runs_the_check_stops_and_then_a_snapshot_is_taken(session):
    steps = AsyncMock()
    session.verifier.before_tool = steps.stop_check
    session.changes.before_tool = steps.snapshot
    session.commands.tool_started = steps.follow
    session.commands.tool_ended = steps.let_go
    await begin(session)
    for name in ("PreToolUse", "PostToolUse"):
        assert await hook(session, name, tool_name="Bash", tool_use_id="c", tool_input={}) == b""
    assert [name for name, _, _ in steps.mock_calls] == ["stop_check", "snapshot", "follow", "let_go"]
