"""The filters and the printing that `watch` and `log` share."""

import functools
import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import click

from wrapper.base.errors import SettingError
from wrapper.config.settings import names
from wrapper.protocol import events as ev
from wrapper.text import display
from wrapper.text.pretty import Pretty

KINDS = (
    "prompts",
    "text",
    "thinking",
    "tools",
    "results",
    "subagents",
    "turns",
    "approvals",
    "state",
    "errors",
)
KIND_OF: dict[type, str] = {
    ev.Thinking: "thinking",
    ev.ToolUse: "tools",
    **dict.fromkeys([ev.ToolResult, ev.ToolProgress, ev.Output], "results"),
    **dict.fromkeys([ev.TurnStart, ev.TurnEnd, ev.VerifyStart, ev.VerifyEnd], "turns"),
    **dict.fromkeys([ev.ApprovalRequest, ev.ApprovalResult], "approvals"),
    **dict.fromkeys([ev.SetupEnd, ev.SessionState, ev.ClaudeExit, ev.Stall, ev.TranscriptGap], "state"),
}
NAME_STYLES = ("34", "35", "36", "32", "94", "95", "96", "92")  # no red or yellow: those mean trouble
SEARCHED = ("text", "tool", "input", "content", "full_content", "final_text", "error", "command")


class View:
    def __init__(self, only: str, hide: str, grep: str, full: bool, as_json: bool) -> None:
        self.text, self.as_json = grep.casefold(), as_json
        self._shown, self._hidden = _kinds("--only", only), _kinds("--hide", hide)
        self._width, self._is_alone = 0, False
        self._last_shown = ""  # the session whose line is lowest on the screen
        self._prettiers: dict[str, Pretty] = defaultdict(
            lambda: Pretty(colour=display.wants_colour(1), shorten=not full)
        )

    def label(self, sessions: Iterable[str], *, is_alone: bool) -> None:
        """Makes room for these names. A session that was asked for alone needs none."""
        self._width, self._is_alone = max(map(len, sessions), default=0), is_alone

    def passes(self, event: ev.AnyEvent) -> bool:
        kinds = kinds_of(event)
        if (self._shown and not kinds & self._shown) or kinds & self._hidden:
            return False
        said = (string for field in SEARCHED for string in _strings(getattr(event, field, None)))
        return not self.text or any(self.text in string.casefold() for string in said)

    def render(self, name: str, event: ev.AnyEvent, line: bytes) -> str:
        if self.as_json:
            return json.dumps(json.loads(line) | {"session": name}, separators=(",", ":")) + "\n"
        self._width = max(self._width, len(name))
        style = NAME_STYLES[zlib.crc32(name.encode()) % len(NAME_STYLES)]
        pretty = self._prettiers[name]
        if self._last_shown not in ("", name):
            pretty.note_other_lines()
        lines = pretty.render(event, "" if self._is_alone else name.ljust(self._width), style)
        if lines and not isinstance(event, ev.Live):
            self._last_shown = name
        return lines


def view_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Passes the command a `view`."""

    @click.option("--only", default="", metavar="KINDS", help=f"Only these of: {', '.join(KINDS)}.")
    @click.option("--hide", default="", metavar="KINDS", help="Leave these kinds out, comma-separated.")
    @click.option("--grep", default="", metavar="TEXT", help="Only events that hold this text, in any case.")
    @click.option("--full", is_flag=True, help="Shorten nothing.")
    @click.option("--json", "as_json", is_flag=True, help="Print the JSON events, each with its `session`.")
    @functools.wraps(command)
    def with_view(only: str, hide: str, grep: str, full: bool, as_json: bool, **others: Any) -> Any:
        return command(view=View(only, hide, grep, full, as_json), **others)

    return with_view


def kinds_of(event: ev.AnyEvent) -> set[str]:
    kinds = {KIND_OF.get(type(event), "")}
    if isinstance(event, ev.Text):
        kinds.add("prompts" if event.role == "user" else "text")
    if isinstance(event, ev.Delta):
        kinds.add(event.stream_type)
    if isinstance(event, ev.OfAnAgent) and event.agent_id:
        kinds.add("subagents")
    if (isinstance(event, ev.ToolResult) and event.is_error) or event.level in ("warning", "error"):
        kinds.add("errors")
    if isinstance(event, ev.SessionState) and event.activity == "dialog":
        kinds.add("approvals")
    return kinds


def _kinds(flag: str, text: str) -> set[str]:
    if unknown := [kind for kind in names(text) if kind not in KINDS]:
        raise SettingError(f"{flag}: there is no kind {unknown[0]!r}; choose from {', '.join(KINDS)}")
    return set(names(text))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
