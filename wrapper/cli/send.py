"""`ccw send`: one turn, with its progress on stderr and its answer on stdout."""

import os
import stat
import sys

import click

from wrapper.base.errors import CcwError, SettingError
from wrapper.claude.prompt import check_command, check_text
from wrapper.cli.naming import complete_name
from wrapper.cli.options import setting_options
from wrapper.cli.output import say
from wrapper.client.api import Client
from wrapper.client.sessions import choose, known_sessions
from wrapper.client.unix import UnixSocket
from wrapper.config.settings import Settings
from wrapper.protocol import bodies
from wrapper.protocol import events as ev
from wrapper.protocol.decoding import decode
from wrapper.protocol.turns import Turn
from wrapper.store.folder import NAME
from wrapper.text import display
from wrapper.text.escaping import neutralise
from wrapper.text.pretty import Pretty
from wrapper.text.preview import Preview

MAX_TEXT_BYTES = 2 * 1024 * 1024  # the API takes no more
INTERRUPTED = 130


@click.command()
@click.argument("first", metavar="[NAME]", required=False, shell_complete=complete_name)
@click.argument("second", metavar="[TEXT]", required=False)
@click.option("-c", "--command", is_flag=True, help="TEXT is a slash command, such as /compact.")
@click.option("--steer", is_flag=True, help="Add TEXT to the running turn, and return at once.")
@click.option("--no-wait", is_flag=True, help="Print the turn's id, and return at once.")
@click.option("--timeout", type=float, metavar="SECONDS", help="Fail the turn if it runs for longer.")
@click.option("--max-cost-usd", type=float, metavar="DOLLARS", help="Fail the turn once it has cost this.")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress, except what waits for you.")
@setting_options("state_dir")
def send(
    first: str | None,
    second: str | None,
    command: bool,
    steer: bool,
    no_wait: bool,
    timeout: float | None,
    max_cost_usd: float | None,
    quiet: bool,
    settings: Settings,
) -> None:
    """Send a prompt, and print the answer. With no TEXT, or `-`, it is read from stdin.

    It queues behind a running turn. The exit status is 0 if the turn completed, and 1 if it failed.
    """
    if steer and (command or timeout is not None or max_cost_usd is not None):
        raise SettingError("--steer cannot be used with --command, --timeout or --max-cost-usd")
    if max_cost_usd is not None and not 0 < max_cost_usd < float("inf"):
        raise SettingError("--max-cost-usd must be a number of US dollars above 0")
    if timeout is not None and not 0 < timeout < float("inf"):
        raise SettingError("--timeout must be a number of seconds above 0")
    name, text = _name_and_text(settings, first, second)
    client = Client(UnixSocket(choose(settings, name)))
    text = _read_stdin() if text == "-" else text
    try:
        check_command(text := text.strip()) if command else check_text(text)
    except ValueError as error:
        raise SettingError(str(error)) from None
    if steer:
        client.call("POST", "/v1/steer", bodies.Accepted, {"text": text})
        return click.echo(f"{client.name}: added to the running turn", err=True)
    if not command and text.startswith("/") and NAME.fullmatch(text.split()[0][1:]):
        _tell("this goes to the model as words; --command runs a slash command")
    before = client.describe()
    message = {"command" if command else "text": text, "queue": True, "timeoutSeconds": timeout}
    if max_cost_usd:  # a session of an earlier release refuses the field
        message["maxCostUsd"] = max_cost_usd
    turn = client.call("POST", "/v1/messages", Turn, message)
    if no_wait:
        return say(turn.turn_id)
    try:
        if turn.state == "queued":
            _explain_wait(client, before, quiet=quiet)
        ending = _follow(client, turn.turn_id, before.last_seq, quiet=quiet, command=command)
    except KeyboardInterrupt:
        _tell(f"the turn goes on; `ccw interrupt {client.name}` ends the one that is running")
        sys.exit(INTERRUPTED)
    if ending.final_text:
        say(neutralise(ending.final_text).rstrip("\n"))
    if ending.state != "complete":
        raise CcwError(f"the turn failed ({ending.stop_reason}): {display.one_line(ending.error)}")
    return None


