"""`ccw approve` and `ccw deny`."""

import os
from collections.abc import Sequence
from typing import Any

import click

from wrapper.base.errors import CcwError, SettingError
from wrapper.cli.naming import name_argument
from wrapper.cli.options import setting_options
from wrapper.cli.output import say, tell
from wrapper.cli.remote import MaybeFleet, client_of, remote_instead
from wrapper.client.api import Client
from wrapper.config.settings import Settings
from wrapper.protocol.bodies import Decision, OpenApproval
from wrapper.text import display
from wrapper.text.escaping import neutralise
from wrapper.transcript.records.questions import Question, questions_in

id_option = click.option(
    "--id", "wanted", default="", metavar="ID", help="Which request; its start is enough."
)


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
    fleet: MaybeFleet,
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
    given: dict[str, Any] = {q.text: _resolve(q, answer) for q, answer in zip(asked, answers, strict=True)}
    decision = Decision("allow", answers=given or None, always=always and bool(approval.rule))
    rule = client.decide(approval.id, decision).rule
    done = f"answered {'; '.join(given.values())}" if given else f"allowed {_in_short(approval)}"
    say(f"{client.name}: {display.one_line(done)}")
    if rule:
        say(f"{client.name}: always allows {display.one_line(rule)}")
    elif always:
        tell("claude suggests no rule for this, so it was allowed only once")
    return None


@click.command()
@name_argument
@id_option
@click.option("-m", "--message", help="Tell the agent why, or what to do instead.")
@setting_options("state_dir")
@remote_instead
def deny(name: str | None, wanted: str, message: str | None, fleet: MaybeFleet, settings: Settings) -> None:
    """Refuse what the agent asks for."""
    client = client_of(settings, fleet, name)
    approval = _only(client, wanted)
    client.decide(approval.id, Decision("deny", message))
    say(f"{client.name}: denied {_in_short(approval)}")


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
    invitation = "A number, or your own words" if question.choices else "Your answer"
    default = "" if question.is_optional else None  # Without one, click asks again after an empty line.
    return str(click.prompt(invitation, default=default, show_default=False, err=True))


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
