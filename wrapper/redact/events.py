"""Walks a rendered event, and masks each string with the context that the event's structure gives it."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec

from wrapper.protocol import states
from wrapper.redact.find.by_rule import MAX_COMMAND
from wrapper.redact.find.outputs import RevealingCall, Waiting
from wrapper.redact.names import NAMING_FIELDS, Claim, claim_of, claim_of_file, is_about_a_credential

_OWN_FIELDS = frozenset({"time", "level", "action"})
# The fields of a result that hold what the tool printed.
_PRINTED_FIELDS = ("content", "full_content", "summary")
# In a record that names a secret, the fields that hold it.
_HOLDING_FIELDS = ("value", "content", "contents", "text", "string")
_MAX_NAME = 256
_MAX_WORDS = 256
_MAX_FLAG = 32
_RESULT = re.compile(rb'"stream_type":"tool_result","tool_use_id":"([^"]*)"')
_JSON_STRING = rb'"[^"\\]*(?:\\.[^"\\]*)*"'

Bounds = tuple[int, int]


class StringContext(NamedTuple):
    """What is known of a string from outside it."""

    lead: str = ""  # What stands before it, such as its field's name or a command's earlier words.
    claim: Claim = Claim.NONE  # What the name of its field says of the whole of it.
    call: RevealingCall | None = None  # What printed it.
    is_id: bool = False  # Programs rely on it, so only a known secret is masked in it.


NO_CONTEXT = StringContext()
_ID = StringContext(is_id=True)


class EventMasker:
    def __init__(
        self,
        mask: Callable[[str, StringContext], str],
        masked_ahead: Callable[[object], bytes | None],
        calls: Waiting | None = None,
    ) -> None:
        """`masked_ahead` gives the JSON of a field that needs no walk.

        With `calls`, each result is paired with its call, which may have been in an earlier batch.
        """
        self._mask = mask
        self._masked_ahead = masked_ahead
        self._calls = calls

    def mask_lines(self, ndjson: bytes, lines: list[Bounds]) -> bytes:
        """Masks the lines with the given bounds, and leaves the others."""
        view = memoryview(ndjson)
        parts: list[bytes | memoryview] = []
        done = 0
        for start, end in self._with_awaited_results(ndjson, lines):
            parts += [view[done:start], self._line(view[start:end])]
            done = end
        return b"".join([*parts, view[done:]]) if parts else ndjson

    def _with_awaited_results(self, ndjson: bytes, lines: list[Bounds]) -> Iterator[Bounds]:
        """A bare value has no anchor. So while a call waits, its result is looked for between the lines."""
        at = 0
        for start, end in [*lines, (len(ndjson), len(ndjson))]:
            while self._calls and (result := _RESULT.search(ndjson, at, start)):
                [bounds] = lines_at(ndjson, [result.end()])
                at = bounds[1]
                if result[1].decode() in self._calls:
                    yield bounds
            if start < end:
                yield start, end
            at = end

    def _line(self, line: memoryview) -> bytes:
        try:
            event = msgspec.json.decode(line)
            printed = StringContext(call=self._call_of(event))
            for key, value in event.items():
                if type(value) is str:
                    if _may_hold_a_secret(key, value):
                        event[key] = self._mask(value, _context_of_field(key, printed))
                elif type(value) in (dict, list) or key == "output":
                    event[key] = self._field(key, value)
            return msgspec.json.encode(event) + b"\n"
        except RecursionError:  # Nested too deep to walk, but its strings can be taken one by one.
            return re.sub(_JSON_STRING, self._literal, line)

    def _field(self, key: str, value: Any) -> Any:
        ready = self._masked_ahead(value)
        if ready:
            return msgspec.Raw(ready)
        return self._value(value, NO_CONTEXT, numbers=key in ("input", "output"))

    def _call_of(self, event: dict[str, Any]) -> RevealingCall | None:
        """Notes a call, or gives the one that a result answers."""
        if self._calls is None or "tool_use_id" not in event:
            return None
        call_id = str(event["tool_use_id"])
        if event.get("stream_type") == "tool_result":
            return self._calls.pop(call_id, None)
        if event.get("stream_type") == "tool_use":
            given = event.get("input")
            # The summary has the command too, but may be cut short.
            command = given.get("command") if isinstance(given, dict) else None
            text = command if isinstance(command, str) else event.get("summary", "")
            self._calls.note(call_id, event.get("tool", ""), text)
        return None

    def _literal(self, literal: re.Match[bytes]) -> bytes:
        return msgspec.json.encode(self._mask(msgspec.json.decode(literal[0]), NO_CONTEXT))

    def _value(self, value: Any, context: StringContext, *, numbers: bool) -> Any:
        if isinstance(value, str):
            return self._mask(value, context)
        if isinstance(value, list):
            return self._items(value, context, numbers=numbers)
        if isinstance(value, dict):
            return self._entries(value, context.claim, numbers=numbers)
        if numbers and type(value) in (int, float):
            digits = msgspec.json.encode(value).decode()
            masked = self._mask(digits, context)
            return value if masked == digits else masked
        return value

    def _items(self, items: list[Any], context: StringContext, *, numbers: bool) -> list[Any]:
        masked = []
        # A list as long as this is no command, and the item before is context enough.
        reach = MAX_COMMAND if len(items) <= _MAX_WORDS else _MAX_FLAG
        for item in items:
            masked.append(self._value(item, context, numbers=numbers))
            if isinstance(item, str) and not context.is_id:  # They may be the words of a command.
                context = context._replace(lead=f"{context.lead}{item[-reach:]} "[-reach:])
        return masked

    def _entries(self, record: dict[str, Any], outer: Claim, *, numbers: bool) -> dict[str, Any]:
        """`outer` is what the record's own name claims, as `api_keys` does for each of its entries."""
        named = _claim_of_naming_fields(record)
        entries = {}
        repeats: dict[str, int] = {}
        for key, item in record.items():
            name = masked = self._mask(key, NO_CONTEXT)
            # Keys that are masked alike must not replace each other.
            while masked != key and (name in entries or name in record):
                repeats[masked] = repeats.get(masked, 1) + 1
                name = f"{masked}#{repeats[masked]}"
            entries[name] = self._value(
                item, _context_of_entry(key[-_MAX_NAME:], outer, named), numbers=numbers
            )
        return entries


