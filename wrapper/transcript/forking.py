"""Copies a conversation as it was at some moment, so that another claude can go on with it elsewhere.

claude only ever appends, also when it compacts. So the lines up to a record are the conversation as it was.
"""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from wrapper.base.errors import CcwError
from wrapper.transcript.follow.position import Edges, Position
from wrapper.transcript.follow.sessions import list_subagents
from wrapper.transcript.parse.parser import ParserContext
from wrapper.transcript.records.record_types import QUEUE

# These would lead the new claude back into the source's folder, by its `/rewind` or into a worktree, or
# would hand it the source's waiting prompts and costs.
_OF_THE_SOURCE = frozenset(
    {"file-history-snapshot", "file-history-delta", "worktree-state", "relocated", "cost-state", QUEUE}
)
_PLAN_NAME = "slug"  # Two conversations that share it write their plans to one file.
_FIELDS = msgspec.json.Decoder(dict[str, Raw])


class Bookmark(Struct, frozen=True):
    """Where a conversation stood."""

    transcript: str
    last_record: str  # its uuid, or empty if claude had written none
    time: str  # as a record's timestamp


class _Line:
    """Its fields stay JSON, so that each is copied exactly. A damaged line has none."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        try:
            self.fields = _FIELDS.decode(text)
        except (ValueError, RecursionError):
            self.fields = _fields_with_surrogates(text)

    def word(self, name: str) -> str:
        """For a field whose text needs no escapes."""
        value = bytes(self.fields.get(name, b""))
        return value[1:-1].decode(errors="replace") if value.startswith(b'"') else ""


def _fields_with_surrogates(text: bytes) -> dict[str, Raw]:
    """JavaScript can cut an emoji in half, which msgspec refuses to read."""
    try:
        values = json.loads(text)
        return {
            name: Raw(json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace"))
            for name, value in values.items()
        }
    except (ValueError, RecursionError, AttributeError):
        return {}


def _lines_of(path: Path | str) -> Iterator[_Line]:
    with open(path, "rb") as file:
        for text in file:
            if text.endswith(b"\n"):  # claude may be in the middle of the last one.
                yield _Line(text)


def read_end(transcript: Path) -> tuple[str, str]:
    """The uuid of its last record, and the permission mode that it names last."""
    last_record = ""
    mode = ""
    seen = set()
    for line in _lines_of(transcript):
        mode = line.word("permissionMode") or mode
        uuid = line.word("uuid")
        if uuid and uuid not in seen:  # An old record can be written again.
            seen.add(uuid)
            last_record = uuid
    return last_record, mode


class ConversationCopy:
    def __init__(self, bookmark: Bookmark, source: Path, target: Path, folder: Path) -> None:
        """`source` is where the transcript is now. The name of `target` is the new conversation's id."""
        self.target = target
        self._bookmark = bookmark
        self._source = source
        self._own_fields = {
            "sessionId": Raw(msgspec.json.encode(target.stem)),
            "cwd": Raw(msgspec.json.encode(os.fsencode(folder).decode(errors="replace"))),
        }
        self._old_side_folder = source.with_suffix("")
        self._new_side_folder = target.with_suffix("")
        # A long result names the side file that has the whole of it. The source may have moved since.
        projects = re.escape(os.fsencode(source.parent.parent))
        self._side_folder_name = os.fsencode(f"/{source.stem}/")
        self._side_file = re.compile(
            rb"%b/[\w-]+%b([\w./-]*\w)" % (projects, re.escape(self._side_folder_name))
        )
        self._side_files: set[str] = set()  # that the copied lines name

    def write(self) -> dict[str, Position]:
        """Returns the end of each transcript that it has written, by its real path."""
        ends = {self.target: self._write(self.target, self._lines_to_bookmark())}
        subagents, _ = list_subagents(str(self._source))
        for path in map(Path, subagents):
            if path.is_relative_to(self._old_side_folder) and any(self._lines_in_time(path)):
                name = path.relative_to(self._old_side_folder)
                copy = self._new_side_folder / name
                ends[copy] = self._write(copy, self._lines_in_time(path))
                self._side_files.add(str(name.with_suffix(".meta.json")))
        for side_file in self._side_files:
            self._copy_side_file(side_file)
        return {os.path.realpath(path): end for path, end in ends.items()}

    def delete(self) -> None:
        self.target.unlink(missing_ok=True)
        shutil.rmtree(self._new_side_folder, ignore_errors=True)
        with contextlib.suppress(OSError):
            self.target.parent.rmdir()

    def _lines_to_bookmark(self) -> Iterator[_Line]:
        lines = _lines_of(self._source)
        for line in lines:
            yield line
            if line.word("uuid") == self._bookmark.last_record:
                break
        else:
            raise CcwError(f"claude's transcript {self._source} no longer has the end of that turn")
        # A session reads past attachments. Those that follow, as after a compaction, are the turn's too.
        for line in lines:
            if not line.word("uuid"):
                continue
            if line.word("type") != "attachment" or self._is_later(line):
                return
            yield line

    def _lines_in_time(self, subagent: Path) -> Iterator[_Line]:
        for line in _lines_of(subagent):
            if self._is_later(line):
                return
            yield line

    def _is_later(self, line: _Line) -> bool:
        return line.word("timestamp") > self._bookmark.time

    def _write(self, path: Path, lines: Iterator[_Line]) -> Position:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.touch(0o600)
        edges = Edges()
        last_record = ""
        with path.open("wb") as file:
            for line in lines:
                if line.word("type") in _OF_THE_SOURCE:
                    continue
                text = self._moved(line)
                file.write(text)
                edges = edges.after(text, len(text))
                last_record = line.word("uuid") or last_record
        return Position(
            edges.offset, edges.checksum(), path.stat().st_ino, ParserContext(last_uuid=last_record)
        )

    def _moved(self, line: _Line) -> bytes:
        if not line.fields:
            return line.text
        fields = {name: self._own_fields.get(name, value) for name, value in line.fields.items()}
        fields.pop(_PLAN_NAME, None)
        text = msgspec.json.encode(fields) + b"\n"
        # The model's own words stay as they are, since its thoughts are signed.
        if self._side_folder_name in text and line.word("type") != "assistant":
            return self._side_file.sub(self._moved_side_file, text)
        return text

    def _moved_side_file(self, found: re.Match[bytes]) -> bytes:
        self._side_files.add(found[1].decode())
        return os.fsencode(self._new_side_folder) + b"/" + found[1]

    def _copy_side_file(self, name: str) -> None:
        """A tool can print any path, so neither a link nor `..` may lead out of the folder."""
        original = self._old_side_folder / name
        is_inside = original.resolve() == self._old_side_folder.resolve() / name
        if not is_inside or original.suffix == ".jsonl":  # A transcript is copied only up to the bookmark.
            return
        copy = self._new_side_folder / name
        if original.is_file():
            copy.parent.mkdir(0o700, parents=True, exist_ok=True)
            shutil.copy2(original, copy)
        elif original.is_dir() and "/" in name:  # such as the pages of a PDF
            for inner in original.iterdir():
                self._copy_side_file(f"{name}/{inner.name}")
