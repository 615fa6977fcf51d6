"""Takes snapshots of one working tree.

It has an index of its own, which starts as a copy of the user's. That index remembers the files' stamps, so a
snapshot reads only what has changed since the last one. A submodule's files are in it like any others.
"""

import contextlib
import functools
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from wrapper.base.checkouts import private_folder
from wrapper.workspace.git import GitError
from wrapper.workspace.snapshots import store as stores
from wrapper.workspace.snapshots.arrivals import GitPosition, position_of
from wrapper.workspace.snapshots.listing import (
    Lister,
    Listing,
    Tracked,
    entry_in,
    is_assumed_unchanged,
    is_skipped,
)
from wrapper.workspace.snapshots.store import Store, quiet_git, quiet_words
from wrapper.workspace.snapshots.trees import TreeEntry, index_lines, read_raw, stand_in_for

MAX_FILE_BYTES = 50 * 1024 * 1024
_FEW_FILES = 200
_ID_LENGTHS = {"sha1": 40, "sha256": 64}
_NOT_SPARSE = ("-c", "core.sparseCheckout=false", "-c", "index.sparse=false")

FileId = tuple[int, int]  # a device and an inode


class Snapshot(Struct, frozen=True):
    root: str
    tree: str
    position: GitPosition
    repositories: dict[str, str]  # each one's folder of objects, by its path. The outermost has the path "".
    time: float
    inner_heads: dict[str, str] = {}  # the commit of each repository inside, by its path


@dataclass
class _Plan:
    """What must be done to the index."""

    entries: dict[bytes, TreeEntry | None] = field(
        default_factory=dict
    )  # set or removed without reading a file
    files: dict[bytes, os.stat_result] = field(default_factory=dict)  # read


