"""Finds the secrets in a change. A hunk can show any part of a secret, so whole files are searched."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wrapper.redact import Redactor
from wrapper.redact.redactor import Secret
from wrapper.text.display import one_line
from wrapper.workspace.diffs import Compared, text_of
from wrapper.workspace.snapshots.store import Store
from wrapper.workspace.snapshots.trees import Difference

_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_MARKS_OF_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class SecretLine(NamedTuple):
    number: int
    masked: str
    labels: list[str]


class SecretLines:
    def __init__(self, store: Store, files: Iterable[Compared], redactor: Redactor) -> None:
        paths = {blob: compared.file.path for compared in files for blob in compared.blobs()}
        texts = {blob: _as_shown(paths[blob], content) for blob, content in store.read(paths).items()}
        secrets = redactor.secrets_in_each(texts.values())
        self._found = dict(zip(texts, map(_lines_with, texts.values(), secrets), strict=True))

    def in_file(self, difference: Difference) -> list[SecretLine]:
        """On either side."""
        old, new = self._sides(difference)
        return [*new.values(), *old.values()]

    def in_section(self, difference: Difference, section: str) -> Iterator[tuple[str, SecretLine | None]]:
        """Each line of a file's part of a patch, and the secrets that it shows."""
        old, new = self._sides(difference)
        old_number = new_number = 0
        is_in_hunk = False
        for line in section.split("\n"):
            secret = None
            hunk = _HUNK.match(line)
            if hunk:
                old_number = int(hunk[1])
                new_number = int(hunk[2])
                is_in_hunk = True
            elif line.startswith("diff "):
                is_in_hunk = False
            elif is_in_hunk:
                if line.startswith((" ", "-")):
                    secret = old.get(old_number)
                    old_number += 1
                if line.startswith((" ", "+")):
                    secret = new.get(new_number) or secret
                    new_number += 1
            yield line, secret

    def _sides(self, difference: Difference) -> list[dict[int, SecretLine]]:
        return [self._found.get(side.id, {}) if side else {} for side in (difference.old, difference.new)]


def _as_shown(path: str, content: bytes) -> str:
    is_utf16 = content.startswith(_MARKS_OF_UTF16) and b"\0" in content
    text = content.decode("utf-16", errors="replace") if is_utf16 else text_of(content)
    # A file's name can say that a bare value in it is a secret, so it is searched as a terminal shows it.
    return f"$ cat {one_line(path)}\n{text}"


def _lines_with(text: str, secrets: list[Secret]) -> dict[int, SecretLine]:
    # A secret of several lines leaves a mask on each of them, so that every line keeps its number.
    pieces = []
    labels: dict[int, list[str]] = defaultdict(list)
    position = 0
    number = 0
    for secret in secrets:
        pieces.append(text[position : secret.start])
        number += pieces[-1].count("\n")
        parts = text[secret.start : secret.end].split("\n")
        pieces.append("\n".join(f"[REDACTED:{secret.label}]" if part else "" for part in parts))
        for offset, part in enumerate(parts):
            if part:
                labels[number + offset].append(secret.label)
        number += len(parts) - 1
        position = secret.end
    if not labels:
        return {}
    lines = "".join([*pieces, text[position:]]).split("\n")
    return {number: SecretLine(number, lines[number], found) for number, found in labels.items() if number}