def _name_and_text(settings: Settings, first: str | None, second: str | None) -> tuple[str | None, str]:
    if first is None or second is not None:
        return first, "-" if second is None else second
    if any(where.name == first for where in known_sessions(settings)):
        return first, "-"
    if NAME.fullmatch(first) and _stdin_is_redirected():
        return first, "-"  # a mistyped name must not become the prompt
    return None, first


def _stdin_is_redirected() -> bool:
    return bool(sys.stdin) and stat.S_IFMT(os.fstat(0).st_mode) in (stat.S_IFIFO, stat.S_IFREG)


def _read_stdin() -> str:
    if os.isatty(0):
        _tell("type the prompt, then Ctrl-D on a line of its own")
    data = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1) if sys.stdin else b""
    if len(data) > MAX_TEXT_BYTES:
        raise SettingError("the prompt is over 2 MiB; name the file in a prompt, and claude will read it")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeError:
        raise SettingError("stdin is not UTF-8 text") from None


def _explain_wait(client: Client, session: bodies.SessionView, *, quiet: bool) -> None:
    if session.state == "waiting":
        approvals = client.approvals()
        for approval in approvals:
            what = display.one_line(f"{approval.tool}: {approval.summary[:200]}")
            _tell(f"queued behind a turn that waits for approval of {what}")
            _tell(_how_to_answer(client.name, approval.id, approval.kind))
        if not approvals:
            _tell(f"queued behind a dialog; answer it with `ccw attach {client.name}`")
    elif not quiet:
        _tell("queued until claude is ready" if session.state == "booting" else "queued behind another turn")


def _follow(client: Client, turn_id: str, after: int, *, quiet: bool, command: bool) -> ev.TurnEnd | Turn:
    """Shows the turn's progress, and whatever holds it up. Returns how it ended."""
    pretty = Pretty(colour=display.wants_colour(2), fd=2)
    preview = Preview(2)
    held: ev.AnyEvent | None = None  # the latest words, which belong on stdout alone if they are the answer

    def show(text: str) -> None:
        click.echo(text, nl=False, err=True, color=True)

    try:
        for event in map(decode, client.lines(after, deltas=display.can_redraw(2) and not quiet)):
            shown, may_be_answer = getattr(event, "turn_id", "") == turn_id and not quiet, False
            match event:
                case ev.TurnEnd() if event.turn_id == turn_id:
                    return event
                case ev.Gap() if (turn := client.turn(turn_id)).ended:
                    return turn
                case ev.ApprovalRequest():
                    shown = True
                case ev.SessionState(activity="dialog"):
                    shown = not command  # the session itself reads and closes a dialog that a command opens
                case ev.Text(role="assistant"):
                    may_be_answer = not event.agent_id
                case ev.Text() | ev.Passthrough(summary=str()) if not event.agent_id:
                    shown = False  # it only repeats what was sent
            if shown and held and pretty.render(event):
                show(preview.show(held, pretty.render))
                held = None
            if shown and may_be_answer:
                held = event
            elif shown:
                show(preview.show(event, pretty.render))
            if isinstance(event, ev.ApprovalRequest):
                show(preview.around(f"ccw: {_how_to_answer(client.name, event.approval_id, event.kind)}\n"))
    finally:
        show(preview.erase())
    raise CcwError(f"{client.name} ended before the turn did")


def _how_to_answer(name: str, approval_id: str, kind: object) -> str:
    target = f"{name} --id {approval_id[:8]}"
    answer = " --answer …" if kind == "question" else ""
    return f"waiting for `ccw approve {target}{answer}` or `ccw deny {target}`"


def _tell(message: str) -> None:
    click.echo(f"ccw: {message}", err=True)
