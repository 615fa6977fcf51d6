"""What the scripted model puts on the wire."""

import json
import time

import httpx
import pytest

from tests.support.agent import until
from wrapper.scripted.model import USAGE
from wrapper.scripted.script import fault_in, script

CALL = {"name": "Bash", "input": {"command": "true"}}


def request(reply, **fields):
    messages = [{"role": "user", "content": script(reply)}]
    return {"model": "m", "stream": True, "tools": [{"name": "Bash"}], "messages": messages} | fields


def post(model, reply, **fields):
    return httpx.post(f"{model.url}/v1/messages", json=request(reply, **fields), trust_env=False)


def events(model, reply):
    with httpx.stream("POST", f"{model.url}/v1/messages", json=request(reply), trust_env=False) as response:
        yield from (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))


def text_of(stream):
    return "".join(event.get("delta", {}).get("text", "") for event in stream)


def test_blocks_keep_their_order_and_the_ending_is_the_scripts(model):
    blocks = [{"text": "one"}, {"tool": CALL}, {"thinking": "hm"}, {"text": "two"}]
    reply = {"blocks": blocks, "stop_reason": "max_tokens", "usage": {"output_tokens": 77}, "pace": 500}
    stream = list(events(model, reply))
    started = [event["content_block"]["type"] for event in stream if "content_block" in event]
    assert started == ["text", "tool_use", "thinking", "text"]
    assert json.loads("".join(e.get("delta", {}).get("partial_json", "") for e in stream)) == CALL["input"]
    assert stream[-2]["delta"] == {"stop_reason": "max_tokens"}
    assert stream[-2]["usage"] == USAGE | {"output_tokens": 77}
    [sent] = model.sent
    assert (sent.message["id"], sent.text, sent.whole) == (stream[0]["message"]["id"], "onetwo", True)


def test_a_paced_reply_arrives_while_it_is_written_and_a_hang_up_is_recorded(model):
    stream = events(model, {"text": "x" * 10_000, "pace": 25})
    assert next(event for event in stream if "delta" in event)["delta"]["text"] == "x"
    [sent] = model.sent
    assert sent.asked_at <= sent.first_delta_at <= time.time() and sent.ended_at is None
    stream.close()
    until(lambda: sent.ended_at, "the model to notice")
    assert not sent.whole and len(sent.text) < 10_000


@pytest.mark.parametrize(
    ("cut", "text", "closed"), [(0, "", 0), (2, "on", 0), (4, "onet", 1), (9, "onetwo", 2)]
)
def test_a_cut_drops_the_connection(model, cut, text, closed):
    stream = []
    with pytest.raises(httpx.RemoteProtocolError):
        stream.extend(events(model, {"blocks": [{"text": "one"}, {"text": "two"}], "cut": cut}))
    kinds = [event["type"] for event in stream]
    assert (text_of(stream), kinds.count("content_block_stop")) == (text, closed)
    assert "message_delta" not in kinds and (model.sent[0].text, model.sent[0].whole) == (text, False)


def test_a_cut_with_an_error_ends_in_an_error_event(model):
    stream = list(events(model, {"text": "words", "cut": 3, "error": 529}))
    assert (text_of(stream), stream[-1]["error"]["type"]) == ("wor", "overloaded_error")


def test_each_session_gets_the_retry_at_its_own_second_attempt(model):
    reply = {"error": 500, "headers": {"retry-after": "1"}, "retry": {"text": "Now."}}
    first, other, second = (post(model, reply, stream=False, metadata={"user_id": who}) for who in "aba")
    assert (first.status_code, first.headers["retry-after"], other.status_code) == (500, "1", 500)
    assert second.json()["content"] == [{"type": "text", "text": "Now."}]


def test_a_usage_limit_says_when_it_resets(model):
    before = time.time()
    response = post(model, {"usage_limit": 30})
    assert (response.status_code, response.headers["anthropic-ratelimit-unified-status"]) == (429, "rejected")
    assert before + 30 <= int(response.headers["anthropic-ratelimit-unified-reset"]) <= time.time() + 31


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"blocks": [{"text": "a", "thinking": "b"}]}, "exactly one of"),
        ({"pace": 0}, "$[0].pace"),
        ({"usage": {"tokens": 1}}, "unknown field `tokens`"),
        ({"headers": {"a": "b\r\nc: d"}}, "$[0].headers"),
        ({"retry": {"cut": -1}}, "$[0].retry.cut"),
    ],
)
def test_a_wrong_field_is_named(reply, cause):
    assert cause in fault_in([reply])