class FileScanner:
    def __init__(self, store: Store, root: Path, state: Path, own_files: Collection[FileId] = ()) -> None:
        """Snapshots leave out the folder `state` and the `own_files`, should they lie in the working tree."""
        self.root = root
        self._store = store
        self._own_files = own_files
        self._left_out = b""
        if state.resolve().is_relative_to(root) and state.resolve() != root:
            self._left_out = os.fsencode(state.resolve().relative_to(root)) + b"/"
        self._lister = Lister(root)
        [object_format] = quiet_words(root, "rev-parse", "--show-object-format")
        self._id_length = _ID_LENGTHS[object_format]
        store.create(object_format)
        store.borrow_from([self._lister.objects()])
        self._folder = Path(tempfile.mkdtemp(prefix="index-", dir=store.path))
        self._index = self._folder / "index"
        self._tree = ""  # the index's, or empty while the index cannot be trusted
        self._paths: set[bytes] = set()
        self._links: dict[bytes, TreeEntry] = {}  # stand-ins and empty submodules, which git does not compare
        self._has_fresh_stamps = False
        self._large_ids: dict[tuple[bytes, TreeEntry], str] = {}

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def take(self, *, keeps_ignored: bool = False) -> Snapshot:
        """With `keeps_ignored`, an untracked file that git has just begun to ignore does not look deleted."""
        try:
            return self._take(keeps_ignored)
        except GitError:  # a file may have changed while git read it
            return self._take(keeps_ignored)

    def _take(self, keeps_ignored: bool) -> Snapshot:
        began = time.time()
        tree = self._tree
        self._tree = ""
        if not tree:
            self._start_index()
        self._settle_stamps()
        listing = Listing()
        was_tracked = self._lister.tracked.facts
        with ThreadPoolExecutor(2) as pool:
            comparison = pool.submit(self._git, "diff-files", "-z", "--raw", "--ignore-submodules=all")
            position = pool.submit(position_of, self.root)
            self._lister.add_to(listing, self._left_out)
        self._store.borrow_from(listing.repositories.values())
        doubted = {found.path: found.old for found in read_raw(comparison.result())} | self._links

        def is_wanted(path: bytes) -> bool:
            return listing.has(path) or (keeps_ignored and path not in was_tracked)

        plan = self._plan(listing, doubted, is_wanted)
        if plan.entries or plan.files or not tree:
            self._carry_out(plan)
            tree = self._git("write-tree", "--missing-ok").decode().strip()
        self._tree = tree
        return Snapshot(
            str(self.root), tree, position.result(), listing.repositories, began, listing.inner_heads
        )

    def _start_index(self) -> None:
        for file in self._folder.iterdir():
            file.unlink()
        with contextlib.suppress(FileNotFoundError):
            # The copy keeps its time, by which git knows which of the stamps in it are too fresh to trust.
            shutil.copy2(private_folder(self.root) / "index", self._index)
        tracked = Tracked(self._git("ls-files", "-z", "-v", "--stage"))
        for flag, has_mark in (
            ("--no-skip-worktree", is_skipped),
            ("--no-assume-unchanged", is_assumed_unchanged),
        ):
            self._update([path for path, facts in tracked.facts.items() if has_mark(facts)], flag)
        self._paths = set(tracked.facts)
        self._has_fresh_stamps = bool(self._paths)
        self._links = {path: entry_in(tracked.facts[path]) for path in tracked.submodules}

    def _settle_stamps(self) -> None:
        """git reads a file every time if it dates from the second in which the index was written.

        After a checkout, thousands do. Writing the index once more, in a later second, ends that.
        """
        if self._has_fresh_stamps and time.time() > self._index.stat().st_mtime + 1:
            self._git("update-index", "--force-write-index")
            self._has_fresh_stamps = False

    def _plan(
        self, listing: Listing, doubted: dict[bytes, TreeEntry | None], is_wanted: Callable[[bytes], bool]
    ) -> _Plan:
        """`doubted` has what the index holds for each path whose file may be different."""
        is_real_folder = functools.cache(self._is_real_folder)
        plan = _Plan()
        for path in listing.compared_with(self._paths).union(doubted):
            status = self._status_of(path, is_real_folder) if is_wanted(path) else None
            facts = listing.tracked.get(path)
            if status and (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
                plan.files[path] = status
                if facts and path not in self._paths:  # git takes line endings and modes from the entry
                    plan.entries[path] = entry_in(facts)
            else:
                plan.entries[path] = _entry_without_file(facts, status)
        self._leave_out_large_files(plan, listing, doubted)
        for path, entry in list(plan.entries.items()):
            is_done = path not in self._paths if entry is None else entry == doubted.get(path)
            if is_done:
                del plan.entries[path]
        return plan

    def _leave_out_large_files(
        self, plan: _Plan, listing: Listing, doubted: dict[bytes, TreeEntry | None]
    ) -> None:
        room = stores.MAX_COPY_BYTES
        for path, status in sorted(plan.files.items(), key=lambda item: item[1].st_size):
            stand_in = stand_in_for(status, self._id_length)
            fits = status.st_size <= min(room, MAX_FILE_BYTES) and doubted.get(path) != stand_in
            if fits and (stat.S_ISLNK(status.st_mode) or os.access(self._full(path), os.R_OK)):
                room -= status.st_size
                continue
            del plan.files[path]
            plan.entries[path] = stand_in
            if path in listing.tracked:  # a file that git has already needs no keeping
                entry = entry_in(listing.tracked[path])
                if entry.id == self._id_of_large(path, stand_in):
                    plan.entries[path] = entry

    def _id_of_large(self, path: bytes, stand_in: TreeEntry) -> str:
        key = (path, stand_in)
        if key not in self._large_ids:
            try:
                self._large_ids[key] = self._git("hash-object", "--", os.fsdecode(path)).decode().strip()
            except GitError:
                self._large_ids[key] = ""
        return self._large_ids[key]

    def _carry_out(self, plan: _Plan) -> None:
        if plan.entries:
            self._git("update-index", "-z", "--index-info", stdin=index_lines(plan.entries, self._id_length))
        self._update(plan.files, "--add", "--replace")
        self._has_fresh_stamps |= len(plan.files) > _FEW_FILES
        for path, entry in plan.entries.items():
            self._links.pop(path, None)
            if entry is None:
                self._paths.discard(path)
            else:
                self._paths.add(path)
                if not entry.has_content:
                    self._links[path] = entry
        for path in plan.files:
            self._paths.add(path)
            self._links.pop(path, None)

    def _update(self, paths: Iterable[bytes], *options: str) -> None:
        names = b"".join(path + b"\0" for path in sorted(paths))
        if names:
            self._git("update-index", *options, "-z", "--stdin", stdin=names)

    def _status_of(self, path: bytes, is_real_folder: Callable[[bytes], bool]) -> os.stat_result | None:
        if not is_real_folder(os.path.dirname(path)):
            return None
        try:
            status = os.lstat(self._full(path))
        except OSError:
            return None
        return None if (status.st_dev, status.st_ino) in self._own_files else status

    def _is_real_folder(self, path: bytes) -> bool:
        """What lies behind a link to a folder is not in the tree."""
        full = self._full(path).rstrip(b"/")
        return os.path.isdir(full) and os.path.realpath(full) == full

    def _full(self, path: bytes) -> bytes:
        return os.fsencode(self.root) + b"/" + path

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """The user's settings apply, so that files are filtered as their own `git add` would."""
        env = self._store.object_variables() | {"GIT_INDEX_FILE": str(self._index)}
        return quiet_git(self.root, *_NOT_SPARSE, *arguments, env=env, stdin=stdin)


def _entry_without_file(facts: bytes | None, status: os.stat_result | None) -> TreeEntry | None:
    """A sparse checkout's missing file is not deleted, and neither is a submodule whose folder is empty."""
    if not facts:
        return None
    entry = entry_in(facts)
    if status is None:
        return entry if is_skipped(facts) else None
    return None if entry.has_content else entry


def own_output_files() -> set[FileId]:
    """In CI, stdout and stderr often go to files in the working tree."""
    files = set()
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            status = os.fstat(descriptor)
            files.add((status.st_dev, status.st_ino))
    return files
