"""`ccw run`: supervise one claude in the current folder."""

import contextlib
import dataclasses
import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wrapper.base.checkouts import checkout_of
from wrapper.base.errors import SettingError
from wrapper.cli import task
from wrapper.cli.job import Job
from wrapper.cli.options import WrapsClaude, given_flags, setting_options
from wrapper.cli.output import say, tell
from wrapper.cli.patch_file import PatchFile
from wrapper.cli.terminal import detach_key_option, need_folder, need_terminal
from wrapper.config.settings import TABLE, Settings, with_flags
from wrapper.runner import boot, guards, names
from wrapper.store.folder import SessionDir, state_root

if TYPE_CHECKING:
    from wrapper.protocol.events import SetupEnd


class _Run(WrapsClaude):
    """Only what follows `--` goes to claude, which would take a stray word for a prompt and run it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = tuple(args)
        rest = super().parse_args(ctx, args)
        passed = ctx.params["claude_args"]
        if passed and given[-len(passed) - 1 :] != ("--", *passed) and not ctx.resilient_parsing:
            raise SettingError(
                f"unexpected argument {passed[0]!r}: use --prompt or --name, or put claude's own after --"
            )
        return rest


@click.command(cls=_Run)
@click.option("--name", help="The session's name. The default comes from the folder.")
@click.option("--prompt", help="A first prompt, or - to read it from stdin.")
@click.option(
    "--prompt-file", type=click.Path(allow_dash=True), metavar="FILE", help="Read it from this file."
)
@click.option("--once", is_flag=True, help="Exit after the prompt's turn: 0 if it completed, 1 if it failed.")
@task.timeout_option
@task.schema_option
@task.approval_option
@click.option("--answer", is_flag=True, help="Print only the answer on stdout, and progress on stderr.")
@click.option("--summary", type=click.Path(path_type=Path), metavar="FILE", help="Append a Markdown summary.")
@click.option(
    "--patch", type=click.Path(path_type=Path), metavar="FILE", help="Write the task's exact patch."
)
@click.option("--allow-secrets", is_flag=True, help="Write the patch even if it holds a secret.")
@click.option("--attach", is_flag=True, help="Show claude's own screen in place of the events.")
@detach_key_option
@setting_options(*TABLE)
@click.argument("claude_args", metavar="[-- CLAUDE_ARGS]", nargs=-1, type=click.UNPROCESSED)
def run(
    name: str | None,
    prompt: str | None,
    prompt_file: str | None,
    once: bool,
    timeout: float | None,
    schema: dict[str, Any] | None,
    on_approval: str | None,
    answer: bool,
    summary: Path | None,
    patch: Path | None,
    allow_secrets: bool,
    attach: bool,
    detach_key: str,
    claude_args: Sequence[str],
    settings: Settings,
) -> None:
    """Supervise Claude Code in this folder, and print its events. Arguments after -- go to claude."""
    if attach and (answer or "-" in (prompt, prompt_file)):
        raise SettingError("--attach needs stdin and stdout, so it cannot be used with --answer or -")
    for flag, is_given in (("--answer", answer), ("--summary", summary), ("--patch", patch)):
        if is_given and not once:
            raise SettingError(f"{flag} needs --once")
    if allow_secrets and not patch:
        raise SettingError("--allow-secrets needs --patch")
    prompt = task.read_prompt(prompt, prompt_file)
    if prompt is None and once:
        raise SettingError("--once needs --prompt or --prompt-file")
    if prompt is None and (timeout or on_approval or schema is not None):
        raise SettingError("--timeout, --output-schema and --on-approval need --prompt or --prompt-file")
    if attach:
        need_terminal("--attach")
    if schema is not None:
        _check_schema(schema)
    fields = {"timeout_seconds": timeout, "output_schema": schema, "on_approval": on_approval}
    job = Job(prompt, once, fields, settings.background_seconds)
    if summary:
        from wrapper.cli.summary import Summary

        job.summary = Summary(summary)
    if patch:
        if not checkout_of(need_folder()) and not settings.setup:  # a set-up command may make the clone
            raise SettingError("--patch needs a git repository, and this folder is in none")
        job.patch = PatchFile(patch, allow_secrets=allow_secrets)
    if answer:
        settings = dataclasses.replace(settings, log_format=settings.log_format or "pretty")
    with _events_on_stderr() if answer else contextlib.nullcontext():
        status = supervise(settings, name, claude_args, job, detach_key=detach_key if attach else "")
    if job.turn:
        task.warn_about(job.turn)
        if answer and job.answer:
            say(job.answer)
        if job.patch_failure:
            tell(str(job.patch_failure))
        if answer and status:
            raise task.failure_of(job.turn)
    sys.exit(1 if job.patch_failure else status)


def supervise(
    settings: Settings, name: str | None, claude_args: Sequence[str], job: Job, *, detach_key: str = ""
) -> int:
    """Returns the exit status. With a `detach_key`, this terminal is attached."""
    folder = need_folder()
    where = names.for_run(state_root(settings.state_dir), folder, name)
    protections = guards.for_run(where, given_flags(), fresh=job.once)
    given, settings = settings, with_flags(settings, protections.values)
    if inherited := guards.inherited(given, settings, protections):
        tell(f"{where.name} keeps {inherited}")
    setup = _set_up(where, folder, settings) if settings.setup else None
    once = job.prompt if job.once else None
    with boot.start(settings, folder, where, claude_args, protections, once=once) as started:
        from wrapper.runner import app

        if not detach_key:
            return app.serve(started, job.run, setup=setup)
        from wrapper.cli.commands.attach import in_this_terminal

        companion = in_this_terminal(started.where, detach_key, job.run)
        return app.serve(started, companion, setup=setup, to_stdout=False)


def _set_up(where: SessionDir, folder: Path, settings: Settings) -> "SetupEnd | None":
    from wrapper.client.local.sessions import holds_name
    from wrapper.runner.setup import set_up

    if holds_name(where):  # The start is about to be refused, and the folder is in use.
        return None
    return set_up(settings.setup, folder, folder, settings, tell)


def _check_schema(schema: dict[str, Any]) -> None:
    from wrapper.session.turns.output_schema import examine

    if problem := examine(json.dumps(schema)).problem:
        raise SettingError(f"--output-schema: {problem}")


@contextlib.contextmanager
def _events_on_stderr() -> Iterator[None]:
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)
