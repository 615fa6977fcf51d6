"""Packs the work in a checkout: its repositories, its files as they are now, and each turn's snapshots."""

import shutil
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from wrapper.backup import archive
from wrapper.backup.archive import SavedWork
from wrapper.backup.packs import Pack, pack_of
from wrapper.backup.repositories import Repository, SavedRepository
from wrapper.store.folder import SessionDir
from wrapper.workspace import lfs
from wrapper.workspace.snapshots.album import Album
from wrapper.workspace.snapshots.scanner import FileScanner, own_output_files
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
        self._scanner: FileScanner | None = None
        self._files = _Latest[Pack]()
        self._turns = _Latest[Pack]()
        self._start_anew()

    def close(self) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)

    def pack(self, folder: Path, began: float) -> PackedWork:
        """Raises NoRepository and GitError."""
        root = self._roots.root_of(folder)
        if self._scanner and (self._scanner.root != root or self._store.bytes_on_disk() > MAX_SCRATCH_BYTES):
            self._start_anew()
        if self._scanner is None:
            self._scanner = FileScanner(self._store, root, self._where.path.parent, own_output_files())
        snapshot = self._scanner.take()

        paths = sorted(snapshot.repositories)
        object_folders = [snapshot.repositories[path] for path in paths]
        packs = {}
        repositories = []
        for position, path in enumerate(paths):
            saved, packs[archive.repository_pack(position)] = self._pack_repository(root, path, began)
            repositories.append(saved)
        committed = [f"{saved.tips.head}^{{tree}}" for saved in repositories if saved.tips.head]
        packs[archive.FILES_PACK] = self._files.get(
            (snapshot.tree, committed), lambda: _pack_trees(self._store, [snapshot.tree], committed)
        )

        album = Album(self._where)  # The session's own belongs to other threads, so it is read from disk.
        album.store.borrow_from(object_folders)
        trees = album.ledger.trees()
        if trees:
            packs[archive.TURNS_PACK] = self._turns.get(
                (trees, committed), lambda: _pack_trees(album.store, album.store.sizes(trees), committed)
            )
        ledger = {f"{archive.LEDGER}/{name}": content for name, content in album.ledger.files().items()}
        contents = _members_of(packs, object_folders) | ledger
        return PackedWork(root, SavedWork(began, snapshot.tree, repositories), contents)

    def _start_anew(self) -> None:
        self.close()
        self._store = Store(self._scratch)
        self._scanner = None
        self._repositories: dict[str, tuple[Repository, _Latest[tuple[Pack, list[str]]]]] = {}

    def _pack_repository(self, root: Path, path: str, began: float) -> tuple[SavedRepository, Pack]:
        if path not in self._repositories:
            self._repositories[path] = (Repository(root / path, self._store), _Latest())
        repository, latest = self._repositories[path]
        tips = repository.tips(since=began)
        # A fresh clone brings the project and its submodules, but not what the agent cloned into it.
        is_in_a_clone = not path or repository.is_submodule
        published = repository.published() if is_in_a_clone else []
        pack, bases = latest.get((tips, published), lambda: repository.pack(tips, published))
        return SavedRepository(path, tips, bases), pack


def _pack_trees(store: Store, trees: Collection[str], committed: list[str]) -> Pack:
    """All that the trees need beyond what is committed."""
    return pack_of([*trees, *(f"^{tree}" for tree in committed)], store.git, store)


def _members_of(packs: dict[str, Pack], object_folders: list[str]) -> dict[str, bytes]:
    """`object_folders` has that of each repository, in the archive's order."""
    members = {}
    for name, pack in packs.items():
        members[name] = pack.content
        for file, content in pack.lfs_contents.items():
            for position, folder in enumerate(object_folders):
                if file == lfs.place_of(folder, file.name):
                    members[f"{archive.lfs_folder(position)}/{file.name}"] = content
    return members
