"""An agent's worktree, and where its repository and its branch are now."""

import contextlib
import itertools
import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wrapper.base.checkouts import checkout_of, private_folder, shared_folder
from wrapper.workspace.git import ask, commit_of, git
from wrapper.workspace.repositories import contents_of, in_repository, is_linked, is_repository

# The search for a repository that has moved ends after this many folders, which takes about 0.3 s.
MAX_SEARCHED = 5000


class Worktree(NamedTuple):
    path: Path
    repository: Path  # git's own folder, which all of its worktrees share
    branch: str  # the one that was made with it
    base: str = ""  # the ref that it branched from, if that is known


def entry_of(worktree: Worktree) -> Path | None:
    """The repository's record of the worktree. It has its HEAD, index and submodules, and outlives it."""
    for link in worktree.repository.glob("worktrees/*/gitdir"):
        with contextlib.suppress(OSError):
            named = link.parent / os.fsdecode(link.read_bytes()).strip()
            if named.parent.resolve() == worktree.path.resolve():
                return link.parent
    return None


def lock_of(worktree: Worktree) -> str | None:
    """The reason that was given to `git worktree lock`, which may be empty. None if it is not locked."""
    entry = entry_of(worktree)
    if entry and (entry / "locked").exists():
        return (entry / "locked").read_text(errors="replace").strip()
    return None


def located(worktree: Worktree, here: Path | None) -> Worktree:
    """Follows a repository that has moved, and mends the links to it. `here` is where the person is."""
    candidates: Iterator[Path] = itertools.chain(
        [shared_folder(worktree.path), worktree.repository], _repositories_near(worktree, here)
    )
    for repository in candidates:
        found = worktree._replace(repository=repository.resolve())
        if entry_of(found):
            if found.repository != worktree.repository:
                _mend_links(found)
            return found
    return worktree


def _repositories_near(worktree: Worktree, here: Path | None) -> Iterator[Path]:
    if here and (checkout := checkout_of(here)):
        yield shared_folder(checkout)
    if is_repository(worktree.repository):
        return
    # A project is most often renamed, or moved a short way. So the search widens from where it was.
    waiting = deque([next(place for place in worktree.repository.parents if place.is_dir())])
    seen = set(waiting)
    while waiting and len(seen) < MAX_SEARCHED:
        folder = waiting.popleft()
        neighbours = [folder.parent]
        if os.path.exists(folder / ".git"):
            yield shared_folder(folder)
        elif folder != folder.parent:  # The root leads to the system's folders and to network mounts.
            neighbours = [*_visible_folders(folder), folder.parent]
        waiting.extend(place for place in neighbours if place not in seen)
        seen.update(neighbours)


def _visible_folders(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            folders = [entry for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []
    return [Path(entry.path) for entry in folders if not entry.name.startswith(".")]


def _mend_links(worktree: Worktree) -> None:
    """`git worktree repair` would leave the links of the submodules broken."""
    for checkout in contents_of(worktree.path).checkouts:
        old = private_folder(checkout)
        if old.exists():
            continue
        # The link's end is the same in the new place: worktrees/NAME, and for a submodule more.
        ends = [Path(*old.parts[at:]) for at, part in enumerate(old.parts) if part == "worktrees"]
        for new in (worktree.repository / end for end in ends):
            if new.is_dir():
                link(checkout, new)
                break


def link(checkout: Path, private: Path) -> None:
    """Makes the folder a checkout of what git keeps in `private`."""
    (checkout / ".git").write_bytes(b"gitdir: " + os.fsencode(private) + b"\n")
    if not is_linked(checkout):
        git(Path("/"), "config", "--file", str(private / "config"), "core.worktree", str(checkout))


def branch_now(worktree: Worktree) -> str:
    """Its branch under the name that it has today, or "" if it was deleted."""
    if commit_of(worktree.repository, f"refs/heads/{worktree.branch}"):
        return worktree.branch
    # A branch takes its reflog along through every renaming. The newest entry is listed first.
    renamed = f"--grep-reflog=renamed refs/heads/{worktree.branch} to "
    options = ("--walk-reflogs", "--branches", "--fixed-strings", "--no-show-signature", "--format=%gD")
    newest = ask(worktree.repository, "log", *options, renamed).partition("\n")[0]
    return newest.rpartition("@{")[0].removeprefix("refs/heads/")


def free_branch(repository: Path, wanted: str) -> str:
    """That name, or with a number if it is taken. git has no room for both `a` and `a/b`."""
    taken = in_repository(repository, "for-each-ref", "--format=%(refname:strip=2)", "refs/heads").split()
    if any(wanted.startswith(f"{branch}/") for branch in taken):
        wanted = wanted.replace("/", "-")
    names = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
    return next(name for name in names if not any(f"{branch}/".startswith(f"{name}/") for branch in taken))
