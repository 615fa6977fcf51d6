"""Puts saved work on top of a checkout, as it was: committed, staged or neither."""

import functools
import os
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from wrapper.backup import archive
from wrapper.backup.archive import SavedWork
from wrapper.backup.receipt import Receipt
from wrapper.backup.repositories import Repository, object_format_of
from wrapper.base.errors import CcwError
from wrapper.base.files import write_whole
from wrapper.store.folder import SessionDir
from wrapper.workspace import lfs
from wrapper.workspace.snapshots import trees
from wrapper.workspace.snapshots.album import Album, NoRepository
from wrapper.workspace.snapshots.file_changes import FileChanges, InTheWay
from wrapper.workspace.snapshots.ledger import Ledger
from wrapper.workspace.snapshots.listing import objects_of
from wrapper.workspace.snapshots.scanner import FileScanner, own_output_files
from wrapper.workspace.snapshots.store import Store, quiet_git


class WorkRestorer:
    """Making it checks everything and changes nothing. It raises CcwError if the work cannot be restored."""

    def __init__(
        self,
        saved: SavedWork,
        unpacked: Path,
        folder: Path,
        where: SessionDir,
        receipt: Receipt,
    ) -> None:
        self._saved = saved
        self._unpacked = unpacked
        self._folder = folder
        self._where = where
        try:
            self.root = Album(where).root_of(folder)
            is_checkout = True
        except NoRepository:  # A project that has no remote comes whole out of the backup.
            self.root = folder.resolve()
            is_checkout = False

        self._in_backup = self._load_packs()
        self._store = Store(unpacked / "local-objects")
        self._store.create(object_format_of(saved.tree))
        self._store.borrow_from([str(self._in_backup.objects)])
        self._local_repositories: Collection[str] = ()
        local_tree = self._store.empty_tree()
        if is_checkout:
            local = FileScanner(self._store, self.root, where.path.parent, own_output_files()).take()
            self._local_repositories = local.repositories.keys()
            local_tree = local.tree

        self._repositories = [Repository(self._inside(one.path), self._store) for one in saved.repositories]
        for repository, one in zip(self._repositories, saved.repositories, strict=True):
            repository.check(one, receipt.commits)
        # If nothing has changed here since this disk's own last write, the backup went on from all of it.
        self._was_all_backed_up = local_tree == receipt.tree
        self._check_staged(local_tree)
        try:
            self._files = FileChanges(
                self.root,
                trees.differences(self._store, local_tree, saved.tree),
                self._is_kept_elsewhere,
                set(self._local_repositories) - {one.path for one in saved.repositories},
            )
        except InTheWay as obstacle:
            raise CcwError(
                f"cannot restore the backup: {obstacle}, whose content it lacks; "
                "move that file away, or use a fresh clone"
            ) from None

    @property
    def too_large(self) -> list[str]:
        return self._files.too_large

    def carry_out(self) -> None:
        for position, repository in enumerate(self._repositories):
            pack = self._unpacked / archive.repository_pack(position)
            repository.restore(self._saved.repositories[position], pack)
            for content in self._unpacked.glob(f"{archive.lfs_folder(position)}/{'[0-9a-f]' * 64}"):
                place = lfs.place_of(objects_of(repository.root), content.name)
                place.parent.mkdir(parents=True, exist_ok=True)
                write_whole(place, content.read_bytes())
        self._files.carry_out(self._store)
        for repository in self._repositories:
            repository.refresh()
        self._restore_turns()

    def _load_packs(self) -> Store:
        store = Store(self._unpacked / "saved-objects")
        store.create(object_format_of(self._saved.tree))
        for pack in sorted(self._unpacked.glob("work/*.pack")):
            store.git("index-pack", "--stdin", stdin=pack.read_bytes())
        return store

    def _inside(self, path: str) -> Path:
        """No link and no `..` may lead a repository out of the checkout, or into git's own folder."""
        place = self.root / path
        is_plain = place.resolve() == place and place.is_relative_to(self.root)
        if not is_plain or ".git" in PurePosixPath(path).parts:
            raise CcwError(
                f"cannot restore the backup: its repository {path!r} would lie outside {self.root}"
            )
        return place

    def _check_staged(self, local_tree: str) -> None:
        """The index is replaced, and can hold a version of a file that is nowhere else."""
        for repository in self._repositories:
            if not repository.exists:
                continue
            for difference in repository.staged_changes():
                staged = difference.new
                if not staged or not staged.has_content or self._is_kept_elsewhere(staged):
                    continue
                if staged.id not in self._blobs_in(self.root, local_tree):
                    path = os.fsdecode(difference.path)
                    raise CcwError(
                        f"cannot restore the backup: it lacks what is staged for {path}"
                        f" in {repository.root}; commit that to another branch, or use a fresh clone"
                    )

    def _is_kept_elsewhere(self, entry: trees.TreeEntry) -> bool:
        return self._was_all_backed_up or entry.id in self._kept_blobs

    @functools.cached_property
    def _kept_blobs(self) -> set[str]:
        """Those that are in the backup, or committed here."""
        everything = ("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
        kept = set(self._in_backup.word(*everything).split())
        for path in self._local_repositories:
            head = Repository(self.root / path, self._store).tips(since=0).head
            if head:
                kept |= self._blobs_in(self.root / path, head)
        return kept

    def _blobs_in(self, root: Path, tree: str) -> set[str]:
        listed = quiet_git(root, "ls-tree", "-r", "-z", tree, env=self._store.object_variables())
        return {line.split(maxsplit=3)[2].decode() for line in listed.split(b"\0")[:-1]}

    def _restore_turns(self) -> None:
        pack = self._unpacked / archive.TURNS_PACK
        album = Album(self._where)
        if pack.exists():
            album.store.create(object_format_of(self._saved.tree))
            album.store.git("index-pack", "--stdin", stdin=pack.read_bytes())
        object_folders = {one.path: objects_of(self.root / one.path) for one in self._saved.repositories}
        saved = Ledger(self._unpacked / archive.LEDGER)
        album.ledger.replace_with(saved, self._folder, self.root, object_folders)
