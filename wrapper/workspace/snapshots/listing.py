"""Lists the files that git does not ignore, with those of submodules and nested repositories."""

import itertools
import os
from dataclasses import dataclass, field
from pathlib import Path

from wrapper.base.checkouts import private_folder
from wrapper.workspace.git import GitError, commit_of
from wrapper.workspace.snapshots.store import quiet_git
from wrapper.workspace.snapshots.trees import LINK_TO_COMMIT, TreeEntry

_CHECKSUM_BYTES = 20


class Tracked:
    """What an index holds."""

    def __init__(self, output: bytes, prefix: bytes = b"") -> None:
        """Reads the output of `git ls-files -z -v --stage`."""
        self.facts: dict[bytes, bytes] = {}  # by path, and only taken apart when they are needed
        for line in output.split(b"\0")[:-1]:
            facts, _, path = line.partition(b"\t")
            self.facts[prefix + path] = facts
        mode = LINK_TO_COMMIT.encode()
        self.submodules = [path for path, facts in self.facts.items() if facts.startswith(mode, 2)]


def entry_in(facts: bytes) -> TreeEntry:
    _, mode, name, _ = facts.decode().split()
    return TreeEntry(mode, name)


def is_skipped(facts: bytes) -> bool:
    """Whether git takes the file to be there even if it is not, as outside a sparse checkout."""
    return facts[:1] in (b"S", b"s")


def is_assumed_unchanged(facts: bytes) -> bool:
    return facts[:1].islower()


@dataclass
class Listing:
    tracked: dict[bytes, bytes] = field(default_factory=dict)
    untracked: set[bytes] = field(default_factory=set)
    repositories: dict[str, str] = field(default_factory=dict)  # each one's folder of objects, by its path
    inner_heads: dict[str, str] = field(default_factory=dict)

    def has(self, path: bytes) -> bool:
        return path in self.tracked or path in self.untracked

    def compared_with(self, paths: set[bytes]) -> set[bytes]:
        """The paths that only one of the two has. It builds no large set, since few ever differ."""
        listed = itertools.chain(self.tracked, self.untracked)
        differing = set(itertools.filterfalse(paths.__contains__, listed))
        in_both = len(self.tracked) + len(self.untracked.difference(self.tracked)) - len(differing)
        if in_both < len(paths):
            differing.update(path for path in paths if not self.has(path))
        return differing


class Lister:
    """Lists one repository, and has another of its kind for each repository inside that one."""

    def __init__(self, root: Path, prefix: bytes = b"") -> None:
        self._root = root
        self._prefix = prefix
        self._objects = ""
        self._index_stamp: object = None
        self.tracked = Tracked(b"")  # as of the last listing
        self._inner: dict[bytes, Lister] = {}

    def add_to(self, listing: Listing, left_out: bytes) -> None:
        """`left_out` is a folder with its last slash, or empty."""
        others = self._git("ls-files", "-z", "--others", "--exclude-standard").split(b"\0")[:-1]
        untracked = [self._prefix + path for path in others]
        if left_out:
            untracked = [path for path in untracked if not path.startswith(left_out)]
        tracked = self._read_index()
        listing.repositories[os.fsdecode(self._prefix.rstrip(b"/"))] = self.objects()
        listing.tracked.update(tracked.facts)
        listing.untracked.update(path for path in untracked if not path.endswith(b"/"))

        nested = [path[:-1] for path in untracked if path.endswith(b"/")]
        for path in [*tracked.submodules, *nested]:
            folder = self._root / os.fsdecode(path.removeprefix(self._prefix))
            if not folder.is_symlink() and os.path.exists(folder / ".git") and not self._is_sibling(folder):
                listing.tracked.pop(path, None)
                self._inner.setdefault(path, Lister(folder, path + b"/")).add_to(listing, left_out)
                listing.inner_heads[os.fsdecode(path)] = _head_of(folder)

    def objects(self) -> str:
        if not self._objects:
            self._objects = objects_of(self._root)
        return self._objects

    def _is_sibling(self, folder: Path) -> bool:
        """Another worktree of this repository is another agent's place of work."""
        if not (private_folder(folder) / "commondir").exists():
            return False
        try:
            return objects_of(folder) == self.objects()
        except GitError:
            return True

    def _read_index(self) -> Tracked:
        stamp = _stamp_of(private_folder(self._root) / "index")
        if stamp != self._index_stamp:
            self.tracked = Tracked(self._git("ls-files", "-z", "-v", "--stage"), self._prefix)
            self._index_stamp = stamp
        return self.tracked

    def _git(self, *arguments: str) -> bytes:
        # Naming the repository keeps git from answering for one further up, should this one be damaged.
        return quiet_git(self._root, "--git-dir=.git", "--work-tree=.", *arguments)


def objects_of(root: Path) -> str:
    path = os.fsdecode(quiet_git(root, "--git-dir=.git", "rev-parse", "--git-path", "objects")).removesuffix(
        "\n"
    )
    return str((root / path).resolve())


def _head_of(checkout: Path) -> str:
    """A submodule is seldom on a branch, and then its commit can be read without running git."""
    head = (private_folder(checkout) / "HEAD").read_bytes()
    if head.startswith(b"ref:"):
        return commit_of(checkout, "HEAD")
    return head.decode().strip()


def _stamp_of(index: Path) -> object:
    try:
        with index.open("rb") as file:
            status = os.fstat(file.fileno())
            file.seek(max(status.st_size - _CHECKSUM_BYTES, 0))
            return status.st_ino, status.st_size, status.st_mtime_ns, file.read()
    except FileNotFoundError:
        return "none"
