"""Brings a new worktree to the state that another checkout was in: its commits, its files and its index."""

import contextlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from wrapper.base.checkouts import private_folder
from wrapper.base.errors import CcwError
from wrapper.workspace.git import GitError, ask, commit_of
from wrapper.workspace.snapshots import trees
from wrapper.workspace.snapshots.file_changes import FileChanges
from wrapper.workspace.snapshots.scanner import FileScanner, Snapshot
from wrapper.workspace.snapshots.standing import MAX_STAGED_FILES, Standing
from wrapper.workspace.snapshots.store import Store, quiet_git
from wrapper.workspace.submodules import check_out_submodules
from wrapper.workspace.worktree import Worktree
from wrapper.workspace.worktree_removal import fetch_from_clone


class CheckoutState(NamedTuple):
    snapshot: Snapshot
    standings: dict[str, Standing]  # by each repository's path

    @property
    def commit(self) -> str:
        return self.standings[""].heads[0]

    def check(self, repository: Path) -> None:
        """Raises CcwError if a worktree of this repository cannot be brought to it."""
        if not self.standings[""].heads:
            raise CcwError("its repository had no commit yet")
        for commit in self.standings[""].heads:
            if not commit_of(repository, commit):
                raise CcwError(f"it was at the commit {commit}, which {repository} does not have")
        for standing in self.standings.values():
            if standing.is_rebasing:
                raise CcwError("git was in the middle of a rebase")
            if standing.staged is None and len(standing.heads) > 1:
                raise CcwError(f"git was in the middle of a merge of more than {MAX_STAGED_FILES} files")


class Replica:
    """The worktree must be new, and at the state's commit. The store must be able to read the snapshot."""

    def __init__(
        self, state: CheckoutState, store: Store, worktree: Worktree, warn: Callable[[str], None]
    ) -> None:
        self._snapshot = state.snapshot
        self._standings = state.standings
        self._store = store
        self._worktree = worktree
        self._root = worktree.path.resolve()
        self._warn = warn

    def make(self) -> None:
        check_out_submodules(self._worktree.path, self._worktree.repository, self._warn)
        for path in sorted(self._standings.keys() - {""}):  # Each comes after the one that it lies in.
            self._move_inner_repository(path)
        self._write_files()
        for path in self._standings:
            self._stage(path)

    def _move_inner_repository(self, path: str) -> None:
        """A submodule, or a repository that was cloned or made there, can have commits of its own."""
        standing = self._standings[path]
        checkout = self._root / path
        if checkout.resolve() != checkout or checkout.is_file():
            raise CcwError(f"{path} was a repository, and its commit has a file or a link there")
        original = Path(self._snapshot.repositories[path]).parent
        if not (checkout / ".git").exists():
            checkout.mkdir(parents=True, exist_ok=True)
            quiet_git(checkout, "init", "--quiet")
            url = ask(Path("/"), "config", "--file", str(original / "config"), "remote.origin.url")
            if url:
                quiet_git(checkout, "remote", "add", "--", "origin", url)
        missing = [commit for commit in standing.heads if not commit_of(checkout, commit)]
        if missing:
            try:
                fetch_from_clone(private_folder(checkout).resolve(), original, missing)
            except GitError as error:
                raise CcwError(f"the commits of {path} cannot be read any more ({error})") from None
        if standing.heads:
            place = ("-B", standing.branch) if standing.branch else ("--detach",)
            options = ("--quiet", "--force", "--no-recurse-submodules")
            quiet_git(checkout, "checkout", *options, *place, standing.heads[0])

    def _write_files(self) -> None:
        with contextlib.closing(FileScanner(self._store, self._root, self._store.path)) as scanner:
            checked_out = scanner.take()
        differences = trees.differences(self._store, checked_out.tree, self._snapshot.tree)
        # A snapshot has a submodule's own entry only if it was not checked out. Here it is, and stays so.
        unfilled = {
            os.fsdecode(found.path) for found in differences if found.new and not found.new.has_content
        }
        others = checked_out.repositories.keys() - self._standings.keys()
        for path in others:
            if not any(Path(path).is_relative_to(submodule) for submodule in unfilled):
                shutil.rmtree(self._root / path, ignore_errors=True)  # The source had deleted it.
        changes = FileChanges(self._root, differences, lambda _: True, others & unfilled)
        changes.carry_out(self._store)
        for found in differences:
            if found.new and found.new.is_stand_in:
                self._copy_large_file(os.fsdecode(found.path), found.new)

    def _copy_large_file(self, path: str, stand_in: trees.TreeEntry) -> None:
        """A snapshot does not hold it, but can tell whether the source's is still the same."""
        original = Path(self._snapshot.root, path)
        copy = self._root / path
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            is_unchanged = trees.stand_in_for(original.lstat(), len(stand_in.id)) == stand_in
            if is_unchanged and copy.parent.resolve() == copy.parent:
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.unlink(missing_ok=True)
                shutil.copy2(original, copy, follow_symlinks=False)
                return
        self._warn(f"{path} is not as it was: no snapshot could hold it, and the source's has changed since")

    def _stage(self, path: str) -> None:
        standing = self._standings[path]
        checkout = self._root / path
        if standing.staged is None:
            self._warn(f"more than {MAX_STAGED_FILES} files were staged in {checkout}, and are not now")
        elif standing.staged:
            self._copy_staged_contents(checkout, standing.staged)
            quiet_git(checkout, "update-index", "-z", "--index-info", stdin=os.fsencode(standing.staged))
        if len(standing.heads) > 1:
            merging = "".join(f"{commit}\n" for commit in standing.heads[1:])
            (private_folder(checkout) / "MERGE_HEAD").write_text(merging)

    def _copy_staged_contents(self, checkout: Path, staged: str) -> None:
        entries = [trees.TreeEntry(*line.split()[:2]) for line in staged.split("\0")[:-1]]
        blobs = {entry.id for entry in entries if entry.has_content and entry.mode != "0"}
        if self._store.sizes(blobs).keys() != blobs:
            raise CcwError(f"git no longer has the files that were staged in {checkout}")
        if blobs:
            pack = self._store.git("pack-objects", "--quiet", "--stdout", stdin="\n".join(blobs).encode())
            quiet_git(checkout, "unpack-objects", "-q", stdin=pack)
