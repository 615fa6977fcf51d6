"""Callbacks from a real session, checked by the reference library of Standard Webhooks."""

import base64
import json
import signal
import time

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from tests.api.support import SECRET, SIGNING_KEY, SLOW, metric
from tests.support.agent import until
from wrapper.base.errors import SettingError
from wrapper.scripted.script import script
from wrapper.sinks.signing import signing_key, webhook_headers


def verified(request, key=SIGNING_KEY):
    return Webhook(key).verify(request.body, request.headers)


def test_the_turn_arrives_masked_and_signed_after_a_failure(shared, receiver):
    statuses = iter([500, 204])
    receiver.answer = lambda request: (next(statuses), {}, b"")
    delivered = metric(shared, 'ccw_callbacks_total{result="delivered"}')
    url = receiver.url.replace("//", "//user:open-sesame@") + "/in/open-sesame?key=open-sesame"
    turn = shared.ask(script({"text": f"Ünï {SECRET}"}), callbackUrl=url)

    assert turn["finalText"] == "Ünï [REDACTED:DEPLOY_TOKEN]"
    for request in receiver.first(2):
        assert verified(request) == turn
        assert request.headers["webhook-id"] == turn["turnId"]
        assert request.headers["content-type"] == "application/json"
        assert request.headers["authorization"] == "Basic " + base64.b64encode(b"user:open-sesame").decode()
    with pytest.raises(WebhookVerificationError):
        verified(request._replace(body=request.body + b" "))
    until(lambda: metric(shared, 'ccw_callbacks_total{result="delivered"}') == delivered + 1)
    assert shared.event(msg="a callback failed, and will be retried")["cause"] == "HTTP 500"
    assert "open-sesame" not in json.dumps(shared.lines) + shared.api.get("/v1/messages").text


def test_what_is_owed_survives_sigkill_and_is_flushed_at_shutdown(agent, receiver):
    key = "a plain key, " + "with ünïcode"
    receiver.answer = lambda request: (503, {"Retry-After": 600}, b"")
    agent.start(env={"CCW_CALLBACK_URL": receiver.url, "CCW_CALLBACK_SECRET": key})
    ended = agent.ask("one")["turnId"]
    cut_short = agent.submit(SLOW, callbackUrl=f"{receiver.url}/own")
    receiver.first(1)
    agent.stop(signal.SIGKILL)

    agent.start()
    until(lambda: len(agent.events(msg="a callback failed, and will be retried")) == 2)
    tried = len(receiver.requests)
    receiver.answer = lambda request: (200, {}, b"")
    at_shutdown = agent.submit(SLOW)
    assert agent.stop() == 0

    last = receiver.requests[tried:]
    assert sorted(
        (r.headers["webhook-id"], r.path, verified(r, key.encode())["stopReason"]) for r in last
    ) == (sorted([(ended, "/", "end_turn"), (cut_short, "/own", "crashed"), (at_shutdown, "/", "shutdown")]))
    assert len({r.body for r in receiver.requests if r.headers["webhook-id"] == ended}) == 1


def test_a_hanging_receiver_holds_up_neither_turns_nor_shutdown(agent, receiver):
    receiver.answer = lambda request: None
    agent.start(env={"CCW_CALLBACK_URL": receiver.url, "CCW_SHUTDOWN_SECONDS": "3"})
    assert [agent.ask(word)["state"] for word in ("one", "two")] == ["complete", "complete"]
    unsigned, _ = receiver.first(2)
    assert "webhook-id" in unsigned.headers and "webhook-signature" not in unsigned.headers

    agent.process.terminate()
    assert agent.process.wait(10) == 0  # the attempts alone would take longer
    assert agent.event(msg="callbacks wait in the journal for the next start")["count"] == 2
    assert len(agent.events(msg="callbacks are not signed until CCW_CALLBACK_SECRET is set")) == 1


def test_a_bad_key_is_one_line_and_exit_2(agent):
    agent.start(env={"CCW_CALLBACK_SECRET": "whsec_" + "not base64!"}, ready=False)
    assert agent.wait() == 2
    assert agent.stderr.startswith("ccw: CCW_CALLBACK_SECRET") and agent.stderr.count("\n") == 1
    assert "not base64!" not in agent.stderr
    until(lambda: not agent.leftovers(), "claude to be gone")


@pytest.mark.parametrize("size", [24, 32, 64])
@pytest.mark.parametrize("padding", ["", "="])
def test_whsec_keys_sign_as_the_reference_does(size, padding):
    secret = "whsec_" + base64.b64encode(bytes(range(190, 190 + size))).decode().rstrip(padding)
    headers = webhook_headers(signing_key(secret), "id", int(time.time()), b"[1]")
    assert Webhook(secret).verify(b"[1]", headers) == [1]


@pytest.mark.parametrize("rest", ["sec_", "sec_==", "sec_a", "sec_ab cd", "sec_ünï", "sk_AAAA", "pk_AAAA"])
def test_keys_that_cannot_be_meant_are_refused(rest):
    with pytest.raises(SettingError, match="CCW_CALLBACK_SECRET"):
        signing_key("wh" + rest)
