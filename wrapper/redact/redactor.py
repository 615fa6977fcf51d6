"""Masks secrets in text and in rendered events."""

from collections import Counter

import msgspec

from wrapper.redact.sources import SecretSources


class Redactor:
    def __init__(self, sources: SecretSources) -> None:
        self.counts: Counter[str] = Counter()
        self._known = sorted(sources.values.items(), key=lambda item: -len(item[0]))

    def refresh(self) -> None:
        """Read secret files again if they changed."""

    def mask(self, text: str) -> str:
        for value, name in self._known:
            if value in text:
                self.counts["known"] += text.count(value)
                text = text.replace(value, f"[REDACTED:{name}]")
        return text

    def mask_lines(self, ndjson: bytes) -> bytes:
        for value, name in self._known:
            ndjson = ndjson.replace(msgspec.json.encode(value)[1:-1], f"[REDACTED:{name}]".encode())
        return ndjson
