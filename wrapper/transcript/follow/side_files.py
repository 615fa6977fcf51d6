"""The whole of a long tool result, which claude moves to `<session>/tool-results/`.

A tool can print anything, so only the file's name is taken from the transcript. The folder is always the one
that belongs to the transcript being read, and no link in it is followed.
"""

import contextlib
import os
import re
import stat
from collections.abc import Iterable, Iterator

from msgspec import UNSET
from msgspec.structs import replace

from wrapper.protocol.events import StreamEvent, ToolResult

MAX_BYTES = 8 * 1024 * 1024
MAX_LOADED = 4  # So many texts can wait in memory for their line to be parsed.
_MAX_LEAD_BYTES = 2100  # No match of `_NAMED` begins further than this before the folder's name.

_FOLDER = "tool-results"
_NAMED = rf'saved to:? [^"\n]{{0,2000}}?/{_FOLDER}/([\w-]{{1,200}}\.\w{{1,8}})(?=\W)'
_IN_LINE = re.compile(_NAMED.encode())
# The first is for any tool, and the second for an MCP server's.
_IN_PREVIEW = re.compile(rf"(?:<persisted-output>\n|Error: result )[^\n]{{0,200}}?{_NAMED}")


class SideFiles:
    """A session loads them before it parses their line, as nothing may wait between parsing and delivery."""

    def __init__(self, transcript: str) -> None:
        parent, is_subagent, _ = transcript.rpartition("/subagents/")
        self._session = parent if is_subagent else transcript.removesuffix(".jsonl")
        self._folder = os.path.join(self._session, _FOLDER)
        self._loaded: dict[str, str] = {}

    def first_named(self, begun: bytes, chunk: bytes) -> tuple[bytes, list[str]]:
        """The chunk up to the end of the first line that names side files, and their names.

        One such line at a time bounds memory. `begun` is the end of the line that the chunk continues.
        """
        if not os.access(self._folder, os.F_OK):  # far cheaper than the search, and most sessions have none
            return chunk, []
        data = begun + chunk
        at = data.find(b"/tool-results/")  # many times faster than the pattern
        found = _IN_LINE.search(data, max(at - _MAX_LEAD_BYTES, 0)) if at >= 0 else None
        if not found:
            return chunk, []
        end = data.find(b"\n", found.end()) + 1 or len(data)
        names = dict.fromkeys(name.decode() for name in _IN_LINE.findall(data, found.start(), end))
        return data[len(begun) : end], list(names)[:MAX_LOADED]

    def read(self, names: Iterable[str]) -> dict[str, str]:
        """The texts, for `keep`. It changes nothing, so it may run in a thread."""
        texts = {}
        for name in names:
            with contextlib.suppress(OSError):
                texts[name] = _read(self._session, name)
        return texts

    def keep(self, texts: dict[str, str]) -> None:
        self._loaded = dict(list((self._loaded | texts).items())[-MAX_LOADED:])

    def attach(self, events: list[StreamEvent]) -> list[StreamEvent]:
        """Gives each preview the text that was kept for it."""
        if self._loaded:
            for _, event, name in _previews(events):
                event.full_content = self._loaded.pop(name, event.full_content)
        return events

    def filled(self, events: list[StreamEvent]) -> Iterator[list[StreamEvent]]:
        """For a reader that may wait: the events in runs, each of which has at most one whole result."""
        start = 0
        if os.access(self._folder, os.F_OK):
            for at, event, name in _previews(events):
                whole = replace(event, full_content=self.read([name]).get(name, UNSET))
                yield [*events[start:at], whole]
                start = at + 1
        yield events[start:]


def _previews(events: list[StreamEvent]) -> Iterator[tuple[int, ToolResult, str]]:
    """Each result that is only the start of a side file, between its place and that file's name."""
    for at, event in enumerate(events):
        if type(event) is ToolResult and (found := _IN_PREVIEW.match(event.content)):
            yield at, event, found[1]


def _read(session: str, name: str) -> str:
    """Opens the path one part at a time, which is the only way to refuse a link in each."""
    with contextlib.ExitStack() as opened:
        fd = None
        for part, kind in ((session, os.O_DIRECTORY), (_FOLDER, os.O_DIRECTORY), (name, os.O_NONBLOCK)):
            fd = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NOCTTY | kind, dir_fd=fd)
            opened.callback(os.close, fd)
        assert fd is not None
        status = os.fstat(fd)
        # Never a part of one: the cut could fall inside a secret.
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_BYTES:
            raise OSError("not a regular file within the limit")
        return os.read(fd, status.st_size).decode(errors="replace")
