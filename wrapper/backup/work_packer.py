"""Packs the work in a checkout: its repositories, its files as they are now, and each turn's snapshots."""

import shutil
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from wrapper.backup import archive
from wrapper.backup.archive import SavedWork
from wrapper.backup.repositories import Repository, SavedRepository
from wrapper.store.folder import SessionDir
from wrapper.workspace.snapshots.album import Album
from wrapper.workspace.snapshots.scanner import Scanner, own_output_files
from wrapper.workspace.snapshots.store import Store

# The scratch store gains each version of each file. Only the latest is needed, so past this it starts anew.
MAX_SCRATCH_BYTES = 512 * 1024 * 1024

T = TypeVar("T")


class PackedWork(NamedTuple):
    root: Path
    saved: SavedWork
    contents: dict[str, bytes]  # by their names in the archive


class _Latest(Generic[T]):
    """Keeps one result for as long as what it was made from stays the same."""

    def __init__(self) -> None:
        self._kept: tuple[object, T] | None = None

    def get(self, made_from: object, make: Callable[[], T]) -> T:
        if self._kept is None or self._kept[0] != made_from:
            self._kept = (made_from, make())
        return self._kept[1]


class WorkPacker:
    """It takes snapshots in a scratch store of its own, so that it never holds up those of a turn."""

    def __init__(self, where: SessionDir) -> None:
        self._where = where
        self._roots = Album(where)
        self._scratch = where.path / "backup-scratch"
        self._scanner: Scanner | None = None
        self._files = _Latest[bytes]()
        self._turns = _Latest[bytes]()
        self._start_anew()

    def close(self) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)

    def pack(self, folder: Path, began: float) -> PackedWork:
        """Raises NoRepository and GitError."""
        root = self._roots.root_of(folder)
        if self._scanner and (self._scanner.root != root or self._store.bytes_on_disk() > MAX_SCRATCH_BYTES):
            self._start_anew()
        if self._scanner is None:
            self._scanner = Scanner(self._store, root, self._where.path.parent, own_output_files())
        snapshot = self._scanner.take()

        contents = {}
        repositories = []
        for position, path in enumerate(sorted(snapshot.repositories)):
            saved, pack = self._pack_repository(root, path, began)
            repositories.append(saved)
            contents[archive.repository_pack(position)] = pack
        committed = [f"{saved.tips.head}^{{tree}}" for saved in repositories if saved.tips.head]
        contents[archive.FILES_PACK] = self._files.get(
            (snapshot.tree, committed), lambda: _pack_trees(self._store, [snapshot.tree], committed)
        )
        contents |= self._turns_snapshots(snapshot.repositories.values(), committed)
        return PackedWork(root, SavedWork(began, snapshot.tree, repositories), contents)

    def _start_anew(self) -> None:
        self.close()
        self._store = Store(self._scratch)
        self._scanner = None
        self._repositories: dict[str, tuple[Repository, _Latest[tuple[bytes, list[str]]]]] = {}

    def _pack_repository(self, root: Path, path: str, began: float) -> tuple[SavedRepository, bytes]:
        if path not in self._repositories:
            self._repositories[path] = (Repository(root / path, self._store), _Latest())
        repository, latest = self._repositories[path]
        tips = repository.tips(since=began)
        # A fresh clone brings the project and its submodules, but not what the agent cloned into it.
        is_in_a_clone = not path or repository.is_submodule
        published = repository.published() if is_in_a_clone else []
        pack, bases = latest.get((tips, published), lambda: repository.pack(tips, published))
        return SavedRepository(path, tips, bases), pack

    def _turns_snapshots(self, object_folders: Collection[str], committed: list[str]) -> dict[str, bytes]:
        album = Album(self._where)  # The session's own belongs to other threads, so it is read from disk.
        album.store.borrow_from(object_folders)
        contents = {f"{archive.LEDGER}/{name}": content for name, content in album.ledger.files().items()}
        trees = album.ledger.trees()
        if trees:
            contents[archive.TURNS_PACK] = self._turns.get(
                (trees, committed), lambda: _pack_trees(album.store, album.store.sizes(trees), committed)
            )
        return contents


def _pack_trees(store: Store, trees: Collection[str], committed: list[str]) -> bytes:
    """All that the trees need beyond what is committed."""
    revisions = "".join(f"{revision}\n" for revision in [*trees, *(f"^{tree}" for tree in committed)])
    objects = store.git("rev-list", "--objects", "--missing=allow-any", "--stdin", stdin=revisions.encode())
    return store.git("pack-objects", "--quiet", "--stdout", "--window=0", stdin=objects)
