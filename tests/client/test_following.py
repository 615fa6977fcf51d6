"""What `Agent.run` sends, and what its callbacks are given."""

import anyio
import pytest

from tests.client.support import Answer, ending, frame, said, stream, view
from wrapper.client.agent import MAX_SENDS, Agent
from wrapper.client.errors import Gone
from wrapper.client.following import as_decision
from wrapper.protocol import events as ev
from wrapper.protocol.bodies import Accepted, Decided, Decision, OpenApproval
from wrapper.protocol.turns import Turn

pytestmark = pytest.mark.anyio

RUNNING = Turn(turn_id="mine", state="running")
COMPLETE = Turn(turn_id="mine", state="complete", stop_reason="end_turn", started_at="then")
SUBMIT, EVENTS, CANCEL = "POST /v1/messages", "GET /v1/events", "DELETE /v1/messages/mine"
MINE, THEIRS = OpenApproval("a1", "mine", "Bash", {}), OpenApproval("a2", "other", "Bash", {})
ASKED = ev.ApprovalRequest(seq=4, approval_id="a1", turn_id="mine", tool="Bash", input={})


@pytest.fixture
def program(session, client):
    session.on("GET /v1/session", view(last_seq=3))
    session.on(SUBMIT, RUNNING)
    session.on(EVENTS, stream(ending(4)))
    session.on("GET /v1/messages/mine", COMPLETE)
    session.on(CANCEL, RUNNING)
    return Agent(client, patience=5)


async def test_every_option_reaches_the_session(session, program):
    options = {"fresh": True, "max_cost_usd": 2, "timeout": 9, "metadata": {"a": "b"}, "on_approval": "deny"}
    assert await program.run("go", output_schema={"type": "array"}, **options) == COMPLETE
    assert session.bodies(SUBMIT) == [
        {
            "text": "go",
            "queue": True,
            "fresh": True,
            "outputSchema": {"type": "array"},
            "metadata": {"a": "b"},
            "onApproval": "deny",
            "timeoutSeconds": 9,
            "maxCostUsd": 2,
        }
    ]


async def test_on_event_gets_only_its_own_turn_with_its_live_words(session, program):
    words = [ev.Delta(turn_id=turn_id, stream_type="text", text=turn_id) for turn_id in ("other", "mine")]
    session.on(EVENTS, stream(said(4, "other"), *words, said(5), ending(6)))
    events = []
    await program.run("go", on_event=events.append, deltas=True)
    assert events == [words[1], said(5), ending(6)]
    assert session.calls(EVENTS) == [f"{EVENTS}?after=3&deltas=true"]


async def test_on_approval_gets_each_of_its_own_requests_once(session, program):
    events, asked = stream(ASKED, stays_open=True), []
    session.on(EVENTS, events)
    session.on("GET /v1/approvals", [THEIRS, MINE])
    session.on("POST /v1/approvals/a1", Decided("a1", "allow"))

    async def end_once_decided():
        while not session.calls("POST /v1/approvals"):
            await anyio.sleep(0.001)
        events.add(frame(ending(5)))

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(end_once_decided)
        await program.run("go", on_approval=lambda approval: asked.append(approval) or True)
    assert asked == [MINE]
    assert session.bodies("POST /v1/approvals") == [{"decision": "allow"}]


async def test_a_callback_is_cancelled_when_someone_else_decides(session, program):
    events = stream(ASKED, stays_open=True)
    session.on(EVENTS, events)
    session.on("GET /v1/approvals", [], [MINE])
    decided = {"approval_id": "a1", "turn_id": "mine", "tool": "Bash", "decision": "deny"}

    async def hesitate(approval):
        events.add(frame(ev.ApprovalResult(seq=5, decided_by="timeout", **decided)))
        try:
            await anyio.sleep_forever()
        finally:
            events.add(frame(ending(6)))

    with anyio.fail_after(20):
        assert await program.run("go", on_approval=hesitate) == COMPLETE


@pytest.mark.parametrize(("key", "cancels"), [("", [CANCEL]), ("job-7", [])])
async def test_a_callbacks_error_cancels_the_turn_unless_it_has_a_key(session, program, key, cancels):
    with pytest.raises(ZeroDivisionError):
        await program.run("go", key=key, on_event=lambda event: 1 / 0)
    assert session.calls("DELETE") == cancels


async def test_a_submit_that_broke_is_repeated_under_the_same_key(session, program):
    session.on(SUBMIT, Gone("broke"), RUNNING)
    await program.run("go")
    first, second = session.headers(SUBMIT)
    assert first["Idempotency-Key"] == second["Idempotency-Key"]


@pytest.mark.parametrize(
    ("stop_reason", "started_at", "sends"),
    [
        ("shutdown", None, MAX_SENDS),
        ("not_delivered", None, MAX_SENDS),
        ("shutdown", "then", 1),
        ("interrupted", None, 1),
    ],
)
async def test_only_a_turn_that_a_restart_kept_from_beginning_is_sent_again(
    session, program, stop_reason, started_at, sends
):
    session.on(SUBMIT, Turn(turn_id="mine", state="failed", stop_reason=stop_reason, started_at=started_at))
    await program.run("go", key="k")
    keys = [headers["Idempotency-Key"] for headers in session.headers(SUBMIT)]
    assert keys == ["k", "k/2", "k/3", "k/4", "k/5"][:sends]


async def test_interrupt_names_the_turn_that_it_ended(session, program):
    session.on("POST /v1/interrupt", Accepted("mine"))
    assert await program.interrupt() == "mine"


async def test_interrupt_is_never_repeated(session, program):
    session.on("POST /v1/interrupt", Answer(Gone("broke")), Accepted("next"))
    with pytest.raises(Gone):
        await program.interrupt()


@pytest.mark.parametrize(
    ("verdict", "decision"),
    [(True, "allow"), ("allow", "allow"), (False, "deny"), ("deny", "deny"), ({"decision": "deny"}, "deny")],
)
def test_a_verdict(verdict, decision):
    assert as_decision(verdict) == Decision(decision)


@pytest.mark.parametrize("verdict", [None, 1, "yes", "not on a Friday"])
def test_nothing_else_passes_for_a_verdict(verdict):
    with pytest.raises(TypeError):
        as_decision(verdict)
