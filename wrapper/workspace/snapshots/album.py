"""A session's snapshots: its store, its ledger, and a way to take one more."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec

from wrapper.base.errors import CcwError
from wrapper.store.folder import SessionDir
from wrapper.workspace.git import GitError
from wrapper.workspace.snapshots import arrivals, trees
from wrapper.workspace.snapshots.ledger import Ledger, TurnSnapshots
from wrapper.workspace.snapshots.scanner import FileId, FileScanner, Snapshot
from wrapper.workspace.snapshots.store import Store, quiet_git
from wrapper.workspace.snapshots.trees import Move


class NoRepository(CcwError):
    pass


@contextlib.contextmanager
def reading(where: SessionDir) -> Iterator["Album"]:
    """For any process but the session's own. Nothing in the session's folder is written."""
    with tempfile.TemporaryDirectory(prefix="ccw-") as scratch:
        own = Store(where.snapshots)
        store = Store(Path(scratch))
        store.borrow_from([str(own.objects)])
        if (own.path / "HEAD").exists():
            store.create(own.word("rev-parse", "--show-object-format"))
        yield Album(where, store=store)


class Album:
    def __init__(
        self, where: SessionDir, own_files: Collection[FileId] = (), store: Store | None = None
    ) -> None:
        """`own_files` are those that ccw writes to, such as a log that its stdout was sent to."""
        self.where = where
        self.lock = threading.RLock()  # for the ledger and the scanner
        self.store = store or Store(where.snapshots)
        self.ledger = Ledger(where.snapshots)
        self._own_files = own_files
        self._roots: dict[Path, Path] = {}
        self._scanner: FileScanner | None = None
        for record in self.ledger.in_order():
            for snapshot in record.snapshots():
                self.store.borrow_from(snapshot.repositories.values())

    def close(self) -> None:
        if self._scanner:
            self._scanner.close()
            self._scanner = None

    def root_of(self, folder: Path) -> Path:
        """The top of the working tree that the folder is a part of."""
        if folder not in self._roots:
            self._roots[folder] = find_root(folder)
        return self._roots[folder]

    def take(self, root: Path, *, keeps_ignored: bool = False) -> Snapshot:
        with self.lock:
            if self._scanner is None or self._scanner.root != root:
                self.close()
                self._scanner = FileScanner(self.store, root, self.where.path.parent, self._own_files)
            return self._scanner.take(keeps_ignored=keeps_ignored)

    def base(self) -> str:
        """The ref that the session's worktree branched from, if it has one."""
        return str(self.where.read_recipe().get("base", ""))

    def brought_up_to_date(self, record: TurnSnapshots) -> TurnSnapshots:
        """The record with a new snapshot, of all that the agent has done since its last one."""
        old = record.after
        if old is None or not record.is_working:
            return record
        root = Path(old.root)
        new = self.take(root, keeps_ignored=True)
        made: list[str] = []
        spans: list[tuple[str, str]] = []
        if new.position.heads != old.position.heads:
            own = {commit for other in self.ledger.in_order() for commit in other.commits}
            made, spans = arrivals.arrivals(root, old.position, new.position, old.time, self.base(), own)
            spans += arrivals.abandoned_merges(root, old.position, new.position)
        moves = self._submodule_moves(old, new) + [self._move_over(span, new) for span in spans]
        return msgspec.structs.replace(
            record,
            moves=record.moves + moves,
            start=trees.carried(self.store, record.start, moves),
            after=new,
            commits=record.commits + made,
        )

    def tree_of(self, commit: str, like: Snapshot) -> str:
        """A commit's files in the form that the snapshot has. With no commit, there are none."""
        if not commit:
            return self.store.empty_tree()
        tree = self.store.word("rev-parse", f"{commit}^{{tree}}")
        return trees.with_submodules(self.store, tree, like.repositories)

    def _submodule_moves(self, old: Snapshot, new: Snapshot) -> list[Move]:
        """Checking a submodule out, or putting it away, changes none of its files."""
        filled = trees.with_submodules(self.store, old.tree, new.repositories.keys() - old.repositories)
        unemptied = trees.with_submodules(self.store, new.tree, old.repositories.keys() - new.repositories)
        moves = [Move(old.tree, filled), Move(unemptied, new.tree)]
        return [move for move in moves if move.old != move.new]

    def _move_over(self, span: tuple[str, str], now: Snapshot) -> Move:
        first, last = span
        if first and len(now.repositories) > 1:
            # A merge leaves a submodule's files as they are, until somebody updates them.
            stale = {
                found.path: found.old
                for found in trees.differences(self.store, first, last)
                if found.old and found.new and not _is_checked_out(found.path, found.new.id, now)
            }
            last = trees.edited(self.store, last, stale)
        return Move(self.tree_of(first, now), self.tree_of(last, now), on_conflict="new")


def _is_checked_out(path: bytes, commit: str, now: Snapshot) -> bool:
    """False only for a submodule that stands at another commit."""
    folder = os.fsdecode(path)
    return folder not in now.repositories or commit in arrivals.position_of(Path(now.root, folder)).heads


def find_root(folder: Path) -> Path:
    if not folder.is_dir():
        raise NoRepository(f"{folder} is gone")
    try:
        root = Path(os.fsdecode(quiet_git(folder, "rev-parse", "--show-toplevel")).removesuffix("\n"))
    except GitError as error:
        raise NoRepository(f"{folder} is not in a git repository ({error})") from None
    if root == folder.resolve():
        return root
    try:
        quiet_git(root, "check-ignore", "--quiet", "--", str(folder.resolve()))
    except GitError:
        return root
    raise NoRepository(f"{folder} is ignored by the git repository that it is in")
