"""Picks the scripted model's reply. It depends on the request alone, so retries and resumes just work."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypedDict

from wrapper.base.errors import SettingError
from wrapper.rationale.claude import OPENINGS

MARKER = "@script "
# User-role text that claude writes itself. It carries a script on, where a person's prompt starts a new one.
CLAUDES_OWN = ("<", *OPENINGS)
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
        if fault := fault_in(replies):
            return [{"error": 400, "text": f"The script is wrong: {fault}."}]
        return replies
    echo: list[Reply] = [{"text": f"You said: {prompt[:ECHO_CHARACTERS]}"}]
    return next((replies for phrase, replies in scripts.items() if phrase in prompt), echo)


def read_scripts(path: Path) -> dict[str, list[Reply]]:
    try:
        scripts = json.loads(path.read_bytes())
    except OSError as error:
        raise SettingError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise SettingError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(scripts, dict):
        raise SettingError(f"{path} must be a JSON object that maps phrases to arrays of replies")
    for phrase, replies in scripts.items():
        if fault := fault_in(replies):
            raise SettingError(f"{path}: the script for {json.dumps(phrase)}: {fault}")
    return scripts


def fault_in(replies: object) -> str:
    """What is wrong with a script, or nothing."""
    if not (isinstance(replies, list) and all(isinstance(reply, dict) for reply in replies)):
        return "it must be an array of objects"
    for number, reply in enumerate(replies, 1):
        for name, value in reply.items():
            if name not in _FIELDS:
                return f"reply {number} has the unknown field {json.dumps(name)}; use {', '.join(_FIELDS)}"
            is_valid, wanted = _FIELDS[name]
            if not is_valid(value):
                return f"`{name}` in reply {number} must be {wanted}"
    return ""


def _is_call(tool: object) -> bool:
    return (
        isinstance(tool, dict) and isinstance(tool.get("name"), str) and isinstance(tool.get("input"), dict)
    )


_FIELDS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "thinking": (lambda value: isinstance(value, str), "a string"),
    "text": (lambda value: isinstance(value, str), "a string"),
    "tools": (
        lambda value: isinstance(value, list) and all(map(_is_call, value)),
        'an array of {"name": string, "input": object}',
    ),
    "delay": (lambda value: type(value) in (int, float) and 0 <= value <= 1e9, "a number of seconds"),
    "error": (lambda value: type(value) is int and 400 <= value <= 599, "an HTTP status from 400 to 599"),
}