def _may_hold_a_secret(key: str, value: str) -> bool:
    if not value or key in _OWN_FIELDS:
        return False
    return key not in states.FIELDS or value not in states.WORDS


def _context_of_field(key: str, printed: StringContext) -> StringContext:
    if key in _PRINTED_FIELDS:
        return printed
    if key in ("id", "ts", "stream_type", "session") or key.endswith(("_id", "_uuid", "Id")):
        return _ID
    return NO_CONTEXT


def _claim_of_naming_fields(record: dict[str, Any]) -> Claim:
    claim = Claim.NONE
    for key, item in record.items():
        if isinstance(item, str) and len(item) <= _MAX_NAME and key.lower().endswith(NAMING_FIELDS):
            claim = max(claim, claim_of_file(item))
    return claim


def _context_of_entry(key: str, outer: Claim, named: Claim) -> StringContext:
    word = key.lower()
    # A bare `key` is judged as it is in text, where it may identify something.
    claim = Claim.NONE if word == "key" else claim_of(key)
    if word.endswith(_HOLDING_FIELDS):
        content_of = RevealingCall(named, b"") if named >= Claim.SECRET else None
        return StringContext(claim=max(claim, outer, named), call=content_of)
    if outer and not is_about_a_credential(key):
        claim = max(claim, Claim.KEY)
    return StringContext(lead=f"{key}: ", claim=claim)


def lines_at(ndjson: bytes, ends: list[int]) -> list[Bounds]:
    """The lines that hold the bytes before these offsets."""
    lines: list[Bounds] = []
    covered = 0
    for end in sorted(ends):
        if end > covered:
            covered = ndjson.find(b"\n", end - 1) + 1 or len(ndjson)
            lines.append((ndjson.rfind(b"\n", 0, end - 1) + 1, covered))
    return lines
