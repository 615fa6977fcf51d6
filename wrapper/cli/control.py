"""`ccw interrupt`, `approve`, `deny` and `stop`."""

import contextlib
import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

import click

from wrapper.base.errors import CcwError, SettingError
from wrapper.cli.naming import for_each, name_argument
from wrapper.cli.options import setting_options
from wrapper.cli.output import say
from wrapper.cli.remote import client_of, remote_instead
from wrapper.client.api import Client
from wrapper.client.errors import Gone
from wrapper.client.sessions import choose, holds_name, known_sessions
from wrapper.client.unix import UnixSocket
from wrapper.config.settings import Settings
from wrapper.protocol.bodies import Accepted, Decided, OpenApproval, SessionView
from wrapper.store.folder import SessionDir
from wrapper.text import display
from wrapper.text.escaping import neutralise
from wrapper.transcript.questions import Question, questions_in

if TYPE_CHECKING:
    from wrapper.client.fleet import Fleet
    from wrapper.client.member import Member

POLL_SECONDS = 0.02
STOP_SECONDS = 120  # far past any sensible CCW_SHUTDOWN_SECONDS
INTERRUPT_SECONDS = 8

id_option = click.option(
    "--id", "wanted", default="", metavar="ID", help="Which request; its start is enough."
)


@click.command()
@name_argument
@setting_options("state_dir")
@remote_instead
def interrupt(name: str | None, fleet: "Fleet | None", settings: Settings) -> None:
    """End the running turn, as Escape does."""
    client = client_of(settings, fleet, name)
    if turn_id := client.call("POST", "/v1/interrupt", Accepted).turn_id:
        turn = client.turn(turn_id, INTERRUPT_SECONDS)
        outcomes = {"failed": "interrupted", "complete": "the turn had just finished"}
        say(f"{client.name}: {outcomes.get(turn.state, 'the turn is being interrupted')}")
    else:
        say(f"{client.name}: no turn is running")


@click.command()
@name_argument
@id_option
@click.option(
    "-a",
    "--answer",
    "answers",
    multiple=True,
    help="One for each question, in order: a choice's number (or 1,3 for several), or your own words.",
)
@click.option("--always", is_flag=True, help="Also accept the rule that claude suggests, until claude exits.")
@click.option("--show", is_flag=True, help="Only print what waits, in full.")
@setting_options("state_dir")
@remote_instead
def approve(
    name: str | None,
    wanted: str,
    answers: Sequence[str],
    always: bool,
    show: bool,
    fleet: "Fleet | None",
    settings: Settings,
) -> None:
    """Allow what the agent asks for, or answer its questions."""
    client = client_of(settings, fleet, name)
    if show:
        return say("\n\n".join(map(_in_full, _waiting(client, wanted))))
    approval = _only(client, wanted)
    asked = questions_in(approval.input) if approval.kind == "question" else []
    if asked and not answers and os.isatty(0):
        answers = [_ask(question) for question in asked]
    if len(answers) != len(asked):
        click.echo(_in_full(approval), err=True)
        raise SettingError(
            f"give one --answer for each question: {len(asked)} in all" if asked else "this takes no --answer"
        )
    given = {q.text: _resolve(q, answer) for q, answer in zip(asked, answers, strict=True)}
    decision = {"decision": "allow", "answers": given} | (
        {"always": True} if always and approval.rule else {}
    )
    rule = client.call("POST", f"/v1/approvals/{approval.id}", Decided, decision).rule
    done = f"answered {'; '.join(given.values())}" if given else f"allowed {_in_short(approval)}"
    say(f"{client.name}: {display.one_line(done)}")
    if rule:
        say(f"{client.name}: always allows {display.one_line(rule)}")
    elif always:
        click.echo("ccw: claude suggests no rule for this, so it was allowed only once", err=True)
    return None


@click.command()
@name_argument
@id_option
@click.option("-m", "--message", help="Tell the agent why, or what to do instead.")
@setting_options("state_dir")
@remote_instead
def deny(
    name: str | None, wanted: str, message: str | None, fleet: "Fleet | None", settings: Settings
) -> None:
    """Refuse what the agent asks for."""
    client = client_of(settings, fleet, name)
    approval = _only(client, wanted)
    client.call("POST", f"/v1/approvals/{approval.id}", Decided, {"decision": "deny", "message": message})
    say(f"{client.name}: denied {_in_short(approval)}")


