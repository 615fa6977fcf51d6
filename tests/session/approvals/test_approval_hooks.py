"""The desk, with a real turn log and the real machine's part for approvals."""

import json
from unittest.mock import AsyncMock, Mock

import anyio
import pytest

from tests.session.support import events_of
from wrapper.base.wakeup import Wakeup
from wrapper.claude.signals import Asked, Suggestion, ToolEnded
from wrapper.protocol.bodies import Decision
from wrapper.protocol.turns import Denial, Turn
from wrapper.session.approvals import approval_hooks
from wrapper.session.approvals.approval_hooks import ApprovalDesk
from wrapper.session.machine import messages as msg
from wrapper.session.refusal import BadInput, Conflict, Unknown
from wrapper.session.turns.turn_log import Turns

pytestmark = pytest.mark.anyio
SAVED = Suggestion("Bash(ls)", effect="For good.")
CALL = Asked(tool="Bash", input={"command": "ls"}, suggestion=Suggestion("Bash(ls)", saved=SAVED))


class Rig:
    def __init__(self, feed, tasks):
        self.feed = feed
        self.tasks = tasks
        self.changed = Wakeup()
        self.turns = Turns(feed, counts_usage=True, calls_back=False)
        self.reasons = Mock(until_next=AsyncMock())
        self.obstacle = ""
        self.desk = ApprovalDesk(
            feed, self.turns, self.reasons, self.step, self.changed, lambda _: ["KEY"], lambda: self.obstacle
        )
        self.answers = []
        self.waiting = []
        self.begin("turn", "ask")

    def begin(self, turn_id, on_approval):
        self.turn_id = turn_id
        self.turns.accept(Turn(turn_id=turn_id, caller="ci"), on_approval, key="", callback_url="")
        self.turns.begin(turn_id, "api")

    def step(self, message):
        if isinstance(message, msg.Request):
            self.waiting.append(message.approval_id)
            self.desk.opened(msg.Approval(message.approval_id, self.turn_id, "call", message.asked))
        elif isinstance(message, msg.Decide) and message.approval_id in self.waiting:
            self.waiting.remove(message.approval_id)
            self.desk.closed(message)
        self.changed.notify()

    async def ask(self, asked=CALL):
        async def hook():
            self.answers.append(await self.desk.ask(asked))

        self.tasks.start_soon(hook)
        await anyio.wait_all_tasks_blocked()
        return self.waiting[-1] if self.waiting else ""

    async def told(self):
        await anyio.wait_all_tasks_blocked()
        return [json.loads(answer)["hookSpecificOutput"]["decision"] for answer in self.answers]

    def event(self, action):
        [event] = events_of(self.feed, action)
        return {
            key: value
            for key, value in event.items()
            if key not in ("time", "level", "msg", "seq", "session")
        }


@pytest.fixture
async def rig(feed):
    async with anyio.create_task_group() as tasks:
        yield Rig(feed, tasks)
        tasks.cancel_scope.cancel()


async def test_a_request_is_announced_with_all_that_a_caller_needs(rig):
    approval_id = await rig.ask()
    assert rig.event("approval_request") == {
        "action": "approval_request",
        "approval_id": approval_id,
        "turn_id": "turn",
        "tool": "Bash",
        "tool_use_id": "call",
        "kind": "tool",
        "input": {"command": "ls"},
        "summary": "ls",
        "rule": "Bash(ls)",
        "secrets": ["KEY"],
    }
    assert (list(rig.desk.open), await rig.told()) == ([approval_id], [])


async def test_a_decision_answers_the_hook_and_is_announced(rig):
    approval_id = await rig.ask()
    assert rig.desk.decide(approval_id, Decision("allow", "Go.", always=True), "ann").rule == "Bash(ls)"
    assert (await rig.told(), rig.desk.open) == ([{"behavior": "allow"}], {})
    assert rig.event("approval_result") == {
        "action": "approval_result",
        "approval_id": approval_id,
        "turn_id": "turn",
        "tool": "Bash",
        "kind": "tool",
        "decision": "allow",
        "decided_by": "api",
        "message": "Go.",
        "tool_use_id": "call",
        "caller": "ann",
        "rule": "Bash(ls)",
    }
    assert rig.turns.get("turn").denials == []


