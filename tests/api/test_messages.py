"""Submitting, racing, queueing, paging and waiting."""

import json
from collections import Counter

from tests.api.support import BEARER, SECRET, SLOW, address_of, busy, connect, head, response_on
from tests.support.agent import until
from wrapper.session.intake import MAX_QUEUED


def race(agent, count, fields, *headers):
    """Every request is held back by its last byte, and then all are let go together."""
    body = json.dumps(fields).encode()
    start = head("POST /v1/messages", BEARER, f"Content-Length: {len(body)}", *headers) + body[:-1]
    connections = [connect(address_of(agent), start) for _ in range(count)]
    for connection in connections:
        connection.sendall(body[-1:])
    answers = []
    for connection in connections:
        with connection, response_on(connection) as response:
            answers.append((response.status, json.loads(response.read()).get("turnId")))
    return Counter(answers)


def interrupt(agent, turn_id):
    agent.event(stream_type="text", turn_id=turn_id)
    assert agent.api.post("/v1/interrupt").json() == {"turnId": turn_id}
    assert agent.result(turn_id)["stopReason"] == "interrupted"


def test_of_100_racing_submits_one_wins(shared):
    ((refused, refusals), ((status, turn_id), wins)) = race(shared, 100, {"text": SLOW}).most_common()
    assert (refused, refusals, status, wins) == ((409, None), 99, 202, 1)
    interrupt(shared, turn_id)


def test_100_racing_submits_with_one_key_are_one_turn(shared, tcp):
    before = shared.session()["turnsCompleted"]
    answers = race(shared, 100, {"text": "once", "queue": True}, "Idempotency-Key: racing")
    (((status, turn_id), count),) = answers.items()
    assert (status, count) == (202, 100)
    turn = shared.result(turn_id)
    again = tcp.post("/v1/messages", json={"text": "other"}, headers={"Idempotency-Key": "racing"})
    assert again.json() == turn and turn["finalText"] == "You said: once"
    assert shared.session()["turnsCompleted"] == before + 1


def test_the_queue_is_bounded_and_pages_hold_every_turn_once(agent):
    agent.start()
    ids = [agent.submit(SLOW)] + [agent.submit(f"turn {n}", queue=True) for n in range(MAX_QUEUED)]
    refused = agent.api.post("/v1/messages", json={"text": "one more", "queue": True})
    assert (refused.status_code, refused.json()) == (409, {"error": "the queue is full"})

    for limit in (7, len(ids), 200):
        listed, query = [], {"limit": limit}
        while query.get("before", True):
            page = agent.api.get("/v1/messages", params=query).json()
            assert 0 < len(page["turns"]) <= limit
            listed += [turn["turnId"] for turn in page["turns"]]
            query["before"] = page["nextBefore"]
        assert listed == ids[::-1]

    assert agent.api.delete("/v1/session").status_code == 202
    assert agent.wait() == 0
    ended = agent.events(action="turn_end", stop_reason="shutdown")
    assert sorted(event["turn_id"] for event in ended) == sorted(ids)


def test_wait_holds_the_answer_until_the_turn_ends_or_the_time_is_up(shared, tcp):
    done = tcp.post("/v1/messages?wait=45", json={"text": "hello"})
    assert (done.status_code, done.json()["finalText"]) == (202, "You said: hello")
    assert tcp.get("/v1/messages/unknown?wait=3600").status_code == 404
    with busy(shared) as turn_id:
        assert tcp.get(f"/v1/messages/{turn_id}?wait=0.05").json()["state"] == "running"
        waiting = connect(address_of(shared), head(f"GET /v1/messages/{turn_id}?wait=3600", BEARER))
    with waiting, response_on(waiting) as response:
        assert json.loads(response.read())["stopReason"] == "interrupted"


def test_hanging_up_on_a_wait_leaves_the_turn_running(shared):
    started = len(shared.events(action="turn_start"))
    body = json.dumps({"text": SLOW}).encode()
    request = head("POST /v1/messages?wait=3600", BEARER, f"Content-Length: {len(body)}") + body
    with connect(address_of(shared), request):
        (event,) = until(lambda: shared.events(action="turn_start")[started:])
    interrupt(shared, event["turn_id"])


def test_a_body_as_an_editor_saves_it(tcp):
    body = '\ufeff{\r\n  "text": "ünï"\r\n}\r\n'.encode()
    assert tcp.post("/v1/messages?wait=45", content=body).json()["finalText"] == "You said: ünï"


def test_bad_input_gets_a_masked_json_error_and_starts_nothing(shared, tcp):
    bodies = {
        b"": "truncated",
        b"[]": "Expected `object`",
        b"{}": "either text or command",
        b'{"text": "a", "command": "/b"}': "either text or command",
        b'{"text": " "}': "empty",
        b'{"text": 7}': "$.text",
        b'{"text": "\\u001b[A"}': "U+001B",
        b'{"text": "\\ud800 a"}': "surrogate",
        b'{"text": "\xff"}': "not UTF-8",
        b'{"text": ' + b"[" * 100_000: "$.text",
        b'{"command": "compact"}': "slash",
        b'{"text": "a", "timeoutSeconds": 0}': "timeoutSeconds",
        b'{"text": "a", "timeoutSeconds": 1e999}': "timeoutSeconds",
        b'{"text": "a", "callbackUrl": "file:///x"}': "callbackUrl",
        b'{"text": "a", "callbackUrl": "http://127.0.0.1:1/\\r\\nX: y"}': "callbackUrl",
        b'{"text": "a", "%b": 1}' % SECRET.encode(): "[REDACTED:DEPLOY_TOKEN]",
    }
    before = tcp.get("/v1/messages?limit=1").json()
    for body, words in bodies.items():
        response = tcp.post("/v1/messages", content=body)
        assert (response.status_code, list(response.json())) == (400, ["error"]), body[:50]
        assert words in response.json()["error"]
    calls = {
        400: "messages?limit=0 messages?limit=201 messages?before=99999999999999999999 messages/x?wait=-1 "
        "messages/x?wait=nan messages/x?wait=inf events?after=-1 events?after=x",
        404: "messages/x messages/%ff%00 messages/ nothing attach",
        405: "steer interrupt",
    }
    for status, paths in calls.items():
        for path in paths.split():
            response = tcp.get(f"/v1/{path}")
            assert (response.status_code, list(response.json())) == (status, ["error"]), path
    assert tcp.get("/v1/events", headers={"Last-Event-ID": "x"}).status_code == 400
    assert tcp.post("/v1/steer", json={"text": "a"}).status_code == 409
    assert tcp.post("/v1/approvals/x", json={"decision": "allow"}).status_code == 404
    assert tcp.get("/v1/messages?limit=1").json() == before
