"""`ccw rm`: remove ended sessions."""

from collections.abc import Sequence
from pathlib import Path

import click

from wrapper.base.errors import CcwError
from wrapper.cli.naming import complete_known_name, for_each
from wrapper.cli.options import setting_options
from wrapper.cli.output import say
from wrapper.cli.terminal import current_folder
from wrapper.client.local.plain_claudes import plain_claudes
from wrapper.client.local.sessions import choose, holds_name, known_sessions
from wrapper.config.settings import Settings
from wrapper.runner import removal
from wrapper.store import removed
from wrapper.store.folder import SessionDir, state_root
from wrapper.text.display import one_line
from wrapper.workspace.worktree import Worktree


@click.command(short_help="Remove an ended session and its worktree.")
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=complete_known_name)
@click.option("-f", "--force", is_flag=True, help="Also when its worktree has uncommitted or unmerged work.")
@click.option(
    "--forget", is_flag=True, help="Also delete its log, costs and backup, even after an earlier rm."
)
@setting_options("state_dir", "backup_url")
def rm(names: Sequence[str], force: bool, forget: bool, settings: Settings) -> None:
    """Free an ended session's name, and remove its worktree.

    `ccw cost` keeps its costs, and `ccw log` keeps its events for 30 days.
    """
    root = state_root(settings.state_dir)
    known = {where.name for where in known_sessions(settings)}
    forgettable = {journal.name for journal in removed.journals(root)} if forget else set()
    backups = {name: removal.backup_of(SessionDir(root, name), settings) for name in names if forget}
    for name in names:
        if name not in forgettable and not backups.get(name):
            choose(settings, name)  # One wrong name stops the command before anything is removed.

    def remove(name: str) -> None:
        kept = _remove(SessionDir(root, name), settings, force=force, forget=forget) if name in known else []
        if forget:
            removed.forget(root, name)
        bucket = backups.get(name)
        if bucket:
            bucket.delete_all()
        say(one_line("; ".join([f"{name}: {'forgotten' if forget else 'removed'}", *kept])))

    removed.expire(root)
    for_each(list(dict.fromkeys(names)), remove)


def _remove(where: SessionDir, settings: Settings, *, force: bool, forget: bool) -> list[str]:
    if holds_name(where):
        raise CcwError(f"{where.name} is running; end it first with `ccw stop {where.name}`")
    with where.claimed():
        others = [other for other in known_sessions(settings) if other.name != where.name]
        worktrees = removal.worktrees_of(where, others, current_folder())
        for worktree in worktrees:
            _check_unused(where, worktree, others)
        return removal.remove(where, worktrees, force=force, forget=forget)


def _check_unused(where: SessionDir, worktree: Worktree, others: list[SessionDir]) -> None:
    folders = {other.name: other.working_folder() for other in others if holds_name(other)}
    folders |= {name: claude.folder for name, claude in plain_claudes().items()}
    for name, folder in folders.items():
        if Path(folder).is_relative_to(worktree.path.resolve()):
            raise CcwError(f"{name} is running in {where.name}'s worktree; stop it first")
