"""Brings a working tree to a saved snapshot, unless that would overwrite what is kept nowhere else."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from wrapper.base.errors import CcwError
from wrapper.workspace.snapshots.store import Store, quiet_git
from wrapper.workspace.snapshots.trees import Difference, TreeEntry, index_lines


class InTheWay(CcwError):
    def __init__(self, file: Path) -> None:
        super().__init__(f"it would overwrite {file}")


class FileChanges:
    """What must be deleted and written. Making it changes nothing, and raises InTheWay at local work."""

    def __init__(
        self,
        root: Path,
        differences: Iterable[Difference],
        is_kept_elsewhere: Callable[[TreeEntry], bool],
        other_repositories: Collection[str],
    ) -> None:
        """The differences lead from the local files to the saved ones."""
        self._root = root
        self._deleted: set[bytes] = set()
        self._written: dict[bytes, TreeEntry] = {}
        self.too_large: list[str] = []  # The snapshot names these files, and does not hold them.
        untouched = tuple(os.fsencode(f"{path}/") for path in other_repositories)
        for difference in differences:
            if not difference.path.startswith(untouched):
                self._plan(difference, is_kept_elsewhere)
        for path in self._written:
            obstacle = self._obstacle_to(path)
            if obstacle:
                raise InTheWay(obstacle)

    def carry_out(self, store: Store) -> None:
        for path in self._deleted:
            file = self._root / os.fsdecode(path)
            file.unlink(missing_ok=True)
            self._remove_empty_folders_above(file)
        if not self._written:
            return
        # git writes them, so that filters and line endings apply, and no path can lead out of the tree.
        id_length = len(next(iter(self._written.values())).id)
        with tempfile.TemporaryDirectory(dir=store.path) as folder:
            env = store.object_variables() | {"GIT_INDEX_FILE": f"{folder}/index"}
            entries = index_lines(self._written, id_length)
            quiet_git(self._root, "update-index", "-z", "--index-info", stdin=entries, env=env)
            quiet_git(self._root, "checkout-index", "--all", "--force", env=env)

    def _plan(self, difference: Difference, is_kept_elsewhere: Callable[[TreeEntry], bool]) -> None:
        path, local, saved = difference.path, difference.old, difference.new
        if saved and not saved.has_content:  # It is a large file, or a submodule that was not checked out.
            if saved.is_stand_in:
                self.too_large.append(os.fsdecode(path))
            return
        if local and local.has_content and is_kept_elsewhere(local):
            self._deleted.add(path)
        # Any other local file stays, and is an obstacle only if a saved one needs its place.
        if saved:
            self._written[path] = saved

    def _obstacle_to(self, path: bytes) -> Path | None:
        """A local file that is to stay, and lies where this one must go. It may be one that git ignores."""
        target = self._root / os.fsdecode(path)
        for above in reversed(target.relative_to(self._root).parents[:-1]):
            folder = self._root / above
            if not _is_real_folder(folder):
                return folder if self._stays(folder) else None
        if not _is_real_folder(target):
            return target if self._stays(target) else None
        inside = (found for found in target.rglob("*") if not _is_real_folder(found))
        return next(filter(self._stays, inside), None)

    def _stays(self, file: Path) -> bool:
        return os.path.lexists(file) and os.fsencode(file.relative_to(self._root)) not in self._deleted

    def _remove_empty_folders_above(self, file: Path) -> None:
        with contextlib.suppress(OSError):
            for above in file.relative_to(self._root).parents[:-1]:
                folder = self._root / above
                if folder.samefile("."):
                    return  # claude is about to start in it.
                folder.rmdir()


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
