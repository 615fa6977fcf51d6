"""`ccw ls`: every session on this machine, and which of them wants a person."""

import json
import os
import shutil
import sys
import time
from datetime import datetime
from typing import Any

import click

from wrapper.base.errors import one_error
from wrapper.claude.running import Running
from wrapper.cli.options import setting_options
from wrapper.cli.output import say
from wrapper.cli.remote import MaybeFleet, remote_too
from wrapper.client.errors import Unavailable
from wrapper.client.local.overview import blank_row, overview
from wrapper.client.local.plain_claudes import plain_claudes
from wrapper.client.local.sessions import known_sessions
from wrapper.config.settings import Settings
from wrapper.text import display

HEADINGS = ("NAME", "STATE", "FOR", "BRANCH", "WORK", "COST", "CONTEXT", "TOKENS", "FOLDER", "DOING")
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
OPTIONAL = ("BRANCH", "WORK", "COST", "CONTEXT")  # left out when no session has one
SPARED, DOING_COLUMNS = ("TOKENS", "FOLDER"), 24  # in a narrow terminal, these make room for DOING
ACTIVITIES = {"model": "thinking", "api_retry": "retrying the API", "dialog": "a dialog: ccw attach"}
PLACE_SHARE, MIN_COLUMNS = 0.16, 16  # of a terminal's width


@click.command(short_help="List the sessions.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON array, sorted by name.")
@click.option("-a", "--all", "every", is_flag=True, help="With --json, plain claude sessions too.")
@setting_options("state_dir")
@remote_too
def ls(as_json: bool, every: bool, fleet: MaybeFleet, settings: Settings) -> None:
    """List the sessions on this machine and at any --remote, those that wait for you first."""
    if fleet:
        fleet.members()  # they are asked while this machine's are
    sessions = overview(known_sessions(settings))
    elsewhere = fleet.asked() if fleet else []
    sessions += [member.row() for member in elsewhere]
    if every or not as_json:
        plain = plain_claudes({session.get("sessionId") for session in sessions})
        sessions += [_plain_row(name, claude) for name, claude in plain.items()]
    if as_json:
        say(json.dumps(sorted(sessions, key=lambda session: session["name"])))
    elif sessions:
        order = {state: rank for rank, state in enumerate(STATE_STYLES)}
        say(_table(sorted(sessions, key=lambda session: order.get(session["state"], 0))))
    else:
        click.echo("No sessions. Start one with `ccw start` or `ccw run`.", err=True)
    # A pod that is down is only a state. A wrong token or name is the caller's to mend.
    if problems := [
        str(m.problem) for m in elsewhere if m.problem and not isinstance(m.problem, Unavailable)
    ]:
        raise one_error(problems)


def _plain_row(name: str, claude: Running) -> dict[str, Any]:
    return blank_row(name, claude.folder, claude.state, claude.updated_at or claude.started_at) | {
        "activity": {"waiting": claude.waits_for or "waiting", "ready": "idle"}.get(claude.state, "working"),
        "sessionId": claude.session_id,
        "pid": claude.pid,
        "supervised": False,
    }


def _table(sessions: list[dict[str, Any]]) -> str:
    terminal, colour = os.isatty(1), display.wants_colour(1)
    columns = shutil.get_terminal_size().columns if terminal else sys.maxsize
    rows = [
        HEADINGS,
        *(_cells(session, max(int(columns * PLACE_SHARE), MIN_COLUMNS)) for session in sessions),
    ]
    shown = [
        n for n, name in enumerate(HEADINGS) if name not in OPTIONAL or any(row[n] != "-" for row in rows[1:])
    ]
    for heading in SPARED:
        if sum(max(display.width(row[n]) for row in rows) + 2 for n in shown[:-1]) + DOING_COLUMNS > columns:
            shown = [n for n in shown if HEADINGS[n] != heading]
    lines = []
    for (*cells, _), row in zip(
        display.aligned([[row[n] for n in shown] for row in rows]), rows, strict=True
    ):
        state, room = row[1], max(columns - display.width("".join(cells)), MIN_COLUMNS)
        if colour and state != "dead":
            cells[1] = display.paint(cells[1], STATE_STYLES.get(state, ""))
        line = ("".join(cells) + display.clip(row[-1], room)).rstrip()
        lines.append(display.paint(line, display.DIM) if colour and state in ("STATE", "dead") else line)
    if any(session.get("unknownPrice") for session in sessions):
        lines.append(display.clip(display.GUESSES, columns))
    return "\n".join(lines)


def _cells(session: dict[str, Any], place_room: int) -> tuple[str, ...]:
    def place(text: str) -> str:
        return display.clip(display.one_line(text)[::-1], place_room)[::-1] or "-"  # its end says most

    context = session.get("contextPercent")
    is_guess = bool(session.get("unknownPrice"))
    mark = "~" if is_guess else ""
    return (
        session["name"],
        session["state"],
        display.duration(time.time() - datetime.fromisoformat(session["stateSince"]).timestamp()),
        place(session.get("branch") or ""),
        _work(session.get("work")),
        display.dollars(session.get("costUsd"), is_guess=is_guess),
        "-" if context is None else f"{mark}{context:.0f}%",
        display.count(sum(session["usage"].values())) if session["usage"] else "-",
        place(session["folder"] if "url" in session else display.from_home(session["folder"])),
        _doing(session),
    )


def _work(work: dict[str, Any] | None) -> str:
    """Such as `2 commits, 3 dirty, 1 conflict, passed`."""
    if not work:
        return "-"
    words = []
    if work["commits"]:
        words.append(_counted(work["commits"], "commit"))
    if work["uncommitted"]:
        words.append(f"{work['uncommitted']} dirty")
    if work["conflicts"] is None:
        words.append("conflicts?")
    elif work["conflicts"]:
        words.append(_counted(len(work["conflicts"]), "conflict"))
    if work["verified"] is not None and not work.get("stale"):
        words.append("passed" if work["verified"] else "failed")
    return ", ".join(words) or "-"


def _counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def _doing(session: dict[str, Any]) -> str:
    doing = ACTIVITIES.get(session["activity"], session["activity"])
    if approvals := session["approvals"]:
        tool, asks = approvals[0]["tool"], approvals[0]["kind"] == "question"
        doing = f"{'asks' if asks else f'approve {tool}'}: {approvals[0]['summary']}".removesuffix(": ")
        if len(approvals) > 1:
            doing = f"(1 of {len(approvals)}) {doing}"
    if session.get("supervised") is False:
        doing += " (plain claude)"
    if (failure := session.get("lastFailure")) and session["state"] in ("ready", "dead"):
        doing = f"last turn failed: {failure}"
    if queued := session.get("turnsQueued"):
        doing += f" (+{queued} queued)"
    return display.one_line(doing)
