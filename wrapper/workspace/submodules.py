"""Checks out the submodules of a new worktree."""

from collections.abc import Callable
from pathlib import Path

from wrapper.workspace.git import GitError, ask, git
from wrapper.workspace.repositories import in_repository, is_repository

_FROM_A_FOLDER = ("-c", "protocol.file.allow=always")


def check_out_submodules(checkout: Path, shared: Path, warn: Callable[[str], None]) -> None:
    """`shared` is git's folder of the person's checkout, which has their own clone of each submodule."""
    listed = ask(checkout, "config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    for entry in filter(None, listed.split("\0")):
        key, _, path = entry.partition("\n")
        name = key.removeprefix("submodule.").removesuffix(".path")
        commit = ask(checkout, "rev-parse", "--verify", "--quiet", f":0:{path}")
        if not commit or not (checkout / path).is_dir():  # It was removed, or the checkout is sparse.
            continue
        twin, link = shared / "modules" / name, checkout / path / ".git"
        if not link.exists():
            _check_out(checkout, name, path, twin if _has_commit(twin, commit) else None, warn)
        if link.exists():  # `update = none` leaves a submodule out.
            check_out_submodules(checkout / path, twin, warn)


def _check_out(checkout: Path, name: str, path: str, twin: Path | None, warn: Callable[[str], None]) -> None:
    submodule = ("--literal-pathspecs", "submodule", "--quiet")
    update = (*submodule, "update", "--init", "--force", "--", path)
    if twin:
        # The person's clone needs no network, and also has the commits that they have not pushed.
        git(checkout, *submodule, "init", "--", path)
        git(checkout, *_FROM_A_FOLDER, "-c", f"submodule.{name}.url={twin}", *update)
        _adopt_remote(checkout / path, twin)
        return
    try:
        git(checkout, *update)
    except GitError as error:  # The person does without it too, and may have no access to it.
        warn(f"the submodule {path} is not checked out ({error})")


def _has_commit(repository: Path, commit: str) -> bool:
    if not is_repository(repository):
        return False
    return bool(in_repository(repository, "rev-list", "--ignore-missing", "--max-count=1", commit, "--"))


def _adopt_remote(submodule: Path, twin: Path) -> None:
    """The agent's fetches and pushes must go where the person's do, and not into the person's clone."""
    url = ask(Path("/"), "config", "--file", str(twin / "config"), "remote.origin.url")
    if url and (submodule / ".git").exists():
        git(submodule, "config", "remote.origin.url", url)
        options = ("--quiet", "--prune", "--no-recurse-submodules", "--update-shallow")
        branches = "+refs/remotes/origin/*:refs/remotes/origin/*"
        git(submodule, *_FROM_A_FOLDER, "fetch", *options, str(twin), branches)
