"""`ccw approve`."""

import os
from collections.abc import Sequence
from typing import Any

import click

from wrapper.base.errors import SettingError
from wrapper.cli.approvals import id_option, in_full, in_short, the_one_waiting, waiting
from wrapper.cli.naming import name_argument
from wrapper.cli.options import setting_options
from wrapper.cli.output import say, tell
from wrapper.cli.remote import MaybeFleet, client_of, remote_instead
from wrapper.config.settings import Settings
from wrapper.protocol.bodies import Decision
from wrapper.text import display
from wrapper.text.escaping import neutralise
from wrapper.transcript.records.questions import Question, questions_in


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
@click.option("--always", is_flag=True, help="Also accept the rule that claude suggests, for this agent.")
@click.option("--save", is_flag=True, help="Keep that rule for every agent of the repository, and for good.")
@click.option("--show", is_flag=True, help="Only print what waits, in full.")
@setting_options("state_dir")
@remote_instead
def approve(
    name: str | None,
    wanted: str,
    answers: Sequence[str],
    always: bool,
    save: bool,
    show: bool,
    fleet: MaybeFleet,
    settings: Settings,
) -> None:
    """Allow what the agent asks for, or answer its questions."""
    client = client_of(settings, fleet, name)
    if show:
        return say("\n\n".join(map(in_full, waiting(client, wanted))))
    approval = the_one_waiting(client, wanted)
    asked = questions_in(approval.input) if approval.kind == "question" else []
    if asked and not answers and os.isatty(0):
        answers = [_ask(question) for question in asked]
    if len(answers) != len(asked):
        click.echo(in_full(approval), err=True)
        raise SettingError(
            f"give one --answer for each question: {len(asked)} in all" if asked else "this takes no --answer"
        )
    given: dict[str, Any] = {q.text: _resolve(q, answer) for q, answer in zip(asked, answers, strict=True)}
    decision = Decision("allow", answers=given or None)
    if approval.rule:
        decision.always = always or save
        decision.save = save
    decided = client.decide(approval.id, decision)
    done = f"answered {'; '.join(given.values())}" if given else f"allowed {in_short(approval)}"
    say(f"{client.name}: {display.one_line(done)}")
    if decided.rule:
        say(f"{client.name}: always allows {display.one_line(decided.rule)}")
        if decided.effect:
            say(f"  {display.one_line(decided.effect)}")
    elif always or save:
        tell("claude has no rule that would keep it from asking this again, so it was allowed only once")
    return None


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
