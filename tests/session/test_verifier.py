"""One run of the user's check: what is told, to whom, and what is kept."""

from unittest.mock import AsyncMock, Mock, call

import anyio
import pytest
from msgspec import UNSET

from wrapper.base.errors import CcwError
from wrapper.protocol.turns import Verification
from wrapper.session import verifier
from wrapper.session.machine import messages as msg
from wrapper.workspace.snapshots.ledger import CheckVerdict
from wrapper.workspace.user_command import Outcome

pytestmark = pytest.mark.anyio

PASSED = Outcome(0, "passed", "fine")
FAILED = Outcome(3, "exited with 3", "the \x1b[1mpear\x1b[0m pe\x1b[1mar")


def mask(text):
    return text.replace("pear", "[masked]")


class Rig:
    def __init__(self, monkeypatch):
        self.settings = Mock(verify="check pear", verify_seconds=9, shield=False, log_transcript=True)
        self.machine = Mock(phase="up", turn=Mock(is_verifying=True))
        self.turns = Mock()
        self.events = []
        self.steps = []
        self.command = Mock(return_value=PASSED)
        self.verdicts = Mock(files_now=Mock(side_effect=["before", "after"]))
        monkeypatch.setattr(verifier, "run_command", self.command)
        monkeypatch.setattr(verifier, "verdicts", self.verdicts)

    async def run(self):
        renderer = Mock(mask=mask, redactor_for_job=lambda: Mock(mask=mask))
        feed = Mock(last_seq=12, emit=self.events.extend, renderer=renderer)
        commands = Mock(end=AsyncMock())
        async with anyio.create_task_group() as tasks:
            parts = (self.settings, Mock(), Mock(), feed, self.machine, self.turns, AsyncMock(), commands)
            check = verifier.Verifier(*parts, str.upper, self.steps.append, tasks)
            check.start(msg.Verify("0123456789", 2))
            check.stop_unless_wanted()
            await check.until_over()


@pytest.fixture
def rig(monkeypatch):
    return Rig(monkeypatch)


async def test_a_failure_reaches_the_machine_and_the_turn_masked(rig):
    rig.command.return_value = FAILED
    await rig.run()
    output = "the [masked] [masked]"
    assert rig.steps == [msg.Verified("0123456789", False, "check [masked]", "exited with 3", output)]
    assert rig.turns.note_verification.mock_calls == [call("0123456789", Verification(False, 2, 3, output))]


async def test_a_run_has_a_start_and_an_end_under_one_id(rig):
    await rig.run()
    assert [(e.action, e.tool_use_id, e.attempt) for e in rig.events] == [
        ("verify_start", "verify-01234567-12", 2),
        ("verify_end", "verify-01234567-12", 2),
    ]
    end = rig.events[1]
    assert (end.msg, end.passed, end.exit_code, end.text) == ("the check passed", True, 0, "fine")


@pytest.mark.parametrize("outcome", [PASSED, FAILED])
async def test_the_verdict_holds_for_the_files_before_and_after(rig, outcome):
    rig.command.return_value = outcome
    await rig.run()
    verdict = CheckVerdict(outcome is PASSED, ["after", "before"])
    assert rig.verdicts.keep.call_args.args[1:] == ("0123456789", verdict)


async def test_under_the_shield_the_model_gets_the_shielded_output(rig):
    rig.settings.shield = True
    rig.command.return_value = FAILED
    await rig.run()
    assert (rig.steps[0].output, rig.events[1].text) == ("THE PEAR PEAR", "the [masked] [masked]")


async def test_without_the_transcript_only_the_model_gets_the_output(rig):
    rig.settings.log_transcript = False
    await rig.run()
    assert (rig.steps[0].output, rig.events[1].text) == ("fine", "")


@pytest.mark.parametrize(
    ("phase", "turn"), [("up", None), ("up", Mock(is_verifying=False)), ("down", Mock())]
)
async def test_a_check_that_is_not_wanted_neither_runs_nor_passes(rig, phase, turn):
    rig.machine = Mock(phase=phase, turn=turn)
    await rig.run()
    end = rig.events[1]
    assert (end.msg, end.passed, end.exit_code) == ("the check was stopped", False, UNSET)
    assert rig.command.mock_calls == rig.verdicts.keep.mock_calls == []


async def test_a_check_that_cannot_run_fails_with_the_cause(rig):
    rig.command.side_effect = CcwError("no shell")
    await rig.run()
    assert rig.steps == [msg.Verified("0123456789", False, "check [masked]", "could not be run", "no shell")]


async def test_a_pass_stands_without_a_snapshot(rig):
    rig.verdicts.files_now.side_effect = CcwError("no repository")
    await rig.run()
    assert (rig.steps[0].passed, rig.verdicts.keep.mock_calls) == (True, [])
