"""Walks a rendered event, and masks each string with the context that the event's structure gives it."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from wrapper.protocol import states
from wrapper.redact.names import NAMING_FIELDS, Claim, claim_of, claim_of_file, is_about_a_credential
from wrapper.redact.placed import MAX_COMMAND
from wrapper.redact.screening import splice
from wrapper.redact.written import as_written_to

_OWN_FIELDS = frozenset({"time", "level", "action"})
_ID_LENGTH = 40
_JSON_STRING = rb'"[^"\\]*(?:\\.[^"\\]*)*"'
_HOLDING = ("value", "content", "contents", "text", "string")
_HEADERS = ("authorization", "cookie")
_MAX_NAME = 256


class EventMasker(NamedTuple):
    mask: Callable[[str, str], str]  # A text, and what stands before it.
    mask_named: Callable[[str, Claim], str | None]
    is_clean: Callable[[str], bool]
    reach: Callable[[int], None]  # Is told the seq of each event before its strings are masked.

    def mask_lines(self, ndjson: bytes, lines: list[tuple[int, int]]) -> bytes:
        """Masks the lines with the given bounds, and leaves the others."""
        view = memoryview(ndjson)
        return splice(ndjson, [(start, end, self._line(view[start:end])) for start, end in lines])

    def _line(self, line: memoryview) -> bytes:
        try:
            event = msgspec.json.decode(line)
            if type(seq := event.get("seq")) is int:
                self.reach(seq)
            # Most fields are short ids, and one scan clears them all.
            ids = [value for value in event.values() if type(value) is str and len(value) <= _ID_LENGTH]
            cleared = _ID_LENGTH if self.is_clean(" ".join(ids)) else 0
            for key, value in event.items():
                kind = type(value)
                if kind is str:
                    if len(value) > cleared and not _is_own(key, value):
                        event[key] = self.mask(value, "")
                elif value and (kind is dict or kind is list or key == "output"):
                    event[key] = self._value(value, Claim.NONE, "", numbers=key in ("input", "output"))
            return msgspec.json.encode(event) + b"\n"
        except RecursionError:  # Nested too deep to walk, but its strings can be taken one by one.
            return re.sub(_JSON_STRING, self._literal, line)

    def _literal(self, literal: re.Match[bytes]) -> bytes:
        return msgspec.json.encode(self.mask(msgspec.json.decode(literal[0]), ""))

    def _value(self, value: Any, claim: Claim, lead: str, *, numbers: bool) -> Any:
        if isinstance(value, str):
            mask = claim and self.mask_named(value.strip(), claim)
            return value.replace(value.strip(), mask) if mask else self.mask(value, lead)
        if isinstance(value, list):
            items = []
            for item in value:
                items.append(self._value(item, claim, lead, numbers=numbers))
                if isinstance(item, str):  # The strings of a list may be the words of a command.
                    lead = f"{lead}{item[-MAX_COMMAND:]} "[-MAX_COMMAND:]
            return items
        if isinstance(value, dict):
            return self._entries(value, claim, numbers=numbers)
        if numbers and type(value) in (int, float):
            digits = msgspec.json.encode(value).decode()
            return value if (masked := self._value(digits, claim, "", numbers=False)) == digits else masked
        return value

    def _entries(self, record: dict[str, Any], outer: Claim, *, numbers: bool) -> dict[str, Any]:
        """`outer` is what the record's own name claims, as `api_keys` does for each of its entries."""
        held, written = outer, ""
        for key, item in record.items():
            is_name = isinstance(item, str) and len(item) <= _MAX_NAME and key.lower().endswith(NAMING_FIELDS)
            if is_name and (claim := claim_of_file(item)) > held:
                held, written = claim, as_written_to(item)
        entries = {}
        repeats: dict[str, int] = {}
        for key, item in record.items():
            name = masked = self.mask(key, "")
            while masked != key and (name in entries or name in record):
                repeats[masked] = repeats.get(masked, 1) + 1
                name = f"{masked}#{repeats[masked]}"
            word = key[-_MAX_NAME:].lower()
            claim = Claim.NONE if word == "key" else claim_of(key[-_MAX_NAME:])
            lead = f"{word}: " if word.endswith(_HEADERS) or word == "key" else ""
            if word.endswith(_HOLDING):
                claim, lead = max(claim, held), written
            elif outer and not is_about_a_credential(key[-_MAX_NAME:]):
                claim = max(claim, Claim.KEY)
            entries[name] = self._value(item, claim, lead, numbers=numbers)
        return entries


def _is_own(key: str, value: str) -> bool:
    return key in _OWN_FIELDS or (key in states.FIELDS and value in states.WORDS)
