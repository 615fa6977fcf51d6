"""`ccw ls`: every session on this machine, and which of them wants a person."""

import json
import os
import shutil
import sys
import time
from datetime import datetime
from typing import Any

import click

from wrapper.cli.options import setting_options
from wrapper.cli.output import say
from wrapper.client.overview import overview
from wrapper.client.sessions import known_sessions
from wrapper.config.settings import Settings
from wrapper.text import display

HEADINGS = ("NAME", "STATE", "FOR", "TOKENS", "FOLDER", "DOING")
# In the order in which they are listed.
STATE_STYLES = {
    "waiting": f"{display.BOLD};{display.YELLOW}",
    "unresponsive": display.RED,
    "busy": display.CYAN,
    "ready": display.GREEN,
    "booting": "",
    "stopping": "",
    "dead": display.DIM,
}
ACTIVITIES = {"model": "thinking", "api_retry": "retrying the API", "dialog": "a dialog: ccw attach"}
FOLDER_SHARE, MIN_COLUMNS = 0.22, 16  # of a terminal's width


@click.command(short_help="List the sessions on this machine.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON array, sorted by name.")
@setting_options("state_dir")
def ls(as_json: bool, settings: Settings) -> None:
    """List the sessions on this machine, those that wait for you first."""
    sessions = overview(known_sessions(settings))
    if as_json:
        say(json.dumps(sessions))
    elif sessions:
        order = {state: rank for rank, state in enumerate(STATE_STYLES)}
        say(_table(sorted(sessions, key=lambda session: order.get(session["state"], 0))))
    else:
        click.echo("No sessions. Start one with `ccw run`.", err=True)


def _table(sessions: list[dict[str, Any]]) -> str:
    terminal, colour = os.isatty(1), display.wants_colour(1)
    columns = shutil.get_terminal_size().columns
    folder_room = max(int(columns * FOLDER_SHARE), MIN_COLUMNS) if terminal else sys.maxsize
    rows = [HEADINGS, *(_cells(session, folder_room) for session in sessions)]
    widths = [max(map(display.width, column)) + 2 for column in zip(*rows, strict=True)][:-1]
    room = max(columns - sum(widths), MIN_COLUMNS)
    lines = []
    for *cells, doing in rows:
        state = cells[1]
        cells = [
            cell + " " * (width - display.width(cell)) for cell, width in zip(cells, widths, strict=True)
        ]
        if colour and state != "dead":
            cells[1] = display.paint(cells[1], STATE_STYLES.get(state, ""))
        line = ("".join(cells) + (display.clip(doing, room) if terminal else doing)).rstrip()
        lines.append(display.paint(line, display.DIM) if colour and state in ("STATE", "dead") else line)
    return "\n".join(lines)


def _cells(session: dict[str, Any], folder_room: int) -> tuple[str, ...]:
    age = time.time() - datetime.fromisoformat(session["stateSince"]).timestamp()
    spent = display.count(sum(session["usage"].values())) if session["usage"] else "-"
    folder = display.one_line(display.from_home(session["folder"]))
    folder = display.clip(folder[::-1], folder_room)[::-1]  # its end says most
    return session["name"], session["state"], display.duration(age), spent, folder or "-", _doing(session)


def _doing(session: dict[str, Any]) -> str:
    doing = ACTIVITIES.get(session["activity"], session["activity"])
    if approvals := session["approvals"]:
        tool, asks = approvals[0]["tool"], approvals[0]["kind"] == "question"
        doing = f"{'asks' if asks else f'approve {tool}'}: {approvals[0]['summary']}"
        if len(approvals) > 1:
            doing = f"(1 of {len(approvals)}) {doing}"
    if queued := session.get("turnsQueued"):
        doing += f" (+{queued} queued)"
    return display.one_line(doing)
