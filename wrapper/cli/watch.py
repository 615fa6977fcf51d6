"""`ccw watch`: what several sessions do, live and in one stream."""

import json
import os
import signal
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence

import click

from wrapper.base.errors import SettingError
from wrapper.cli.naming import complete_name
from wrapper.cli.options import setting_options
from wrapper.cli.output import stream
from wrapper.client.merged import Merged
from wrapper.client.sessions import is_running, known_sessions
from wrapper.config.settings import Settings, names
from wrapper.protocol import events as ev
from wrapper.store.folder import SessionDir, state_root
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
    ev.ToolResult: "results",
    **dict.fromkeys([ev.TurnStart, ev.TurnEnd], "turns"),
    **dict.fromkeys([ev.ApprovalRequest, ev.ApprovalResult], "approvals"),
    **dict.fromkeys([ev.SessionState, ev.ClaudeExit, ev.Stall], "state"),
}
NAME_STYLES = ("34", "35", "36", "32", "94", "95", "96", "92")  # no red or yellow: those mean trouble


@click.command(epilog=f"KINDS is a comma-separated list of: {', '.join(KINDS)}.")
@click.argument("wanted", metavar="[NAME]...", nargs=-1, shell_complete=complete_name)
@click.option("--only", default="", metavar="KINDS", help="Show only these kinds of event.")
@click.option("--hide", default="", metavar="KINDS", help="Leave these kinds out.")
@click.option("--grep", default="", metavar="TEXT", help="Show only events that hold this text, in any case.")
@click.option(
    "-n",
    "--last",
    type=click.IntRange(0),
    default=20,
    metavar="N",
    help="Start N events back; 20 by default.",
)
@click.option("--full", is_flag=True, help="Shorten nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print the JSON events, each with its `session`.")
@setting_options("state_dir")
def watch(
    wanted: Sequence[str],
    only: str,
    hide: str,
    grep: str,
    last: int,
    full: bool,
    as_json: bool,
    settings: Settings,
) -> None:
    """Follow the named sessions, or all of them, until Ctrl-C. New and restarted ones join in."""
    shown, hidden = _kinds("--only", only), _kinds("--hide", hide)
    named = [SessionDir(state_root(settings.state_dir), name) for name in dict.fromkeys(wanted)]
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
    merged = Merged(lambda: named or known_sessions(settings), last=last)
    running = [where.name for where in named or known_sessions(settings) if is_running(where)]
    if absent := [name for name in wanted if name not in running] or ["a session"] * (not running):
        click.echo(f"ccw: waiting for {', '.join(absent)} to start", err=True)
    width = max(map(len, [*wanted, *running]), default=0)
    prettiers: dict[str, Pretty] = defaultdict(
        lambda: Pretty(colour=display.wants_colour(1), shorten=not full)
    )
    for name, event, line in merged:
        kinds = kinds_of(event)
        if (shown and not kinds & shown) or kinds & hidden or (grep and not _holds(event, grep.casefold())):
            continue
        if as_json:
            lines = json.dumps(json.loads(line) | {"session": name}, separators=(",", ":")) + "\n"
        else:
            width = max(width, len(name))
            style = NAME_STYLES[zlib.crc32(name.encode()) % len(NAME_STYLES)]
            lines = prettiers[name].render(event, "" if len(named) == 1 else name.ljust(width), style)
        stream(lines.encode())


def kinds_of(event: ev.AnyEvent) -> set[str]:
    kinds = {KIND_OF.get(type(event), "")}
    if isinstance(event, ev.Text):
        kinds.add("prompts" if event.role == "user" else "text")
    if isinstance(event, ev.StreamEvent) and event.agent_id:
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


def _holds(event: ev.AnyEvent, text: str) -> bool:
    said = [
        getattr(event, field, None) for field in ("text", "tool", "input", "content", "final_text", "error")
    ]
    return any(text in string.casefold() for string in _strings(said))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