async def test_nobody_knows_of_a_request_until_its_reasons_are_in_the_log(rig):
    ready = anyio.Event()
    rig.reasons.until_next = lambda _: ready.wait()
    seen = []
    rig.reasons.emit = lambda *ids: seen.append((ids, events_of(rig.feed, "approval_request")))
    await rig.ask()
    assert (rig.desk.open, seen) == ({}, [])
    ready.set()
    await anyio.wait_all_tasks_blocked()
    assert (len(rig.desk.open), seen) == (1, [(("call", "turn"), [])])


async def test_one_that_is_decided_meanwhile_is_still_announced_first(rig):
    rig.reasons.until_next = lambda _: anyio.sleep_forever()
    rig.step(msg.Decide(await rig.ask(), "allow", "terminal"))
    assert [event["action"] for event in events_of(rig.feed)][-2:] == ["approval_request", "approval_result"]
    assert rig.event("approval_result")["caller"] == "terminal"
    rig.reasons.emit.assert_called_once_with("call", "turn")


@pytest.mark.parametrize(("is_form", "denials"), [(False, [Denial("Bash", "call")]), (True, [])])
async def test_a_denial_is_kept_with_the_turn_unless_it_is_of_a_form(rig, is_form, denials):
    rig.desk.decide(await rig.ask(Asked(tool="Bash", input={}, is_form=is_form)), Decision("deny"), "ann")
    assert rig.turns.get("turn").denials == denials


async def test_a_turn_with_nobody_to_ask_denies_by_itself(rig):
    rig.begin("unattended", "deny")
    await rig.ask()
    assert await rig.told() == [{"behavior": "deny", "message": approval_hooks.UNATTENDED}]
    assert rig.event("approval_request")["unasked"] is True
    assert rig.event("approval_result").items() >= {"decided_by": "policy", "caller": "ci"}.items()


async def test_a_late_answer_is_told_apart_from_a_wrong_id(rig):
    approval_id = await rig.ask()
    rig.desk.decide(approval_id, Decision("allow"), "ann")
    with pytest.raises(Conflict, match="already decided: it was allowed"):
        rig.desk.decide(approval_id, Decision("deny"), "bob")
    with pytest.raises(Unknown):
        rig.desk.decide("other", Decision("deny"), "bob")


async def test_a_saved_rule_is_announced_as_saved(rig):
    decided = rig.desk.decide(await rig.ask(), Decision("allow", save=True), "ann")
    assert (decided.rule, decided.effect, decided.saved) == ("Bash(ls)", "For good.", True)
    assert rig.event("approval_result")["saved"] is True


async def test_a_rule_that_cannot_be_saved_leaves_the_request_open(rig):
    approval_id = await rig.ask()
    rig.obstacle = "the file is damaged"
    with pytest.raises(BadInput, match="cannot be saved: the file is damaged"):
        rig.desk.decide(approval_id, Decision("allow", save=True), "ann")
    assert (list(rig.desk.open), await rig.told()) == ([approval_id], [])


async def test_a_bad_answer_leaves_the_request_open(rig):
    approval_id = await rig.ask()
    with pytest.raises(BadInput):
        rig.desk.decide(approval_id, Decision("deny", always=True), "ann")
    assert (list(rig.desk.open), await rig.told()) == ([approval_id], [])


async def test_a_hook_that_hangs_up_withdraws_its_request(rig):
    with anyio.move_on_after(0.01):
        await rig.desk.ask(CALL)
    assert rig.event("approval_result").items() >= {"decision": "withdrawn", "decided_by": "claude"}.items()


async def test_past_the_limit_a_request_is_denied(rig, monkeypatch):
    monkeypatch.setattr(approval_hooks, "MAX_OPEN", 2)
    for _ in range(3):
        await rig.ask()
    assert await rig.told() == [
        {"behavior": "deny", "message": "Too many requests are waiting for approval."}
    ]
    assert len(rig.desk.open) == 2


async def test_the_model_hears_of_added_words_and_of_an_edit(rig):
    rig.desk.decide(await rig.ask(), Decision("allow", "Go.", input={"command": "pwd"}), "ann")
    assert rig.desk.take_note(ToolEnded(tool_use_id="other")) == ""
    assert rig.desk.take_note(ToolEnded(tool_use_id="call")) == (
        "The user approved this call, and added: Go.\n"
        'The user edited this call before it ran. Its input was: {"command":"pwd"}'
    )


async def test_only_a_request_with_no_dialog_gets_a_notice(rig):
    await rig.ask()
    assert rig.desk.notice("box") == ""
    await rig.ask(Asked(tool="Write", input={}, agent_id="helper"))
    assert rig.desk.notice("box") == "Write waits for you: run `ccw approve box` or `ccw deny box`"
