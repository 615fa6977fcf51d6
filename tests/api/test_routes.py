"""Each route, called in this process on a session that has no claude."""

import contextlib
import json
from unittest.mock import MagicMock

import anyio
import httpx
import pytest

from tests.api.support import messages
from tests.session.staged import answer, begin, hook, staged_session
from tests.session.support import events_of, feed_in
from tests.support.agent import TOKEN
from wrapper.api import limits
from wrapper.api.auth import Auth
from wrapper.api.routes import Api
from wrapper.config.settings import Settings
from wrapper.protocol.events import Usage
from wrapper.sinks.metrics import Metrics

pytestmark = pytest.mark.anyio

SETTINGS = Settings(api_token=TOKEN, log_transcript=True, stream_policy="full")
RATIONALE = Settings(api_token=TOKEN, log_transcript=True, stream_policy="rationale")
LS = {"command": "ls"}
ALLOW_LS = {"type": "addRules", "behavior": "allow", "rules": [{"toolName": "Bash", "ruleContent": "ls"}]}


@pytest.fixture
async def session(tmp_path):
    launcher = MagicMock(mod_obstacle="there is no claude")
    with feed_in(tmp_path) as feed:
        async with staged_session(SETTINGS, feed, launcher, tmp_path) as staged:
            staged.claude.status.version = "2.1.0"
            yield staged


def client_of(session, settings=SETTINGS, *, over_tcp=False, is_own_agent=False):
    callers = MagicMock()
    callers.name.return_value = "user:ada"
    callers.is_own_agent.return_value = is_own_agent
    auth = Auth(settings) if over_tcp else None
    app = Api(settings, session, Metrics({}), callers, auth).app()

    async def with_socket(scope, receive, send):
        await app(scope | {"state": {"socket": None}}, receive, send)

    headers = {"Authorization": f"Bearer {TOKEN}"} if over_tcp else {}
    return httpx.AsyncClient(
        transport=httpx.ASGITransport(with_socket), base_url="http://ccw", headers=headers
    )


@pytest.fixture
def api(session):
    return client_of(session)


@contextlib.asynccontextmanager
async def asking(session, tool="Bash", tool_input=LS):
    """A turn in which claude waits for an approval. Gives that approval's id."""

    async def ask():
        await hook(
            session,
            "PermissionRequest",
            tool_name=tool,
            tool_input=tool_input,
            permission_suggestions=[ALLOW_LS],
        )

    await begin(session)
    async with anyio.create_task_group() as hooks:
        hooks.start_soon(ask)
        with anyio.fail_after(30):
            await session.feed.journal.changed.until(lambda: session.approvals.open)
        yield next(iter(session.approvals.open))
        hooks.cancel_scope.cancel()


def interventions(session):
    return [(event["kind"], event["caller"]) for event in events_of(session.feed, "intervention")]


@pytest.mark.parametrize(("over_tcp", "caller"), [(False, "user:ada"), (True, "token")])
async def test_a_message_is_accepted_in_its_callers_name(session, over_tcp, caller):
    response = await client_of(session, over_tcp=over_tcp).post("/v1/messages", json={"text": "words"})
    turn = response.json()
    assert (response.status_code, turn["turnId"], turn["caller"]) == (202, session.turn_id, caller)


async def test_a_message_that_is_repeated_under_its_key_is_one_turn(api, session):
    headers = {"Idempotency-Key": "once"}
    for _ in range(2):
        response = await api.post("/v1/messages", json={"text": "words", "queue": True}, headers=headers)
        assert response.json()["turnId"] == session.turn_id


async def test_a_message_keeps_its_callers_trace(api, session):
    traceparent = f"00-{'1' * 32}-{'2' * 16}-01"
    await api.post("/v1/messages", json={"text": "words"}, headers={"traceparent": traceparent})
    assert session.turns.get(session.turn_id).traceparent == traceparent


async def test_a_wait_that_finds_no_slot_starts_no_turn(session, monkeypatch):
    monkeypatch.setattr(limits, "MAX_HELD", 0)
    response = await client_of(session).post("/v1/messages?wait=1", json={"text": "words"})
    assert (response.status_code, response.headers["retry-after"], session.turn_id) == (503, "1", "")


