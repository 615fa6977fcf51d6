"""What `ccw start` remembers of a session, the worktree that it makes, and the end of both."""

import contextlib
import shutil
from pathlib import Path

from wrapper.base.errors import CcwError, SettingError
from wrapper.session.workplace import plan_next_run
from wrapper.store.folder import Recipe, SessionDir
from wrapper.workspace import worktree as worktrees
from wrapper.workspace.branch import branch_of
from wrapper.workspace.worktree import Worktree


def recall(where: SessionDir) -> Recipe:
    """Empty for a new name. `ccw run` leaves only a folder: its arguments are not stored."""
    if recipe := where.read_recipe():
        return recipe
    folder = where.read_card().get("folder")
    return Recipe(origin=folder, folder=folder) if folder else {}


def prepare(where: SessionDir, recipe: Recipe, *, worktree: bool, fresh: bool, keeps_mode: bool) -> Path:
    """Gets the folder and the card ready, and returns the folder. Hold the name first."""
    if made := worktree_of(where):
        worktrees.restore(made)
    elif worktree:
        made, inside = worktrees.add(Path(recipe["folder"]), where.worktree, where.name)
        recipe["folder"] = str(inside.resolve())
        recipe["repository"], recipe["branch"] = str(made.repository), made.branch
    where.write_recipe(recipe)
    folder = Path(recipe["folder"])
    if not folder.is_dir():
        raise SettingError(
            f"{where.name}'s folder {folder} is gone; `ccw rm {where.name}` forgets the session"
        )
    plan_next_run(where, fresh=fresh, keeps_mode=keeps_mode)
    return folder


def worktree_of(where: SessionDir) -> Worktree | None:
    """Only ever the one that ccw made, as its place follows from the session's name."""
    recipe = where.read_recipe()
    return (
        Worktree(where.worktree, Path(recipe["repository"]), recipe["branch"]) if "branch" in recipe else None
    )


def forget(where: SessionDir, *, force: bool) -> list[str]:
    """Removes the session and its worktree, and returns the branches that are kept. Hold the name first."""
    kept = []
    if worktree := worktree_of(where):
        try:
            risks = [] if force else worktrees.work_at_risk(worktree)
        except CcwError as error:
            risks = [f"files that cannot be checked ({error})"]
        if risks:
            raise CcwError(
                f"{where.name} has {' and '.join(risks)} in {worktree.path}; "
                f"commit and merge {branch_of(str(worktree.path)) or 'that work'}, or use --force"
            )
        kept = worktrees.remove(worktree, force=force)
    try:
        with contextlib.suppress(OSError):
            where.socket.unlink()
        shutil.rmtree(where.path)
    except OSError as error:
        raise CcwError(f"cannot remove {error.filename}: {error.strerror}") from None
    return kept
