"""The end of a session: its worktree and its state folder go, and its log and costs are put aside."""

import contextlib
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from wrapper.base.checkouts import shared_folder
from wrapper.base.errors import CcwError
from wrapper.claude import worktrees as claudes
from wrapper.config.settings import Settings
from wrapper.runner import guards, recipes, restoring
from wrapper.store import removed
from wrapper.store.folder import SessionDir
from wrapper.text.display import one_line
from wrapper.workspace import worktree_removal
from wrapper.workspace.worktree import Worktree, lock_of
from wrapper.workspace.worktree_risks import work_at_risk

if TYPE_CHECKING:
    from wrapper.backup.bucket import Bucket

MAX_NAMED_RISKS = 8


def worktrees_of(where: SessionDir, others: list[SessionDir], here: Path | None) -> list[Worktree]:
    """Those that go with the session: ccw's, and claude's unless another session has worked there too."""
    recipe = recipes.recall(where, here)
    made = recipes.worktree_of(where, recipe)
    found = [made] if made else []
    for name in recipe.get("claudes_worktrees", []):
        own = claudes.made_from(Path(recipe["folder"]), Path(name))
        if own and not any(Path(other.working_folder()).is_relative_to(name) for other in others):
            repository = shared_folder(own.path if own.path.exists() else own.checkout)
            found.append(Worktree(own.path, repository.resolve(), own.branch))
    return found


def backup_of(where: SessionDir, settings: Settings) -> "Bucket | None":
    """The session's backup, if it has one in the store that is given now, or else in the one that it used."""
    url = settings.backup_url or guards.recall(where).values.get("backup_url")
    if not url:
        return None
    restoring.need_backup_extra()
    from wrapper.backup.bucket import Bucket

    bucket = Bucket(url, where.name, secret="")  # Listing and deleting need no key.
    return bucket if bucket.newest_number() else None


def remove(where: SessionDir, worktrees: list[Worktree], *, force: bool, forget: bool) -> list[str]:
    """Returns in words what it has kept of the worktrees. Hold the name first."""
    # Nobody has worked in a worktree whose checkout was cut short.
    is_half_made = where.read_recipe().get("pending") == "checkout"
    for worktree in worktrees:
        if not force and not (is_half_made and worktree.path == where.worktree):
            _refuse_to_lose_work(where, worktree)
    kept = []
    for worktree in worktrees:
        kept += worktree_removal.remove(worktree)
    if not forget:
        removed.keep(where)
    delete_folder(where)
    return kept


def _refuse_to_lose_work(where: SessionDir, worktree: Worktree) -> None:
    try:
        risks = work_at_risk(worktree)
    except (CcwError, OSError) as error:
        risks = [f"files that cannot be checked ({error})"]
    if len(risks) > MAX_NAMED_RISKS:
        risks[MAX_NAMED_RISKS:] = ["more"]
    if risks:
        raise CcwError(
            f"{where.name} has {one_line(' and '.join(risks))}; its worktree is {worktree.path}; "
            "commit and merge or push that work, "
            "or use --force, which keeps every commit and discards uncommitted files"
        )
    lock = lock_of(worktree)
    if lock is not None and not claudes.is_own_lock(lock):
        raise CcwError(f"{worktree.path} is locked; run `git worktree unlock` on it, or use --force")


def delete_folder(where: SessionDir) -> None:
    try:
        with contextlib.suppress(OSError):
            where.socket.unlink()
        shutil.rmtree(where.path)
    except OSError as error:
        raise CcwError(f"cannot remove {error.filename}: {error.strerror}") from None
