"""Picks the scripted model's reply. It depends on the request alone, so retries and resumes just work."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from wrapper.base.errors import SettingError
from wrapper.claude import probes
from wrapper.protocol.events import RETRY_OPENING
from wrapper.scripted.reply import CheckedReply

MARKER = "@script "
# User-role text that claude or ccw writes. It carries a script on, where a person's prompt starts a new one.
NOT_A_PERSONS = (*probes.OWN_OPENINGS, RETRY_OPENING)
ECHO_CHARACTERS = 200

Reply = dict[str, Any]  # as a script spells it; `CheckedReply` has the fields


def script(*replies: Reply) -> str:
    """A prompt that the scripted model answers with these replies, one for each request."""
    return f"Follow this. {MARKER}{json.dumps(replies)}"


def call(name: str, **arguments: Any) -> Reply:
    return calling({"name": name, "input": arguments})


def calling(tool: probes.Call) -> Reply:
    return {"tools": [tool]}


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
    return next((text for text in reversed(texts) if not text.startswith(NOT_A_PERSONS)), "")


def _replies(prompt: str, scripts: Mapping[str, list[Reply]]) -> list[Reply]:
    if MARKER in prompt:
        try:
            replies: list[Reply] = json.JSONDecoder().raw_decode(prompt.partition(MARKER)[2].lstrip())[0]
        except ValueError as error:
            return [{"error": 400, "text": f"The script is not JSON: {error}"}]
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
    try:
        msgspec.convert(replies, list[CheckedReply])
    except (msgspec.ValidationError, RecursionError) as error:
        return str(error)
    return ""
