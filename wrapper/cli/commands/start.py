"""`ccw start`: a session in the background."""

import contextlib
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import click

from wrapper.base.errors import INTERRUPTED, CcwError, SettingError
from wrapper.claude import arguments as args
from wrapper.claude.launch import modes
from wrapper.claude.launch.launcher import find_binary
from wrapper.cli.naming import complete_known_name
from wrapper.cli.options import WrapsClaude, setting_options
from wrapper.cli.output import say, tell
from wrapper.cli.task import read_prompt
from wrapper.cli.terminal import need_folder
from wrapper.client.errors import Gone, Unresponsive
from wrapper.client.transport.unix import UnixSocket
from wrapper.config.settings import TABLE, Settings, with_flags
from wrapper.config.variables import variable
from wrapper.runner import recipes
from wrapper.runner.background import run_in_background
from wrapper.store.folder import Recipe, SessionDir, default_name, state_root
from wrapper.text import display
from wrapper.text.escaping import neutralise

# Nobody looks at this session's terminal, so it waits for a person and tells them.
DEFAULTS = {"approval_seconds": "0", "notify": "desktop"}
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
@click.argument("name", required=False, shell_complete=complete_known_name)
@click.option("--worktree", is_flag=True, help="Give the agent a git worktree and a branch of its own.")
@click.option("--prompt", help="A first prompt, or - to read it from stdin.")
@click.option("--fresh", is_flag=True, help="Begin a new conversation.")
@setting_options(*TABLE)
def start(
    name: str | None,
    worktree: bool,
    prompt: str | None,
    fresh: bool,
    claude_args: Sequence[str] | None,
    settings: Settings,
) -> None:
    """Start a session in the background, and return once it is ready or needs you.

    A known NAME starts again in its own folder, with its arguments and its conversation.
    """
    prompt = read_prompt(prompt)
    where = SessionDir(state_root(settings.state_dir), name or default_name(need_folder()))
    args.check(claude_args or ())
    is_new, before = not where.path.exists(), recipes.recall(where)
    recipe = _recipe(where, before, claude_args, is_named=bool(name))
    arguments = recipe["arguments"] if claude_args is None else claude_args
    unset = {name: text for name, text in DEFAULTS.items() if not os.environ.get(variable(name), "").strip()}
    settings = with_flags(settings, unset | recipe["flags"])
    settings = with_flags(settings, {"claude": find_binary(settings.claude)})

    has_claimed = False
    try:
        with where.claimed() as lock:
            has_claimed = True
            keeps_mode = not fresh and not modes.is_chosen(claude_args or ())
            folder = recipes.prepare(where, recipe, worktree=worktree, fresh=fresh, keeps_mode=keeps_mode)
            pid = run_in_background(settings, where, lock, folder, arguments)
        _await_boot(where, pid, prompt)
    except CcwError:
        if has_claimed:
            _undo(where, before, is_new=is_new)
        raise
    except KeyboardInterrupt:
        tell(f"{where.name} may go on starting; `ccw stop {where.name}` ends it")
        sys.exit(INTERRUPTED)


def _recipe(
    where: SessionDir, before: Recipe, claude_args: Sequence[str] | None, *, is_named: bool
) -> Recipe:
    """What is given now replaces what was remembered."""
    if not before:
        before = Recipe(origin=str(need_folder()), folder=str(need_folder()))
    elif not is_named and str(need_folder()) not in (before["origin"], before["folder"]):
        raise SettingError(
            f"the name {where.name} belongs to a session in {before['origin']}; "
            f"give this one another, or start that one with `ccw start {where.name}`"
        )
    given = click.get_current_context().params
    flags = {name: given[name] for name in TABLE if given.get(name) and name != "state_dir"}
    # The next start may be from another folder.
    if "secret_files" in flags:
        flags["secret_files"] = ",".join(map(str, TABLE["secret_files"]["parse"](flags["secret_files"])))
    if "/" in flags.get("claude", ""):
        flags["claude"] = find_binary(flags["claude"])
    arguments = before.get("arguments", []) if claude_args is None else args.without_conversation(claude_args)
    return before | {"flags": before.get("flags", {}) | flags, "arguments": arguments}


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
    if prompt is not None:
        client.submit(MessageRequest(prompt, queue=True))
    place = display.one_line(display.from_home(view.folder) + f" on {view.branch}" * bool(view.branch))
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
    advice = "" if "ccw doctor" in why else "; check claude's arguments, or run `ccw doctor`"
    return CcwError(f"{where.name} did not start: {why}{advice}")


def _undo(where: SessionDir, before: Recipe, *, is_new: bool) -> None:
    """A start that failed leaves no session behind, and no arguments that would fail the next one too."""
    with contextlib.suppress(CcwError), where.claimed():
        if is_new:
            recipes.forget(where, force=False)
        elif recipe := where.read_recipe():
            earlier = Recipe(flags=before.get("flags", {}), arguments=before.get("arguments", []))
            where.write_recipe(recipe | earlier)
