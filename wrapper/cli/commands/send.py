"""`ccw send`: one turn, with its progress on stderr and its answer on stdout."""

import contextlib
import os
import stat
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

import click

from wrapper.base.errors import INTERRUPTED, CcwError, SettingError
from wrapper.claude.input.prompt import check_command, check_text
from wrapper.cli import task
from wrapper.cli.naming import complete_name
from wrapper.cli.options import setting_options
from wrapper.cli.output import say, tell
from wrapper.cli.remote import MaybeFleet, client_of, named_again, remote_instead
from wrapper.client.api import Client
from wrapper.client.errors import Unavailable
from wrapper.client.files import read_attachment
from wrapper.client.local.sessions import known_sessions
from wrapper.client.turn_reader import RECONNECT_SECONDS, TurnReader
from wrapper.config.settings import Settings
from wrapper.protocol import bodies
from wrapper.protocol import events as ev
from wrapper.protocol.states import OnApproval
from wrapper.store.folder import NAME
from wrapper.text import display
from wrapper.text.pretty import Pretty
from wrapper.text.preview import Preview


@click.command()
@click.argument("first", metavar="[NAME]", required=False, shell_complete=complete_name)
@click.argument("second", metavar="[TEXT]", required=False)
@click.option("-c", "--command", is_flag=True, help="TEXT is a slash command, such as /compact.")
@click.option("--steer", is_flag=True, help="Add TEXT to the running turn, and return at once.")
@click.option("--no-wait", is_flag=True, help="Print the turn's id, and return at once.")
@click.option("--fresh", is_flag=True, help="Begin a new conversation first.")
@click.option(
    "--file", "files", multiple=True, type=click.Path(), help="Attach an image or a PDF. Repeatable."
)
@task.schema_option
@click.option(
    "--verify/--no-verify", default=None, help="Run the session's check even if no file changes, or never."
)
@task.approval_option
@task.timeout_option
@click.option("--max-cost-usd", type=float, metavar="DOLLARS", help="Fail the turn once it has cost this.")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress, except what waits for you.")
@setting_options("state_dir")
@remote_instead
def send(
    first: str | None,
    second: str | None,
    command: bool,
    steer: bool,
    no_wait: bool,
    fresh: bool,
    files: Sequence[str],
    schema: dict[str, Any] | None,
    verify: bool | None,
    on_approval: OnApproval | None,
    timeout: float | None,
    max_cost_usd: float | None,
    quiet: bool,
    fleet: MaybeFleet,
    settings: Settings,
) -> None:
    """Send a prompt, and print the answer. With no TEXT, or `-`, it is read from stdin.

    It queues behind a running turn. The exit status is 0 if the turn completed, and 1 if it failed.
    """
    has_options = any(option is not None for option in (schema, verify, on_approval, timeout, max_cost_usd))
    if steer and (command or fresh or files or has_options):
        raise SettingError("--steer cannot be used with --command, --timeout or any other flag of a new turn")
    if max_cost_usd is not None and not 0 < max_cost_usd < float("inf"):
        raise SettingError("--max-cost-usd must be a number of US dollars above 0")
    name, text = _name_and_text(settings, fleet, first, second)
    client = client_of(settings, fleet, name)
    text = task.read_text("-", "the prompt") if text == "-" else text
    try:
        check_command(text := text.strip()) if command else check_text(text)
    except ValueError as error:
        raise SettingError(str(error)) from None
    if steer:
        client.call("POST", "/v1/steer", bodies.Accepted, {"text": text})
        return click.echo(f"{client.name}: added to the running turn", err=True)
    if not command and text.startswith("/") and NAME.fullmatch(text.split()[0][1:]):
        tell("this goes to the model as words; --command runs a slash command")
    before = client.describe()
    message = bodies.MessageRequest(
        text=None if command else text,
        command=text if command else None,
        queue=True,
        fresh=fresh,
        output_schema=schema,
        verify=verify,
        attachments=[read_attachment(path) for path in files] or None,
        on_approval=on_approval,
        timeout_seconds=timeout,
        max_cost_usd=max_cost_usd,
    )
    turn = client.submit(message, traceparent=os.environ.get("TRACEPARENT", ""))
    if no_wait:
        return say(turn.turn_id)
    try:
        if turn.state == "queued":
            _explain_wait(client, before, quiet=quiet)
        is_live = display.can_redraw(2) and not quiet
        reader = TurnReader(client, turn, before.last_seq, deltas=is_live, output=is_live)
        _show_progress(client, reader, quiet=quiet, command=command)
        turn = reader.result(has_output=schema is not None)
    except KeyboardInterrupt:
        tell(f"the turn goes on; `ccw interrupt {named_again(client)}` ends the one that is running")
        sys.exit(INTERRUPTED)
    if answer := task.answer_of(turn, is_json=schema is not None):
        say(answer)
    task.warn_about(turn)
    if turn.state != "complete":
        raise task.failure_of(turn)
    return None


