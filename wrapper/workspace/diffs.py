"""What differs between two trees, file by file. Nothing here is masked."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wrapper.protocol.changes import ChangedFile, FileStatus
from wrapper.workspace.snapshots import trees
from wrapper.workspace.snapshots.store import Store
from wrapper.workspace.snapshots.trees import Difference

_SECTION = re.compile(rb"^(?=diff --git )", re.MULTILINE)
# After the line numbers, git quotes some earlier line of the file. It may hold a secret.
_HUNK_HEADING = re.compile(rb"^(@@ [^@\n]* @@).*", re.MULTILINE)


class Compared(NamedTuple):
    difference: Difference
    file: ChangedFile

    def blobs(self) -> list[str]:
        sides = (self.difference.old, self.difference.new)
        return [side.id for side in sides if side and side.has_content and not self.file.omitted]


class Comparison:
    def __init__(self, store: Store, start: str, end: str, *, finds_renames: bool = True) -> None:
        self.store = store
        self._renames = "-M" if finds_renames else "--no-renames"
        self._omitted: list[Compared] = []
        found = trees.differences(store, start, end, self._renames)
        unkept = [each for each in found if any(side and side.is_stand_in for side in (each.old, each.new))]
        if unkept:
            # git must not be asked about a file that the store lacks.
            self._omitted = [Compared(each, _file(each, omitted=True)) for each in unkept]
            without = dict.fromkeys(path for each in unkept for path in (each.old_path, each.path))
            start = trees.edited(store, start, without)
            end = trees.edited(store, end, without)
            found = trees.differences(store, start, end, self._renames)
        self._trees = (start, end)
        counts = self._counts() if found else iter(())
        self._kept = [Compared(each, _file(each, *count)) for each, count in zip(found, counts, strict=True)]

    def files(self) -> list[Compared]:
        return sorted([*self._kept, *self._omitted], key=lambda compared: compared.difference.path)

    def sections(self, *options: str, max_file_bytes: int = 0) -> dict[bytes, bytes]:
        """Each kept file's part of the patch, by its path. A file past `max_file_bytes` counts as binary."""
        settings = ("-c", f"core.bigFileThreshold={max_file_bytes}") if max_file_bytes else ()
        patch = self.store.git(*settings, "diff-tree", "-r", self._renames, "--patch", *options, *self._trees)
        parts = iter(_SECTION.split(_HUNK_HEADING.sub(rb"\1", patch))[1:])
        sections = {}
        for difference, _ in self._kept:
            sections[difference.path] = next(parts)
            if _changes_type(difference):  # git writes that as a removal and an addition
                sections[difference.path] += next(parts)
        return sections

    def stat(self) -> bytes:
        return self.store.git(
            "diff-tree", "-r", self._renames, "--stat=500", "--stat-graph-width=20", *self._trees
        )

    def _counts(self) -> Iterator[tuple[int, int, bool]]:
        """The lines added and removed, and whether the file is binary."""
        output = self.store.git("diff-tree", "-r", self._renames, "-z", "--numstat", *self._trees)
        fields = iter(output.split(b"\0")[:-1])
        for field in fields:
            added, removed, path = field.split(b"\t", 2)
            if not path:  # a rename's two paths follow
                next(fields)
                next(fields)
            yield (0, 0, True) if added == b"-" else (int(added), int(removed), False)


def changed_files(store: Store, start: str, end: str) -> list[ChangedFile]:
    return [compared.file for compared in Comparison(store, start, end).files()]


def text_of(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def _changes_type(difference: Difference) -> bool:
    if difference.old is None or difference.new is None:
        return False
    return difference.old.mode[:2] != difference.new.mode[:2]


def _file(
    difference: Difference, added: int = 0, removed: int = 0, binary: bool = False, *, omitted: bool = False
) -> ChangedFile:
    status: FileStatus = "modified"
    old_path = ""
    if difference.old is None:
        status = "added"
    elif difference.new is None:
        status = "deleted"
    elif difference.old_path != difference.path:
        status = "renamed"
        old_path = text_of(difference.old_path)
    return ChangedFile(text_of(difference.path), status, added, removed, old_path, binary, omitted)
