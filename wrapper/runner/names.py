"""Keeps a command in one project from taking over the session of another that has the same name."""

import os
import zlib
from pathlib import Path

from wrapper.base.checkouts import checkout_of, shared_folder
from wrapper.base.errors import SettingError
from wrapper.store.folder import Recipe, SessionDir, default_name


def named_after(root: Path, folder: Path) -> SessionDir:
    """The folder's session, when no name is given."""
    second_choice = _second_choice(root, folder)
    return second_choice if second_choice.path.exists() else SessionDir(root, default_name(folder))


def _second_choice(root: Path, folder: Path) -> SessionDir:
    """It follows from the whole path, so each run in this folder finds the same one."""
    return SessionDir(root, f"{default_name(folder)[:57]}-{zlib.crc32(os.fsencode(folder)) >> 8:06x}")


def for_run(root: Path, folder: Path, name: str | None) -> SessionDir:
    """A run replaces its name's conversation and starting point, so those must be this folder's own."""
    where = SessionDir(root, name) if name else named_after(root, folder)
    recipe, card = where.read_recipe(), where.read_card()
    owner = recipe.get("folder") or card.get("folder", "")
    if owner == str(folder):
        return where
    # A worktree that was deleted is checked out again. Any other folder that is gone may be this one now.
    is_owned = "branch" in recipe or os.path.isdir(owner)
    if not name:
        return _second_choice(root, folder) if is_owned or recipe else where
    if is_owned and (recipe or card.get("session_id")):
        raise _taken(where, owner, folder)
    return where  # A job that has ended, and that is run under one name wherever it is checked out.


def check_start(where: SessionDir, recipe: Recipe, here: Path, *, is_named: bool, has_orders: bool) -> None:
    """A name alone carries on from anywhere. Orders, such as a prompt, may be meant for the folder here."""
    if not is_named:
        belongs = str(here) in (recipe["origin"], recipe["folder"])
    else:
        belongs = not has_orders or _is_same_project(recipe, here)
    if not belongs:
        raise _taken(where, recipe["origin"], here)


def _is_same_project(recipe: Recipe, here: Path) -> bool:
    origin, checkout = Path(recipe["origin"]), checkout_of(here)
    if here == Path(os.path.expanduser("~")).resolve():
        return True
    if "repository" in recipe and here.is_relative_to(recipe["folder"]):
        return True
    if "repository" in recipe and checkout:
        return shared_folder(checkout).resolve() == Path(recipe["repository"])
    if here.is_relative_to(origin):
        return checkout == checkout_of(origin)
    # A folder above the session's is no other project, unless it is another repository.
    return origin.is_relative_to(here) and checkout in (None, checkout_of(origin))


def _taken(where: SessionDir, owner: str, here: Path) -> SettingError:
    return SettingError(
        f"the name {where.name} belongs to a session in {owner}, and you are in {here}; "
        f"give this one another, or start that one with `ccw start {where.name}`"
    )
