"""Masks secrets in text and in rendered events."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from wrapper.protocol import states
from wrapper.redact.matcher import Matcher, Span
from wrapper.redact.shapes import SHAPES
from wrapper.redact.sources import SecretSources
from wrapper.redact.values import MIN_LENGTH

_OWN_FIELDS = frozenset({"time", "level", "action"})
# A mask can bare the start of a token that was glued to it, so masking repeats until nothing changes.
_MAX_ROUNDS = 8
_ID_LENGTH = 40
_MARKER = re.compile(rb"\[REDACTED:([\w.-]{1,80})\]")
_JSON_STRING = rb'"[^"\\]*(?:\\.[^"\\]*)*"'


class Redactor:
    def __init__(self, sources: SecretSources) -> None:
        self.counts: Counter[str] = Counter()
        self._sources = sources
        self._build()

    def refresh(self) -> None:
        """Learn the secrets of files that have changed. When none has, this costs one stat for each."""
        if self._sources.refresh():
            self._build()

    def work_in(self, folder: Path) -> None:
        """Also learn the secrets of this folder."""
        self._sources.add_folder(folder)
        self.refresh()

    def _build(self) -> None:
        values = {value: _label(name, value) for value, name in self._sources.values.items()}
        self._labels = {label.encode() for label in (*values.values(), *(shape.kind for shape in SHAPES))}
        self._matcher = Matcher(values)

    def mask(self, text: str) -> str:
        if len(text) < MIN_LENGTH and text.isascii():
            return text
        masked = original = text.encode("utf-8", "surrogatepass")
        for _ in range(_MAX_ROUNDS):
            spans = self._matcher.spans(masked)
            if not spans or not (spans := [span for span in spans if not self._is_masked(masked, span)]):
                break
            masked = self._replace(masked, spans)
        return text if masked is original else masked.decode("utf-8", "surrogatepass")

    def mask_lines(self, ndjson: bytes) -> bytes:
        """Mask every string in a batch of rendered events. Only lines that may hold a secret are decoded."""
        view = memoryview(ndjson)
        parts: list[bytes | memoryview] = []
        done = 0
        for start, end in self._matcher.suspect_lines(ndjson):
            parts += view[done:start], self._mask_line(view[start:end])
            done = end
        return b"".join((*parts, view[done:])) if parts else ndjson

    def _mask_line(self, line: memoryview) -> bytes:
        try:
            event = msgspec.json.decode(line)
            # Most fields are short ids, and one scan clears them all.
            ids = [value for value in event.values() if type(value) is str and len(value) <= _ID_LENGTH]
            cleared = _ID_LENGTH if self._matcher.is_clean(" ".join(ids).encode()) else 0
            for key, value in event.items():
                kind = type(value)
                if kind is str:
                    if (
                        len(value) > cleared
                        and key not in _OWN_FIELDS
                        and not (key in states.FIELDS and value in states.WORDS)
                    ):
                        event[key] = self.mask(value)
                elif value and (kind is dict or kind is list):
                    event[key] = self._mask_value(value, numbers=key == "input")
            return msgspec.json.encode(event) + b"\n"
        except RecursionError:  # Nested too deep to walk, but its strings can be taken one by one.
            return re.sub(_JSON_STRING, self._mask_literal, line)

    def _mask_literal(self, literal: re.Match[bytes]) -> bytes:
        return msgspec.json.encode(self.mask(msgspec.json.decode(literal[0])))

    def _mask_value(self, value: Any, *, numbers: bool) -> Any:
        if isinstance(value, str):
            return self.mask(value)
        if isinstance(value, list):
            return [self._mask_value(item, numbers=numbers) for item in value]
        if isinstance(value, dict):
            entries = {}
            repeats: dict[str, int] = {}
            for key, item in value.items():
                name = masked = self.mask(key)
                while masked != key and (name in entries or name in value):
                    repeats[masked] = repeats.get(masked, 1) + 1
                    name = f"{masked}#{repeats[masked]}"
                entries[name] = self._mask_value(item, numbers=numbers)
            return entries
        if numbers and type(value) in (int, float):
            digits = msgspec.json.encode(value).decode()
            return value if (masked := self.mask(digits)) == digits else masked
        return value

    def _is_masked(self, text: bytes, span: Span) -> bool:
        """Whether a span lies inside one of our own masks. Any other label could be a hiding place."""
        start = text.rfind(b"[REDACTED:", max(0, span[0] - 90), span[0] + 10)
        marker = _MARKER.match(text, start) if start >= 0 else None
        return marker is not None and marker.end() >= span[1] and marker[1] in self._labels

    def _replace(self, text: bytes, spans: list[Span]) -> bytes:
        """Overlapping spans become one mask, named by the one that comes first in `spans`."""
        merged: list[list[int]] = []
        for start, end, rank in sorted([(span[0], span[1], rank) for rank, span in enumerate(spans)]):
            # A piece of a secret may begin or end inside a character.
            while text[start] & 0xC0 == 0x80:
                start -= 1
            while end < len(text) and text[end] & 0xC0 == 0x80:
                end += 1
            if merged and start < merged[-1][1]:
                merged[-1][1:] = max(merged[-1][1], end), min(merged[-1][2], rank)
            else:
                merged.append([start, end, rank])
        view = memoryview(text)
        parts: list[bytes | memoryview] = []
        done = 0
        for start, end, rank in merged:
            _, _, label, kind = spans[rank]
            self.counts[kind] += 1
            parts += view[done:start], f"[REDACTED:{label}]".encode()
            done = end
        return b"".join((*parts, view[done:]))


def _label(name: str, value: str) -> str:
    label = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[:80]
    return label if label and value not in name else "secret"
