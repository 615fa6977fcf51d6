"""`ccw rm`: forget ended sessions."""

from collections.abc import Sequence
from pathlib import Path

import click

from wrapper.base.errors import CcwError
from wrapper.cli.naming import complete_known_name, for_each
from wrapper.cli.options import setting_options
from wrapper.cli.output import say
from wrapper.client.local.sessions import choose, holds_name, known_sessions
from wrapper.config.settings import Settings
from wrapper.runner.recipes import forget, worktree_of
from wrapper.store.folder import SessionDir


@click.command(short_help="Forget an ended session, and remove its worktree.")
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=complete_known_name)
@click.option("-f", "--force", is_flag=True, help="Also when its worktree has uncommitted or unmerged work.")
@setting_options("state_dir")
def rm(names: Sequence[str], force: bool, settings: Settings) -> None:
    """Delete an ended session's history, and the worktree that `ccw start --worktree` made for it."""

    def remove(where: SessionDir) -> None:
        if holds_name(where):
            raise CcwError(f"{where.name} is running; end it first with `ccw stop {where.name}`")
        for other in known_sessions(settings) if worktree_of(where) else ():
            if Path(other.working_folder()).is_relative_to(where.worktree.resolve()) and holds_name(other):
                raise CcwError(f"{other.name} is running in {where.name}'s worktree; stop it first")
        with where.claimed():
            kept = forget(where, force=force)
        say(f"{where.name}: removed" + "".join(f"; its branch {branch} is kept" for branch in kept))

    for_each([choose(settings, name) for name in dict.fromkeys(names)], remove)
