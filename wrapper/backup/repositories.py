"""A git repository's part of the work: its branches, the commits that no remote has, and what is staged."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec import Struct

from wrapper.backup.packs import Pack, as_lines, pack_of
from wrapper.base.checkouts import private_folder, shared_folder
from wrapper.base.errors import CcwError
from wrapper.workspace.git import GitError
from wrapper.workspace.repositories import is_linked
from wrapper.workspace.snapshots.store import Store, quiet_git
from wrapper.workspace.snapshots.trees import Difference, differences

_BRANCH_FACTS = "--format=%(refname)%00%(objectname)%00%(committerdate:unix)%00%(worktreepath)%00"
_RESTORED = "ccw: restored"
# The entries of HEAD's reflog that name a branch which HEAD has been on.
_VISIT = re.compile(rf"\t(?:checkout: moving from (\S+) to (\S+)|{_RESTORED} refs/heads/(\S+))$", re.M)


class Tips(Struct, frozen=True):
    """Where a repository stands."""

    head_branch: str  # a whole ref's name, or empty while HEAD is detached
    head: str  # empty before the first commit
    branches: dict[str, str]  # each one's commit, by its whole name
    staged: str  # the index, as a tree

    def commits(self) -> list[str]:
        return sorted({self.head, *self.branches.values()} - {""})


class SavedRepository(Struct, frozen=True):
    path: str  # in the checkout, and empty for the outermost
    tips: Tips
    bases: list[str]  # the commits that the pack builds on, which a clone must bring


class Repository:
    """Reading writes objects only to the store, and runs none of the repository's hooks."""

    def __init__(self, root: Path, store: Store) -> None:
        self.root = root
        self._store = store
        self._staged: tuple[object, str] = (None, "")  # the latest tree, with the stamp of its index

    @property
    def exists(self) -> bool:
        return os.path.exists(self.root / ".git") and not self.root.is_symlink()

    @property
    def is_submodule(self) -> bool:
        """Whether git keeps it inside the repository around it, as it does one that a clone checks out."""
        return (self.root / ".git").is_file() and "modules" in private_folder(self.root).resolve().parts

    def staged_changes(self) -> list[Difference]:
        tips = self.tips(since=0)
        return differences(self._store, tips.head or self._store.empty_tree(), tips.staged)

    def tips(self, since: float) -> Tips:
        """Beside HEAD's own branch, those count that got a commit `since` then and are nobody else's."""
        head_branch = self._ask("symbolic-ref", "--quiet", "HEAD")
        visited = self._visited_branches()
        branches = {}
        for name, commit, time, checkout in self._branches():
            is_anothers = bool(checkout) or (visited is not None and name not in visited)
            if name == head_branch or (time >= int(since) and not is_anothers):
                branches[name] = commit
        head = branches.get(head_branch) or self._ask("rev-parse", "--verify", "--quiet", "HEAD")
        return Tips(head_branch, head, branches, self._staged_tree(head))

    def published(self) -> list[str]:
        """The commits that a remote is known to have, with all before them."""
        commits = self._words("for-each-ref", "--format=%(objectname)", "refs/remotes")
        git_folder = private_folder(self.root) if self.is_submodule else shared_folder(self.root)
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            # A shallow clone got these from a remote, even if no ref says so.
            commits += (git_folder / "shallow").read_text().split()
        return sorted(set(commits))

    def pack(self, tips: Tips, published: Collection[str]) -> tuple[Pack, list[str]]:
        """All that these tips need beyond the published commits, and the bases on which that builds."""
        revisions = [*tips.commits(), *(f"^{commit}" for commit in published)]
        listed = self._words("rev-list", "--boundary", "--stdin", lines=revisions) if tips.head else []
        boundary = {commit.removeprefix("-") for commit in listed if commit.startswith("-")}
        bases = sorted(boundary | (set(tips.commits()) - set(listed)))
        wanted = [*revisions, tips.staged, *(f"^{base}^{{tree}}" for base in bases)]
        return pack_of(wanted, self._git, self._store), bases

    def check(self, saved: SavedRepository, backed_up: Collection[str]) -> None:
        """Raises CcwError unless `restore` can work and loses no commit.

        The store must hold the saved pack. `backed_up` are the commits that this disk put in the backup.
        """
        for base in saved.bases:
            if not self.exists or not self._ask("rev-parse", "--verify", "--quiet", f"{base}^{{commit}}"):
                raise CcwError(
                    f"cannot restore the backup: it builds on the commit {base}, which {self.root} lacks; "
                    "clone or fetch it first"
                )
        if not self.exists:
            return
        local = self.tips(since=0)
        is_whole_history = bool(saved.tips.head) and not saved.bases
        if is_whole_history and local.head and not self._ask("merge-base", local.head, saved.tips.head):
            raise CcwError(f"cannot restore the backup: it is of another project than {self.root}")
        replaced = [] if local.head_branch else [local.head]
        untouched = []
        for name, commit, _, checkout in self._branches():
            if name not in saved.tips.branches:
                untouched.append(commit)
                continue
            if checkout and name != local.head_branch:
                raise CcwError(f"cannot restore the backup: its branch is checked out in {checkout}")
            replaced.append(commit)
        safe = [*saved.tips.commits(), *backed_up, *untouched, *self.published()]
        revisions = [*filter(None, replaced), *(f"^{commit}" for commit in safe)]
        lacking = self._words("rev-list", "--ignore-missing", "-n1", "--stdin", lines=revisions)
        if lacking:
            raise CcwError(
                f"cannot restore the backup: {self.root} has the commit {lacking[0]}, which it lacks; "
                "move it to another branch, or use a fresh clone"
            )

    def restore(self, saved: SavedRepository, pack: Path) -> None:
        """It leaves the working tree's files as they are."""
        tips = saved.tips
        if not self.exists:
            self.root.mkdir(parents=True, exist_ok=True)
            quiet_git(self.root, "init", "--quiet", f"--object-format={object_format_of(tips.staged)}")
        quiet_git(self.root, "index-pack", "--stdin", stdin=pack.read_bytes())
        reason = ("-m", f"{_RESTORED} from the backup")
        for name, commit in tips.branches.items():
            quiet_git(self.root, "update-ref", *reason, "--", name, commit)
            # HEAD passes through each branch, so that its reflog has them all as this checkout's own.
            quiet_git(self.root, "symbolic-ref", "-m", f"{_RESTORED} {name}", "--", "HEAD", name)
        if tips.head_branch:
            quiet_git(self.root, "symbolic-ref", *reason, "--", "HEAD", tips.head_branch)
        else:
            quiet_git(self.root, "update-ref", *reason, "--no-deref", "--", "HEAD", tips.head)
        quiet_git(self.root, "read-tree", "--reset", "--no-recurse-submodules", "--", tips.staged)

    def refresh(self) -> None:
        """Has the index take the stamps of the restored files, so that git need not read them each time."""
        with contextlib.suppress(GitError):  # It exits with 1 if a file differs from the index.
            quiet_git(self.root, "update-index", "-q", "--refresh")

    def _branches(self) -> list[tuple[str, str, int, str]]:
        """Each one's name, commit, that commit's time, and the folder in which it is checked out."""
        output = os.fsdecode(self._git("for-each-ref", _BRANCH_FACTS, "refs/heads"))
        rows = (row.split("\0") for row in output.split("\0\n")[:-1])
        return [(name, commit, int(time or 0), checkout) for name, commit, time, checkout in rows]

    def _visited_branches(self) -> set[str] | None:
        """A worktree shares its branches with the person and with other agents. Its own are those it was on.

        None in any other checkout, and where git keeps no record of that.
        """
        reflog = private_folder(self.root) / "logs" / "HEAD"
        if not is_linked(self.root) or not reflog.exists():
            return None
        visits = _VISIT.findall(os.fsdecode(reflog.read_bytes()))
        return {f"refs/heads/{name}" for names in visits for name in names if name}

    def _staged_tree(self, head: str) -> str:
        index = private_folder(self.root) / "index"
        try:
            status = index.stat()
        except FileNotFoundError:
            return self._store.empty_tree()
        stamp = (status.st_ino, status.st_size, status.st_mtime_ns, head)
        if stamp != self._staged[0]:
            with tempfile.TemporaryDirectory(dir=self._store.path) as folder:
                copy = shutil.copy2(index, folder)  # `write-tree` would write to the user's own.
                try:
                    tree = self._git("write-tree", "--missing-ok", index=copy).decode().strip()
                except GitError:  # In a conflict the index is no tree. The files keep their markers.
                    tree = self._ask("rev-parse", "HEAD^{tree}")
            self._staged = (stamp, tree)
        return self._staged[1]

    def _ask(self, *arguments: str) -> str:
        """For a question to which failure means that there is none."""
        try:
            return os.fsdecode(self._git(*arguments)).strip()
        except GitError:
            return ""

    def _words(self, *arguments: str, lines: Iterable[str] = ()) -> list[str]:
        return self._git(*arguments, stdin=as_lines(lines)).decode().split()

    def _git(self, *arguments: str, stdin: bytes = b"", index: str = "") -> bytes:
        env = self._store.object_variables()
        if index:
            env["GIT_INDEX_FILE"] = index
        return quiet_git(self.root, *arguments, env=env, stdin=stdin)


def object_format_of(object_id: str) -> str:
    return "sha256" if len(object_id) == 64 else "sha1"