async def test_a_wait_ends_with_the_turn(api, session):
    turn_id = await begin(session)
    async with anyio.create_task_group() as claude:
        claude.start_soon(answer, session, turn_id, "done")
        response = await api.get(f"/v1/messages/{turn_id}?wait=60")
    assert (response.status_code, response.json()["finalText"]) == (200, "done")


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "error"),
    [
        ("GET", "/v1/messages/none", None, 404, "no such turn"),
        ("DELETE", "/v1/messages/none", None, 404, "no such turn"),
        ("POST", "/v1/messages", {}, 400, "give either text or command"),
        ("POST", "/v1/steer", {"text": "left"}, 409, "no turn is running"),
        ("POST", "/v1/approvals/none", {"decision": "allow"}, 404, "no such approval"),
        ("POST", "/v1/interrupt", {"turnId": "t"}, 400, "Object contains unknown field `turnId`"),
        ("GET", "/v1/session/", None, 404, "Not Found"),
    ],
)
async def test_a_refusal_has_its_status_and_its_reason(api, method, path, body, status, error):
    response = await api.request(method, path, json=body)
    assert (response.status_code, response.json()) == (status, {"error": error})


@pytest.mark.parametrize(("path", "status"), [("/v1/session", 401), ("/healthz", 200), ("/metrics", 200)])
async def test_over_tcp_only_the_probes_need_no_token(session, path, status):
    response = await client_of(session, over_tcp=True).get(path, headers={"Authorization": ""})
    assert response.status_code == status


async def test_a_queued_turn_is_cancelled(api, session):
    await begin(session)
    queued = (await api.post("/v1/messages", json={"text": "next", "queue": True})).json()["turnId"]
    response = await api.delete(f"/v1/messages/{queued}")
    assert (response.status_code, response.json()["stopReason"]) == (202, "cancelled")
    assert interventions(session) == [("cancel", "user:ada")]


@pytest.mark.parametrize(("limit", "pages"), [(1, ["c", "b", "a"]), (2, ["cb", "a"]), (3, ["cba"])])
async def test_pages_of_turns_leave_none_out(api, limit, pages):
    for text in "abc":
        await api.post("/v1/messages", json={"text": text, "queue": True})
    read = []
    query = {"limit": limit}
    while query.get("before", True):
        page = (await api.get("/v1/messages", params=query)).json()
        read.append("".join(turn["text"] for turn in page["turns"]))
        query["before"] = page["nextBefore"]
    assert read == pages


@pytest.mark.parametrize(("kind", "body"), [("steer", {"text": "left"}), ("interrupt", None)])
async def test_stepping_in_names_the_turn_and_is_logged(api, session, kind, body):
    turn_id = await begin(session)
    response = await api.post(f"/v1/{kind}", json=body)
    assert (response.status_code, response.json()) == (202, {"turnId": turn_id})
    assert interventions(session) == [(kind, "user:ada")]


async def test_a_steer_waits_once_under_its_id_until_it_is_taken_back(api, session):
    async with asking(session):
        steers = f"/v1/messages/{session.turn_id}/steers"
        for _ in range(2):
            await api.put(f"{steers}/s1", json={"text": "left"})
        assert (await api.get(steers)).json() == [{"id": "s1", "text": "left"}]
        assert (await api.delete(f"{steers}/s1")).json() == {"id": "s1", "text": "left"}
        assert (await api.get(steers)).json() == []


CALLS_SHOWN = pytest.mark.parametrize(
    ("settings", "over_tcp", "is_shown"),
    [(SETTINGS, True, True), (RATIONALE, False, True), (RATIONALE, True, False)],
)


@CALLS_SHOWN
async def test_a_call_that_waits_leaves_the_machine_only_under_the_full_policy(
    session, settings, over_tcp, is_shown
):
    async with asking(session):
        [approval] = (await client_of(session, settings, over_tcp=over_tcp).get("/v1/approvals")).json()
    expected = (LS, "ls", "Bash(ls)") if is_shown else ({}, "", "")
    assert (approval["input"], approval["summary"], approval["rule"]) == expected