@click.command()
@name_argument
@click.option("--all", "every", is_flag=True, help="Every running session.")
@setting_options("state_dir")
@remote_instead
def stop(name: str | None, every: bool, fleet: "Fleet | None", settings: Settings) -> None:
    """Shut a session down, and wait until it has ended."""
    if every and name:
        raise SettingError("give a name or --all, not both")
    if fleet:
        members = fleet.settled() if every else [fleet.only(name)]
        return _stop_together({member.label: partial(_stop_elsewhere, member) for member in members})
    sessions = list(filter(holds_name, known_sessions(settings))) if every else [choose(settings, name)]
    if not sessions:
        return say("no session is running")
    return _stop_together({where.name: partial(_stop, where) for where in sessions})


def _stop_together(stops: dict[str, Callable[[], str]]) -> None:
    with ThreadPoolExecutor(len(stops)) as pool:  # each can take its time
        endings = {name: pool.submit(stop) for name, stop in stops.items()}
        for_each(list(stops), lambda name: say(f"{name}: {endings[name].result()}"))


def _stop_elsewhere(member: "Member") -> str:
    if member.problem:
        raise member.problem
    client = Client(member.transport())
    last_seq = client.call("DELETE", "/v1/session", SessionView).last_seq
    with contextlib.suppress(Gone):  # the stream lasts as long as the session
        deque(client.lines(last_seq), 0)
    return "stopped"


def _stop(where: SessionDir) -> str:
    pid, asked, was_running = where.read_card().get("pid"), False, holds_name(where)
    deadline = time.monotonic() + STOP_SECONDS
    while True:
        with contextlib.suppress(Gone):  # one that is just starting does not listen yet
            if not asked:
                Client(UnixSocket(where)).call("DELETE", "/v1/session", SessionView)
                pid, asked = where.read_card().get("pid"), True
        # Another pid is a new session, which something has started under the same name.
        if not holds_name(where) or (asked and where.read_card().get("pid") != pid):
            return "stopped" if was_running else "not running"
        if time.monotonic() > deadline:
            raise CcwError(f"{where.name} has not ended after {STOP_SECONDS} s; its process id is {pid}")
        time.sleep(POLL_SECONDS)


def _waiting(client: Client, wanted: str) -> list[OpenApproval]:
    if found := [a for a in client.approvals() if a.id.startswith(wanted)]:
        return found
    if wanted:
        raise CcwError(f"{client.name}: no open request has the id {wanted!r}")
    if client.describe().activity == "dialog":
        raise CcwError(f"{client.name} shows a dialog that only `ccw attach {client.name}` can answer")
    raise CcwError(f"{client.name}: nothing waits for approval")


def _only(client: Client, wanted: str) -> OpenApproval:
    found = _waiting(client, wanted)
    if len(found) > 1:
        click.echo("\n".join(f"{a.id[:8]}  {_in_short(a)}" for a in found), err=True)
        raise SettingError(f"{len(found)} requests wait; choose one with --id")
    return found[0]


def _in_short(approval: OpenApproval) -> str:
    what = f": {approval.summary}" if approval.summary else ""  # which a stream policy can withhold
    return display.clip(display.one_line(approval.tool + display.uses_secrets(approval.secrets) + what), 200)


def _in_full(approval: OpenApproval) -> str:
    text = neutralise(display.request_text(approval.kind, approval.input))
    text += f"\n--always allows {display.one_line(approval.rule)}" if approval.rule else ""
    heading = f"{display.one_line(approval.tool)} ({approval.id[:8]}){display.uses_secrets(approval.secrets)}"
    return heading + f"\n{text}".replace("\n", "\n  ")


def _ask(question: Question) -> str:
    click.echo(neutralise(display.question_text(question)), err=True)
    return str(click.prompt("A number, or your own words", err=True))


def _resolve(question: Question, answer: str) -> str:
    """Numbers become their choices' labels. Anything else, a label included, is the answer as it stands."""
    labels = [choice.label for choice in question.choices]
    by_number = {str(number): label for number, label in enumerate(labels, 1)}
    picks = [pick.strip() for pick in answer.split(",")]
    if answer in labels or not all(pick in by_number for pick in picks):
        return answer
    if len(picks) > 1 and not question.takes_several:
        raise SettingError(f"{answer!r}: this question takes one choice")
    return ", ".join(by_number[pick] for pick in picks)
