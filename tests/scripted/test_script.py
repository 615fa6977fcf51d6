"""Which reply a request gets."""

import pytest

from wrapper.protocol.events import RETRY_OPENING
from wrapper.scripted.script import fault_in, next_reply, script

TWO = {"role": "user", "content": script({"text": "one"}, {"text": "two"})}
ANSWER = {"role": "assistant", "content": "said"}


def user(content):
    return {"role": "user", "content": content}


@pytest.mark.parametrize(
    ("messages", "text"),
    [
        ([TWO], "one"),
        ([TWO, ANSWER, user([{"type": "tool_result"}])], "two"),
        ([TWO, ANSWER, user(f"{RETRY_OPENING} again")], "two"),
        ([TWO, ANSWER, ANSWER], "Done."),
        ([TWO, ANSWER, user("x" * 201)], "You said: " + "x" * 200),
        ([user([{"type": "text", "text": "a"}, {"type": "text", "text": "b"}])], "You said: b"),
        ([user("say the phrase now")], "by phrase"),
    ],
)
def test_the_reply_follows_from_the_last_prompt(messages, text):
    assert next_reply(messages, {"the phrase": [{"text": "by phrase"}]}) == {"text": text}


@pytest.mark.parametrize("prompt", ["@script [", '@script [{"txet": "a"}]'])
def test_a_bad_script_is_a_bad_request(prompt):
    assert next_reply([user(prompt)], {})["error"] == 400


@pytest.mark.parametrize(
    "reply", [{"error": 399}, {"error": 600}, {"pace": 0}, {"blocks": [{}]}, {"headers": {"a": "b\n"}}]
)
def test_a_value_out_of_range_is_a_fault(reply):
    assert fault_in([reply])
