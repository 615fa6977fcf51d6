"""`ccw start`: a session in the background."""

import contextlib
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wrapper.base.errors import INTERRUPTED, CcwError, SettingError
from wrapper.claude import arguments as args
from wrapper.claude.launch import modes
from wrapper.cli.naming import complete_known_name
from wrapper.cli.options import WrapsClaude, given_flags, not_empty, setting_options
from wrapper.cli.output import say, tell
from wrapper.cli.task import read_prompt
from wrapper.cli.terminal import current_folder, need_folder
from wrapper.client.errors import Gone, Unresponsive
from wrapper.client.transport.unix import UnixSocket
from wrapper.config.settings import TABLE, Settings
from wrapper.runner import names
from wrapper.runner.starting import Start
from wrapper.store.folder import SessionDir, state_root
from wrapper.text import display
from wrapper.text.escaping import neutralise

if TYPE_CHECKING:
    from wrapper.runner.forking import Fork

POLL_SECONDS = 0.02
LAST_WORDS_BYTES = 8192


class _Start(WrapsClaude):
    """Splits at `--` itself, since click would take claude's first argument for a missing NAME."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["claude_args"] = args[split + 1 :] if "--" in args else None
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- CLAUDE_ARGS]"]


@click.command(cls=_Start, short_help="Start a session in the background.")
@click.argument("name", required=False, callback=not_empty, shell_complete=complete_known_name)
@click.option("--prompt", help="A first prompt, or - to read it from stdin.")
@click.option("--worktree", is_flag=True, help="Give the agent a git worktree and a branch of its own.")
@click.option(
    "--base", callback=not_empty, metavar="REF", help="Branch from this, and not from your own commit."
)
@click.option(
    "--from",
    "source",
    metavar="OTHER[@TURN]",
    shell_complete=complete_known_name,
    help="Copy that session's conversation and files after that turn, into a new worktree.",
)
@click.option("--fresh", is_flag=True, help="Begin a new conversation.")
@setting_options(*TABLE)
def start(
    name: str,
    prompt: str | None,
    worktree: bool,
    base: str,
    source: str | None,
    fresh: bool,
    claude_args: Sequence[str] | None,
    settings: Settings,
) -> None:
    """Start a session in the background, and return once it is ready or needs you.

    A known NAME starts again in its own folder, with its arguments and its conversation.
    """
    if source is not None:
        _check_fork(name, base=base, fresh=fresh, claude_args=claude_args or ())
    if base and not worktree:
        raise SettingError("--base needs --worktree")
    prompt = read_prompt(prompt)
    args.check(claude_args or ())
    root, flags = state_root(settings.state_dir), given_flags()
    where = SessionDir(root, name) if name else names.named_after(root, need_folder())
    here = current_folder() if where.path.exists() else need_folder()

    has_orders = any([prompt, worktree, fresh, claude_args, flags["setup"]])
    keeps_mode = not fresh and not modes.is_chosen(claude_args or ())
    try:
        with _fork_of(source, where, here, settings) as fork:
            attempt = Start(where, here, tell, fork)
            if here and not fork:
                names.check_start(where, attempt.recipe, here, is_named=bool(name), has_orders=has_orders)
            attempt.configure(settings, flags, claude_args)
            pid = attempt.launch(worktree=worktree, base=base, fresh=fresh, keeps_mode=keeps_mode)
        if fork:
            tell(f"{where.name} goes on from {fork.source.label}")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    try:
        _await_boot(where, pid, prompt)
    except CcwError:
        attempt.undo()
        raise
    except KeyboardInterrupt:
        tell(f"{where.name} may go on starting; `ccw stop {where.name}` ends it")
        sys.exit(INTERRUPTED)


def _check_fork(name: str, *, base: str, fresh: bool, claude_args: Sequence[str]) -> None:
    if not name:
        raise SettingError("--from needs a NAME for the new session")
    if base or fresh:
        raise SettingError(
            f"--from brings a base and a conversation, so {'--base' if base else '--fresh'} cannot be used"
        )
    if args.for_resuming(claude_args) != list(claude_args):
        raise SettingError(
            "--from brings a conversation and a worktree, so claude's arguments cannot choose one"
        )


def _fork_of(
    source: str | None, where: SessionDir, here: Path | None, settings: Settings
) -> contextlib.AbstractContextManager["Fork | None"]:
    if source is None:
        return contextlib.nullcontext()
    if where.path.exists():
        raise SettingError(f"there is a session named {where.name}, and --from needs a new name")
    from wrapper.cli.forking import fork_of  # Any other start launches claude sooner without it.

    return fork_of(source, where, here, settings)


def _await_boot(where: SessionDir, pid: int, prompt: str | None) -> None:
    from wrapper.client.api import Client  # loads while claude boots
    from wrapper.protocol.bodies import MessageRequest

    client, view = Client(UnixSocket(where)), None
    while not view or view.state not in ("ready", "busy", "waiting"):
        time.sleep(POLL_SECONDS)
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            raise _failure(where, os.waitstatus_to_exitcode(status))
        with contextlib.suppress(Gone, Unresponsive):
            view = client.describe() if where.read_card().get("pid") == pid else None
    if view.unknown_price:
        tell("claude does not know a model of this session, so its costs are guesses, also for a cap")
    if prompt is not None:
        client.submit(MessageRequest(prompt, queue=True))
    place = display.one_line(display.from_home(view.folder) + f" on {view.branch}" * bool(view.branch))
    loss = where.read_card().get("loss")
    if loss:
        place += ", with a new conversation"
        tell(f"the agent remembers nothing of its earlier turns: {display.one_line(loss)}")
    if view.activity == "dialog":
        say(f"{where.name}: waiting in {place}")
        tell(
            "claude shows a dialog, such as a login or whether to trust this folder. "
            f"Answer it with `ccw attach {where.name}`, and leave again with Ctrl-]"
        )
    else:
        say(f"{where.name}: {'ready' if prompt is None else 'working'} in {place}")


def _failure(where: SessionDir, status: int) -> CcwError:
    """The session's last line says why it ended."""
    said = ""
    with contextlib.suppress(OSError):
        said = Path(where.stderr).read_bytes()[-LAST_WORDS_BYTES:].decode(errors="replace")
    why = (
        neutralise(said.strip().rpartition("\n")[2].removeprefix("ccw: ")) or f"it ended with status {status}"
    )
    if status == SettingError.exit_status:
        return SettingError(f"{where.name} did not start: {why}")
    names_its_cause = "ccw doctor" in why or "the backup" in why
    advice = "" if names_its_cause else "; check claude's arguments, or run `ccw doctor`"
    return CcwError(f"{where.name} did not start: {why}{advice}")
