"""A bare value in a tool's result, whose only context is the call that asked for it."""

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec

from wrapper.redact.find.assignments import kind_of
from wrapper.redact.find.commands import MAX_COMMAND, claim_of_command
from wrapper.redact.find.encoded import SecretData
from wrapper.redact.judge import Place
from wrapper.redact.names import Claim, claim_of, is_about_a_credential
from wrapper.redact.patterns import COLOUR, REACH, Found, pattern
from wrapper.redact.reading import Value, is_credential_at
from wrapper.redact.screening import Bounds, lines_at, splice
from wrapper.redact.written import BEFORE_PASSWORD

MAX_WAITING = 256
# A result's fields that hold what the tool printed.
_PRINTED = ("content", "full_content", "summary")
_HEAD_BYTES = 1024  # An event's own fields come first, and fit in this.

_RESULT = pattern(r'"stream_type":"tool_result","tool_use_id":"([^"]*)"')
_NUMBER = r"(?m)^ *+(?:\d++(?:\t|→) *+)?+"
# A line of one word that is no JSON. It may be numbered, coloured or quoted, or follow a label.
_LINE = pattern(
    rf"{_NUMBER}(?P<label>(?:[A-Z][A-Z_]{{2,40}}+|[A-Za-z][a-z_ -]{{3,40}}+)(?::(?!//) *+|=(?![=\s])))?+"
    rf"""(?:{COLOUR})*+(?P<quote>["']?)(?![{{\[]\S*[}}\]]\s*$)(?P<word>[^\s\x1b]{{6,}})"""
    rf"""(?P=quote)(?:{COLOUR}|[ \r])*+$"""
)
_ROW = pattern(rf"""{_NUMBER}{BEFORE_PASSWORD}(?P<word>[^\s"]{{6,}}+)(?=[\r"]|$)""")
_ENTRIES = SecretData(lambda _: False)


class Call(NamedTuple):
    """One that says that its output is a credential."""

    claim: Claim
    text: bytes

    def find(self, output: bytes) -> Iterator[Found]:
        for match, place in self._words(output[: 2 * REACH]):
            is_new = match["word"] not in self.text and b"[REDACTED:" not in match[0]
            if is_new and is_credential_at(output, Value(*match.span("word"), True), self.claim, place):
                yield *match.span("word"), kind_of(self.claim)
        # The `data` of a Kubernetes Secret, printed without its heading.
        for start, end, kind in _ENTRIES.find(b"data:" + output[:REACH], 0):
            yield start - 5, end - 5, kind

    def _words(self, output: bytes) -> Iterator[tuple[re.Match[bytes], Place]]:
        """A word that is the whole output may look more ordinary than one among other lines."""
        rows = {x.start(): x for x in _ROW.finditer(output)} if self.claim is Claim.PASSWORD else {}
        yield from ((row, Place.NEARBY) for row in rows.values())
        is_alone = b"\n" not in output.partition(b"\n\n")[0].strip()
        for line in _LINE.finditer(output):
            label = (line["label"] or b"").decode()
            if line.start() not in rows and (not label or (is_alone and not is_about_a_credential(label))):
                yield line, Place.QUOTED if is_alone and not label and not line.start() else Place.NEARBY


class Waiting(dict[str, Call]):
    """The calls that have no result yet, by their ids."""

    def note(self, call_id: str, tool: str, text: str) -> None:
        by_name = claim_of(tool) if claim_of(tool) >= Claim.SECRET else Claim.NONE
        if claim := max(by_name, claim_of_command(text)):
            self[call_id] = Call(claim, text[:MAX_COMMAND].encode(errors="replace"))
            if len(self) > MAX_WAITING:
                del self[next(iter(self))]


class _Input(msgspec.Struct):
    command: Any = None


class _Event(msgspec.Struct):
    stream_type: str
    tool_use_id: str
    tool: str
    input: _Input = msgspec.field(default_factory=_Input)
    summary: str = ""


class Outputs:
    """Pairs the calls in rendered events with their results, which may come in a later batch."""

    def __init__(self, mask: Callable[..., str], reach: Callable[[int], None]) -> None:
        self._mask, self._reach = mask, reach
        self._waiting = Waiting()

    def note_calls(self, ndjson: bytes, lines: list[Bounds]) -> None:
        for start, end in lines:
            is_call = ndjson.find(b'"stream_type":"tool_use"', start, min(end, start + _HEAD_BYTES)) >= 0
            if is_call and (call := _event(ndjson[start:end], "tool_use")):
                command = call.input.command  # The summary has it too, but may be cut short.
                self._waiting.note(
                    call.tool_use_id, call.tool, command if type(command) is str else call.summary
                )

    def mask_results(self, ndjson: bytes) -> bytes:
        patches, at = [], 0
        while self._waiting and (result := _RESULT.search(ndjson, at)):
            [(start, at)] = lines_at(ndjson, [result.end()])
            if (call_id := result[1].decode()) in self._waiting and _event(ndjson[start:at], "tool_result"):
                call, event = self._waiting.pop(call_id), msgspec.json.decode(ndjson[start:at])
                self._reach(event.get("seq", 0))
                event.update({x: self._mask(event[x], call=call) for x in _PRINTED if x in event})
                patches.append((start, at, msgspec.json.encode(event) + b"\n"))
        return splice(ndjson, patches)


def _event(line: bytes, stream_type: str) -> _Event | None:
    """Nothing for a line that only has the fields of such an event somewhere inside."""
    with contextlib.suppress(ValueError, RecursionError):
        if (event := msgspec.json.decode(line, type=_Event)).stream_type == stream_type:
            return event
    return None
