"""What the main agent's records say about its work. The session decides on these, and none is emitted."""

import re
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Literal

from msgspec import Struct

from wrapper.protocol.states import Decider
from wrapper.transcript.records import authorship
from wrapper.transcript.records.blocks import Image, Result, content_of, flatten_result, text_of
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
# A person's no is recorded like any interrupt, with no source.
_DECIDERS: dict[str, Decider | None] = {"hook": "hook", "user": "terminal", "": None}
_OUTPUT = re.compile(r"<(local-command-std(?:out|err)|bash-stdout)>(.*?)</\1>", re.DOTALL)
_ABOUT_A_COMMAND = re.compile(r"/[\w:-]+ ")
# The permission check lets these calls through, and the tool itself then refuses.
_REFUSED_BY_TOOL = re.compile(
    r"Agent type .{1,200} has been denied by permission rule|Subagent \w+ denied by a plugin"
)
# A mod can reword a tool's own error only as a refusal, which claude then tags a second time.
_REWORDED_ERROR = "<tool_use_error>" * 2


class Fact(Struct, frozen=True, gc=False):
    kind: Kind
    text: str = ""
    prompt_id: str = ""  # empty for what claude says outside its work on a prompt
    timestamp: str = ""
    message_id: str = ""
    limited_until: int = 0  # on the API error for a usage limit, in seconds since 1970
    images: int = 0  # in a prompt


class Ruling(Struct, frozen=True, gc=False):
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
    text = text_of(content := record.message.content if record.message else content_of(record.content))
    if record.type == QUEUE:
        tasks = notified_tasks(text)
        return Fact("task_ended", tasks[0].id, "", record.timestamp) if tasks else None
    if record.type == "user" and not (text and record.message):
        return None
    if said := _said_by_claude(record, text):
        return Fact(*said, "", record.timestamp)
    if record.type == "user" and text.startswith(authorship.INTERRUPTED):
        return Fact("interrupted", "", prompt_id, record.timestamp)
    if record.is_meta and text.startswith(authorship.STOP_FEEDBACK):
        return Fact(
            "objected", text.removeprefix(authorship.STOP_FEEDBACK).strip(), prompt_id, record.timestamp
        )
    if record.is_meta and text.startswith("Output token limit hit"):
        return Fact("continued", "", prompt_id, record.timestamp)
    if record.type == "user" and not (_is_flagged(record) or authorship.is_injected(text)):
        images = sum(type(block) is Image for block in content) if type(content) is list else 0
        return Fact("prompted", "", prompt_id, record.timestamp, images=images)
    if record.subtype == "turn_duration":
        return Fact("closed", "", prompt_id, record.timestamp)
    attached = record.attachment
    if attached and attached.type == "hook_stopped_continuation":
        return Fact("blocked", str(attached.message), prompt_id, record.timestamp)
    if attached and attached.type == "queued_command" and not _is_flagged(record):
        return Fact("steered", "", prompt_id, record.timestamp)
    return None


def _of_the_model(record: TurnRecord, message: Message, prompt_id: str) -> Fact:
    content, at = message.content, record.timestamp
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


def ruling_of(record: TurnRecord, tools: Mapping[str, str], turn_id: str) -> Ruling | None:
    """`tools` has the name of each call's tool."""
    asked = record.permission_decision
    if not (asked or record.tool_denial_kind or record.tool_call_ended):
        return None
    match record.message and record.message.content:
        case [Result(tool_use_id=call, content=content, is_error=is_error), *_]:
            words = flatten_result(content)[0]
            if is_error and _REFUSED_BY_TOOL.match(words):
                is_refused, source = True, "rule"
            elif asked:
                is_refused = asked.decision != "accept"
                # A rule against a file is recorded as if a person had refused.
                source = "rule" if asked.reason_type == "rule" else asked.source.partition("_")[0]
            elif kind := record.tool_denial_kind:
                # A mod refuses before anyone is asked. One that withholds a result has refused nothing.
                is_refused = not (record.tool_denial_after_run or words.startswith(_REWORDED_ERROR))
                source = "rule" if str(kind).startswith(("permission-rule", "automode")) else ""
            else:  # a rule can take a whole tool away
                is_refused, source = "is disabled for this session" in words, "rule"
            if is_refused or source in ("hook", "user"):
                said = words if is_refused and source == "hook" else ""
                decision: Literal["allow", "deny"] = "deny" if is_refused else "allow"
                by = _DECIDERS.get(source, "policy")
                return Ruling(call, decision, by, said, record.timestamp, tools.get(call, ""), turn_id)
    return None


def _limited_until(record: TurnRecord) -> int:
    match record.api_error, record.quota_limits:
        case "usage_limit_reached", {"resetsAt": int(seconds)} if 0 < seconds < 1 << 33:
            return seconds
    return 0


def _said_by_claude(record: TurnRecord, text: str) -> tuple[Kind, str] | None:
    if output := _OUTPUT.match(text):
        said = without_colours(output[2]).strip()
        if output[1].endswith("err"):
            return "api_error" if "API Error" in said else "blocked", said
        name = record.command_run.get("command") if type(record.command_run) is dict else ""
        return "command_failed" if output[1] != "bash-stdout" and has_failed(said, name) else "output", said
    if record.type != "system":
        return None
    if re.search("(blocked|stopped) by hook", text[:100]):
        return "blocked", text.partition("\n\nOriginal prompt:")[0]
    for opening, kind in _NOTICES.items():
        if re.match(opening, text):
            return kind, text
    if record.subtype != "informational":
        return None
    return "command_failed" if _ABOUT_A_COMMAND.match(text) and has_failed(text) else "notice", text


def _is_flagged(record: TurnRecord) -> bool:
    return authorship.is_flagged(record, has_output=False, has_result=False)
