"""What the main agent's records say about its work. The session decides on these, and none is emitted."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Literal

from msgspec import Struct

from wrapper.protocol.states import Decider
from wrapper.transcript.records import authorship
from wrapper.transcript.records.blocks import Content, Image, content_of, text_of
from wrapper.transcript.records.commands import has_failed, without_colours
from wrapper.transcript.records.outcomes import notified_tasks
from wrapper.transcript.records.record_types import QUEUE, Message, TurnRecord

Kind = Literal[
    "prompted",  # a prompt that claude went on to work on
    "steered",  # words that it had queued, and has now shown to the model
    "working",
    "answered",
    "paused",  # by the API, and claude does not go on
    "continued",  # after an answer that ran out of tokens
    "objected",  # a Stop hook
    "closed",  # written only when no Stop hook makes claude go on
    "interrupted",
    "api_error",
    "blocked",
    "output",  # of a command
    "command_failed",
    "notice",
    "not_delivered",  # an unknown command
    "will_continue",  # by itself, once a usage limit is reset
    "will_not_continue",
    "task_ended",  # its id is the text. claude has queued the notification, and may never deliver it
]

_ENDINGS: dict[str | None, Kind] = {None: "working", "tool_use": "working", "pause_turn": "paused"}
_NOTICES: dict[str, Kind] = {
    "Unknown command:": "not_delivered",
    "(Usage limit.*continue automatically|Automatic continue at)": "will_continue",
    "Automatic continue ": "will_not_continue",
}
_OUTPUT = re.compile(r"<(local-command-std(?:out|err)|bash-stdout)>(.*?)</\1>", re.DOTALL)
_ABOUT_A_COMMAND = re.compile(r"/[\w:-]+ ")


class Fact(Struct, frozen=True):
    kind: Kind
    text: str = ""
    prompt_id: str = ""  # empty for what claude says outside its work on a prompt
    timestamp: str = ""
    message_id: str = ""
    limited_until: int = 0  # on the API error for a usage limit, in seconds since 1970
    images: int = 0  # in a prompt


class Ruling(Struct, frozen=True):
    """Someone was asked whether a tool may run, and has answered. A subagent's records have these too."""

    tool_use_id: str
    decision: Literal["allow", "deny"]
    by: Decider | None
    message: str = ""
    timestamp: str = ""
    tool: str = ""
    turn_id: str = ""


def fact_of(record: TurnRecord, prompt_id: str) -> Fact | None:
    if record.type == "assistant" and record.message:
        return _of_the_model(record, record.message, prompt_id)
    content = record.message.content if record.message else content_of(record.content)
    text = text_of(content)
    if record.type == QUEUE:
        tasks = notified_tasks(text)
        return Fact("task_ended", tasks[0].id, "", record.timestamp) if tasks else None
    if record.type == "user" and not (text and record.message):
        return None  # It is a tool's result.
    outside_the_work = _said_by_claude(record, text)
    if outside_the_work:
        return Fact(*outside_the_work, "", record.timestamp)
    step = _step_of_the_work(record, text)
    if step is None:
        return None
    kind, words = step
    images = _images_in(content) if kind == "prompted" else 0
    return Fact(kind, words, prompt_id, record.timestamp, images=images)


def _step_of_the_work(record: TurnRecord, text: str) -> tuple[Kind, str] | None:
    if record.type == "user" and text.startswith(authorship.INTERRUPTED):
        return "interrupted", ""
    if record.is_meta and text.startswith(authorship.STOP_FEEDBACK):
        return "objected", text.removeprefix(authorship.STOP_FEEDBACK).strip()
    if record.is_meta and text.startswith("Output token limit hit"):
        return "continued", ""
    if record.type == "user" and not _is_flagged(record) and not authorship.is_injected(text):
        return "prompted", ""
    if record.subtype == "turn_duration":
        return "closed", ""
    attached = record.attachment
    if attached and attached.type == "hook_stopped_continuation":
        return "blocked", str(attached.message)
    if attached and attached.type == "queued_command" and not _is_flagged(record):
        return "steered", ""
    return None


def _images_in(content: Content | None) -> int:
    return sum(type(block) is Image for block in content) if isinstance(content, list) else 0


def _of_the_model(record: TurnRecord, message: Message, prompt_id: str) -> Fact:
    content = message.content
    at = record.timestamp
    if record.is_api_error_message:
        if message.stop_reason == "tool_use":  # cut after a call, which claude still runs
            return Fact("working", "", prompt_id, at)
        return Fact("api_error", text_of(content), prompt_id, at, limited_until=_limited_until(record))
    if type(content) is list and len(content) > 1:  # a message that was not streamed is one record
        text = join_blocks(text_of([block]) for block in content)
    else:
        text = text_of(content)
    return Fact(_ENDINGS.get(message.stop_reason, "answered"), text, prompt_id, at, message.id or record.uuid)


def join_blocks(texts: Iterable[str]) -> str:
    """As `claude -p` joins a message: directly, or as paragraphs around a block with no text."""
    paragraphs = ["".join(adjacent) for has_text, adjacent in groupby(texts, bool) if has_text]
    return "\n\n".join([*map(str.rstrip, paragraphs[:-1]), *paragraphs[-1:]])


def _limited_until(record: TurnRecord) -> int:
    match record.api_error, record.quota_limits:
        case "usage_limit_reached", {"resetsAt": int(seconds)} if 0 < seconds < 1 << 33:
            return seconds
    return 0


def _said_by_claude(record: TurnRecord, text: str) -> tuple[Kind, str] | None:
    """What claude says outside its work on a prompt: a command's output, a refusal or a notice."""
    output = _OUTPUT.match(text)
    if output:
        said = without_colours(output[2]).strip()
        return _kind_of_output(record, output[1], said), said
    if record.type != "system":
        return None
    if re.search("(blocked|stopped) by hook", text[:100]):
        return "blocked", text.partition("\n\nOriginal prompt:")[0]
    for opening, kind in _NOTICES.items():
        if re.match(opening, text):
            return kind, text
    if record.subtype != "informational":
        return None
    if _ABOUT_A_COMMAND.match(text) and has_failed(text):
        return "command_failed", text
    return "notice", text


def _kind_of_output(record: TurnRecord, tag: str, said: str) -> Kind:
    if tag == "local-command-stderr":
        return "api_error" if "API Error" in said else "blocked"
    if tag == "bash-stdout":  # A shell's words say nothing of whether a slash command has failed.
        return "output"
    name = record.command_run.get("command") if isinstance(record.command_run, dict) else ""
    return "command_failed" if has_failed(said, name) else "output"


def _is_flagged(record: TurnRecord) -> bool:
    return authorship.is_flagged(record, has_output=False, has_result=False)