@CALLS_SHOWN
async def test_so_does_the_rule_that_a_decision_has_made(session, settings, over_tcp, is_shown):
    api = client_of(session, settings, over_tcp=over_tcp)
    async with asking(session) as approval_id:
        response = await api.post(f"/v1/approvals/{approval_id}", json={"decision": "allow", "always": True})
    decided = response.json()
    assert (decided["id"], decided["decision"]) == (approval_id, "allow")
    assert (decided["rule"], "ls" in decided["effect"]) == ("Bash(ls)" if is_shown else "", is_shown)


@pytest.mark.parametrize("exists", [True, False])
async def test_an_approval_says_whether_it_overwrites_a_file(api, session, tmp_path, exists):
    if exists:
        (tmp_path / "notes.md").touch()
    async with asking(session, "Write", {"file_path": str(tmp_path / "notes.md"), "content": ""}):
        [approval] = (await api.get("/v1/approvals")).json()
    assert approval["overwrites"] is exists


async def test_an_agent_cannot_approve_its_own_call(session):
    api = client_of(session, is_own_agent=True)
    async with asking(session) as approval_id:
        response = await api.post(f"/v1/approvals/{approval_id}", json={"decision": "allow"})
        assert (response.status_code, list(session.approvals.open)) == (403, [approval_id])


@pytest.mark.parametrize(
    ("query", "headers", "first"),
    [
        ("", {}, 1),
        ("?after=1", {}, 2),
        ("", {"Last-Event-ID": "2"}, 3),
        ("?after=1", {"Last-Event-ID": "2"}, 3),
    ],
)
async def test_events_go_on_from_the_header_and_else_from_the_query(api, session, query, headers, first):
    await begin(session)
    session.feed.end_streams()
    response = await api.get(f"/v1/events{query}", headers=headers)
    seqs = [json.loads(message["data"])["seq"] for message in messages(response.text.splitlines())]
    assert seqs == list(range(first, session.feed.last_seq + 1))


@pytest.mark.parametrize("last_id", ["-1", "1.5", "9" * 19])
async def test_a_last_event_id_that_is_no_seq_is_refused(api, last_id):
    response = await api.get("/v1/events", headers={"Last-Event-ID": last_id})
    assert (response.status_code, response.json()) == (400, {"error": "Last-Event-ID must be an event's seq"})


@pytest.mark.parametrize(
    ("query", "rows"), [("", [("opus", 0.25)]), ("?since=2999-01-01", []), ("?until=2000-01-01", [])]
)
async def test_costs_are_those_of_the_period(api, session, query, rows):
    session.feed.journal.add_cost("opus", Usage(), 0.25)
    session.feed.journal.commit()
    spent = (await api.get(f"/v1/cost{query}")).json()
    assert [(row["model"], row["costUsd"]) for row in spent] == rows


async def test_the_session_is_described_as_it_is_now(api, session):
    turn_id = await begin(session)
    await api.post("/v1/messages", json={"text": "next", "queue": True})
    view = (await api.get("/v1/session")).json()
    expected = {
        "name": "box",
        "state": "busy",
        "activity": "model",
        "turnId": turn_id,
        "turnsCompleted": 0,
        "turnsQueued": 1,
        "lastSeq": session.feed.last_seq,
        "claudeVersion": "2.1.0",
        "mod": False,
        "costUsd": None,
    }
    assert {name: view[name] for name in expected} == expected


async def test_a_session_is_ready_only_between_its_boot_and_its_stop(api, session):
    assert (await api.get("/readyz")).status_code == 503
    session.was_ready = True
    assert (await api.get("/readyz")).status_code == 200
    response = await api.delete("/v1/session")
    assert (response.status_code, response.json()["state"]) == (202, "stopping")
    assert [(await api.get(path)).status_code for path in ("/healthz", "/readyz")] == [200, 503]


@pytest.mark.parametrize("path", ["/v1/diff", "/v1/patch"])
async def test_no_code_leaves_the_machine_under_the_rationale_policy(session, path):
    response = await client_of(session, RATIONALE, over_tcp=True).get(path)
    refusal = {"error": "this session's stream policy lets no code leave the machine"}
    assert (response.status_code, response.json()) == (409, refusal)
