"""What `ccw start` remembers of a session, and the folder or worktree that it gets ready from that."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from wrapper.base.errors import SettingError
from wrapper.claude.arguments import without_conversation
from wrapper.claude.launch.launcher import find_binary
from wrapper.claude.worktrees import made_from
from wrapper.config.remembered import PROTECTING, Flags, from_any_folder
from wrapper.store.folder import Recipe, SessionDir
from wrapper.workspace import worktree_checkout, worktree_removal
from wrapper.workspace.worktree import Worktree, located


def recall(where: SessionDir, here: Path | None) -> Recipe:
    """Empty for a new name. `ccw run` leaves only a folder: its arguments are not stored."""
    recipe = where.read_recipe()
    if not recipe:
        folder = where.read_card().get("folder")
        if not folder:
            return {}
        recipe = Recipe(origin=folder, folder=folder)
    # The card has only the latest, and each new conversation can bring another.
    earlier = recipe.get("claudes_worktrees", [])
    latest = made_from(Path(recipe["folder"]), Path(where.working_folder()))
    if latest and str(latest.path) not in earlier:
        recipe["claudes_worktrees"] = [*earlier, str(latest.path)]
    if worktree := worktree_of(where, recipe):
        _follow_move(recipe, worktree.repository, located(worktree, here).repository)
    return recipe


def _follow_move(recipe: Recipe, old: Path, new: Path) -> None:
    origin = Path(recipe["origin"])
    if origin.is_relative_to(old.parent):
        recipe["origin"] = str(new.parent / origin.relative_to(old.parent))
    recipe["repository"] = str(new)


def updated(before: Recipe, flags: Flags, claude_args: Sequence[str] | None) -> Recipe:
    """What is given now replaces what was remembered. An empty flag forgets a setting."""
    kept = dict(before.get("flags", {}))
    for name, text in flags.items():
        if text:
            kept[name] = from_any_folder(name, text)
        elif text is not None:
            kept.pop(name, None)
    if "/" in (flags.get("claude") or ""):
        kept["claude"] = find_binary(kept["claude"])
    # The protecting settings are kept apart, since `ccw run` has them too.
    kept = {name: text for name, text in kept.items() if name not in (*PROTECTING, "state_dir")}
    arguments = before.get("arguments", []) if claude_args is None else without_conversation(claude_args)
    return before | {"flags": kept, "arguments": arguments}


def worktree_of(where: SessionDir, recipe: Recipe) -> Worktree | None:
    """Only ever the one that ccw made, as its place follows from the session's name."""
    if "branch" not in recipe:
        return None
    return Worktree(where.worktree, Path(recipe["repository"]), recipe["branch"], recipe.get("base", ""))


def plan_worktree(where: SessionDir, recipe: Recipe, base: str) -> None:
    if "branch" in recipe:
        if base and base != recipe.get("base"):
            raise SettingError(f"{where.name} has its worktree already, so --base needs a new name")
        return
    plan = worktree_checkout.plan(Path(recipe["folder"]), where.worktree, where.name, base)
    recipe["repository"] = str(plan.worktree.repository)
    recipe["branch"] = plan.worktree.branch
    recipe["base"] = plan.worktree.base
    recipe["folder"] = os.path.realpath(where.worktree / plan.within)
    recipe["pending"] = "checkout"


def prepare(where: SessionDir, recipe: Recipe, warn: Callable[[str], None]) -> Path:
    """Stores the recipe, and returns its folder, checked out if need be. Hold the name first."""
    worktree = worktree_of(where, recipe)
    if worktree and not worktree.path.exists():
        recipe.setdefault("pending", "setup")
    # Stored first, so that the next `start` or `rm` knows what a kill has left half done.
    where.write_recipe(recipe)
    if worktree:
        _check_out(worktree, recipe, warn)
        where.write_recipe(recipe)
    folder = Path(recipe["folder"])
    if not folder.is_dir():
        raise SettingError(f"{where.name}'s folder {folder} is gone; `ccw rm {where.name}` frees the name")
    return folder


def _check_out(worktree: Worktree, recipe: Recipe, warn: Callable[[str], None]) -> None:
    if recipe.get("pending") == "checkout":
        worktree_removal.remove(worktree)  # whatever an earlier attempt has left
        worktree_checkout.add(worktree)
        recipe["pending"] = "setup"
    elif not worktree.path.exists():
        worktree_checkout.restore(worktree, warn)
    if recipe.get("pending") == "setup":
        worktree_checkout.furnish(worktree, Path(recipe["origin"]), warn)
        if not os.path.isdir(recipe["folder"]):  # The person's folder is not in that commit.
            recipe["folder"] = os.path.realpath(worktree.path)