def _name_and_text(
    settings: Settings, fleet: MaybeFleet, first: str | None, second: str | None
) -> tuple[str | None, str]:
    if first is None or second is not None:
        return first, "-" if second is None else second
    if fleet.asked([first]) if fleet else any(where.name == first for where in known_sessions(settings)):
        return first, "-"
    if (
        NAME.fullmatch(first.partition("@")[0] if fleet and " " not in first else first)
        and _stdin_is_redirected()
    ):
        return first, "-"  # a mistyped name must not become the prompt
    return None, first


def _stdin_is_redirected() -> bool:
    return bool(sys.stdin) and stat.S_IFMT(os.fstat(0).st_mode) in (stat.S_IFIFO, stat.S_IFREG)


def _explain_wait(client: Client, session: bodies.SessionView, *, quiet: bool) -> None:
    if session.state == "waiting":
        approvals = client.approvals()
        for approval in approvals:
            what = display.one_line(f"{approval.tool}: {approval.summary[:200]}")
            tell(f"queued behind a turn that waits for approval of {what}")
            tell(_how_to_answer(named_again(client), approval.id, approval.kind))
        if not approvals:
            tell(f"queued behind a dialog; answer it with `ccw attach {client.name}`")
    elif not quiet:
        tell("queued until claude is ready" if session.state == "booting" else "queued behind another turn")


def _events(client: Client, reader: TurnReader) -> Iterator[ev.AnyEvent]:
    """A connection that breaks is made again, but a session that has gone is not waited for."""
    while True:
        with contextlib.closing(reader):
            try:
                reader.connect()
            except Unavailable:
                raise reader.broken_by or CcwError(f"{client.name} ended before the turn did") from None
            yield from iter(reader.next_event, None)
        if reader.is_over:
            return
        time.sleep(RECONNECT_SECONDS)


def _show_progress(client: Client, reader: TurnReader, *, quiet: bool, command: bool) -> None:
    """Shows the turn's events, and whatever holds it up, until it ends."""
    turn_id = reader.turn_id
    pretty = Pretty(colour=display.wants_colour(2), fd=2)
    preview = Preview(2)
    held: ev.AnyEvent | None = None  # the latest words, which belong on stdout alone if they are the answer

    def show(text: str) -> None:
        click.echo(text, nl=False, err=True, color=True)

    try:
        for event in _events(client, reader):
            shown = getattr(event, "turn_id", "") == turn_id and not quiet
            may_be_answer = False
            match event:
                case ev.TurnEnd():
                    shown = False  # the caller reports the result
                case ev.ApprovalRequest() if not event.unasked:
                    shown = True
                case ev.SessionState(activity="dialog"):
                    shown = not command  # the session itself reads and closes a dialog that a command opens
                case ev.Text(role="assistant"):
                    may_be_answer = not event.agent_id
                case ev.Text(tasks=[*tasks]):
                    shown = shown and any(report.cause for report in tasks)
                case ev.Text() | ev.Passthrough(summary=str()) if not event.agent_id:
                    shown = False  # it only repeats what was sent
            # Another printer is asked whether the event shows, since each remembers what it has shown.
            if shown and held and Pretty(colour=False).render(event):
                show(preview.show(held, pretty.render))
                held = None
            if shown and may_be_answer:
                held = event
            elif shown:
                show(preview.show(event, pretty.render))
            if isinstance(event, ev.ApprovalRequest) and not event.unasked:
                show(
                    preview.around(
                        f"ccw: {_how_to_answer(named_again(client), event.approval_id, event.kind)}\n"
                    )
                )
    finally:
        show(preview.erase())


def _how_to_answer(name: str, approval_id: str, kind: object) -> str:
    target = f"{name} --id {approval_id[:8]}"
    answer = " --answer …" if kind == "question" else ""
    return f"waiting for `ccw approve {target}{answer}` or `ccw deny {target}`"
