"""`ccw run`: supervise one claude in the current folder."""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from wrapper.base.errors import SettingError
from wrapper.claude.prompt import check_text
from wrapper.cli.options import setting_options
from wrapper.cli.terminal import detach_key_option, need_folder, need_terminal
from wrapper.config.settings import TABLE, Settings
from wrapper.runner import boot

if TYPE_CHECKING:
    from wrapper.session.manager import Session

NEEDED_SECONDS, OPTIONAL_SECONDS = 600.0, 30.0


class _Run(click.Command):
    """Only what follows `--` goes to claude, which would take a stray word for a prompt and run it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = tuple(args)
        try:
            rest = super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            raise click.UsageError(f"{error.format_message()} claude's options go after --.", ctx) from None
        passed = ctx.params["claude_args"]
        if passed and given[-len(passed) - 1 :] != ("--", *passed) and not ctx.resilient_parsing:
            raise SettingError(
                f"unexpected argument {passed[0]!r}: use --prompt or --name, or put claude's own after --"
            )
        return rest


@click.command(cls=_Run)
@click.option("--name", help="The session's name. The default comes from the folder.")
@click.option("--prompt", help="A first prompt.")
@click.option("--once", is_flag=True, help="Exit after the prompt's turn: 0 if it completed, 1 if it failed.")
@click.option("--attach", is_flag=True, help="Show claude's own screen in place of the events.")
@detach_key_option
@setting_options(*TABLE)
@click.argument("claude_args", metavar="[-- CLAUDE_ARGS]", nargs=-1, type=click.UNPROCESSED)
def run(
    name: str | None,
    prompt: str | None,
    once: bool,
    attach: bool,
    detach_key: str,
    claude_args: Sequence[str],
    settings: Settings,
) -> None:
    """Supervise Claude Code in this folder, and print its events. Arguments after -- go to claude."""
    if once and prompt is None:
        raise SettingError("--once needs --prompt")
    try:
        if prompt is not None:
            check_text(prompt)
    except ValueError as error:
        raise SettingError(f"--prompt: {error}") from None
    if attach:
        need_terminal("--attach")
    sys.exit(
        supervise(settings, name, claude_args, prompt, once=once, detach_key=detach_key if attach else "")
    )


def supervise(
    settings: Settings,
    name: str | None,
    claude_args: Sequence[str],
    prompt: str | None,
    *,
    once: bool,
    detach_key: str = "",
) -> int:
    """Returns the exit status. With a `detach_key`, this terminal is attached."""

    async def send_prompt(session: "Session") -> int:
        if prompt is None or session.stop_requested.is_set():
            return int(once)
        turn_id = session.submit(
            prompt,
            caller=user(os.getuid()),
            queue=True,
            lingers=lingers if once else None,
            traceparent=os.environ.get("TRACEPARENT", "") if once else "",
        )
        if not once:
            return 0
        await session.turns.ended(turn_id)
        session.stop()
        turn = session.turns.get(turn_id)
        return 0 if turn and turn.state == "complete" else 1

    with boot.start(settings, need_folder(), name, claude_args, fresh=once) as started:
        from wrapper.api.callers import user
        from wrapper.runner import app
        from wrapper.session.messages import Linger

        limit = settings.background_seconds
        lingers = Linger(limit or NEEDED_SECONDS, limit or OPTIONAL_SECONDS)

        if not detach_key:
            return app.serve(settings, started, send_prompt)
        from wrapper.cli.attach import in_this_terminal

        companion = in_this_terminal(started.where, detach_key, send_prompt)
        return app.serve(settings, started, companion, to_stdout=False)
