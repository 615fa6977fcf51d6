"""Picks the scripted model's reply. It depends on the request alone, so retries and resumes just work."""

import json
from collections.abc import Mapping
from typing import Any, TypedDict

MARKER = "@script "
# User-role text that claude writes itself. It carries a script on, where a person's prompt starts a new one.
CLAUDES_OWN = ("<", "[Request interrupted", "Stop hook feedback", "[SYSTEM NOTIFICATION")
ECHO_CHARACTERS = 200


class ToolCall(TypedDict):
    name: str
    input: dict[str, Any]


class Reply(TypedDict, total=False):
    thinking: str
    text: str
    tools: list[ToolCall]
    delay: float  # seconds before the answer starts
    error: int  # an HTTP status to fail with; `text` is then the message


def script(*replies: Reply) -> str:
    """A prompt that the scripted model answers with these replies, one for each request."""
    return f"Follow this. {MARKER}{json.dumps(replies)}"


def call(name: str, **arguments: Any) -> Reply:
    return {"tools": [{"name": name, "input": arguments}]}


def next_reply(messages: list[dict[str, Any]], scripts: Mapping[str, list[Reply]]) -> Reply:
    answered = 0
    for message in reversed(messages):
        if message["role"] == "assistant":
            answered += 1
        elif message["role"] == "user" and (prompt := prompt_in(message)):
            replies = _replies(prompt, scripts)
            return replies[answered] if answered < len(replies) else {"text": "Done."}
    return {"text": "Done."}


def prompt_in(message: dict[str, Any]) -> str:
    content = message["content"]
    texts = [content] if isinstance(content, str) else [b["text"] for b in content if b["type"] == "text"]
    return next((text for text in reversed(texts) if not text.startswith(CLAUDES_OWN)), "")


def _replies(prompt: str, scripts: Mapping[str, list[Reply]]) -> list[Reply]:
    if MARKER in prompt:
        try:
            replies: list[Reply] = json.JSONDecoder().raw_decode(prompt.partition(MARKER)[2].lstrip())[0]
        except ValueError as error:
            return [{"error": 400, "text": f"The script is not JSON: {error}"}]
        if not (isinstance(replies, list) and all(isinstance(reply, dict) for reply in replies)):
            return [{"error": 400, "text": "A script is a JSON array of objects."}]
        return replies
    echo: list[Reply] = [{"text": f"You said: {prompt[:ECHO_CHARACTERS]}"}]
    return next((replies for phrase, replies in scripts.items() if phrase in prompt), echo)
