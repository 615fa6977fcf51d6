"""Compares, edits and merges the trees of a store."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from wrapper.workspace.git import GitError
from wrapper.workspace.snapshots import line_merge
from wrapper.workspace.snapshots.store import Store

LINK_TO_COMMIT = "160000"  # the mode of a submodule
LINK_MODE = "120000"
_FILE_MODES = ("100644", "100755")
_STAND_IN_PREFIX = "00000000"
# Each costs a few processes. Past this many in one move, a file on which the sides differ is taken whole.
MAX_LINE_MERGES = 200


class TreeEntry(NamedTuple):
    mode: str
    id: str

    @property
    def has_content(self) -> bool:
        return self.mode != LINK_TO_COMMIT

    @property
    def is_stand_in(self) -> bool:
        return self.mode == LINK_TO_COMMIT and self.id.startswith(_STAND_IN_PREFIX)


def stand_in_for(status: os.stat_result, id_length: int) -> TreeEntry:
    """What a tree holds for a file that is not kept. It changes whenever the file does.

    It has a submodule's mode, because git then does not look for an object behind the id.
    """
    stamp = f"{_STAND_IN_PREFIX}{status.st_size:016x}{status.st_mtime_ns % 2**64:016x}"
    return TreeEntry(LINK_TO_COMMIT, stamp.ljust(id_length, "0"))


class Difference(NamedTuple):
    old_path: bytes
    path: bytes
    old: TreeEntry | None
    new: TreeEntry | None


class Move(Struct, frozen=True):
    """A change that is not the agent's."""

    old: str
    new: str
    # What the starting tree gets where the move touches lines that the agent had changed. With `new`, the
    # agent's solution of a conflict shows against the other side. With `start`, its work stays in view.
    on_conflict: Literal["start", "new"] = "start"
    is_by_check: bool = False


def differences(store: Store, old: str, new: str, *options: str) -> list[Difference]:
    if old == new:
        return []
    return list(read_raw(store.git("diff-tree", "-r", "-z", "--raw", *options, old, new)))


def read_raw(output: bytes) -> Iterator[Difference]:
    """Reads git's raw format."""
    fields = iter(output.split(b"\0")[:-1])
    for facts in fields:
        old_mode, new_mode, old_id, new_id, status = facts[1:].decode().split()
        old_path = next(fields)
        path = next(fields) if status.startswith("R") else old_path
        yield Difference(old_path, path, _entry(old_mode, old_id), _entry(new_mode, new_id))


def _entry(mode: str, name: str) -> TreeEntry | None:
    return TreeEntry(mode, name) if int(mode) else None


def keep_differences(store: Store, old: str, new: str) -> None:
    """Afterwards the two can be compared without the user's repository."""
    objects = [old, new]
    for difference in differences(store, old, new, "-t"):
        objects += [entry.id for entry in (difference.old, difference.new) if entry and entry.has_content]
    store.keep(objects)


def index_lines(entries: Mapping[bytes, TreeEntry | None], id_length: int) -> bytes:
    """For `git update-index --index-info`. Removals come first, so that a folder can replace a file."""
    removal = f"0 {'0' * id_length}\t".encode()
    lines = [removal + path for path, entry in entries.items() if entry is None]
    lines += [f"{entry.mode} {entry.id}\t".encode() + path for path, entry in entries.items() if entry]
    return b"".join(line + b"\0" for line in lines)


def edited(store: Store, tree: str, entries: Mapping[bytes, TreeEntry | None]) -> str:
    if not entries:
        return tree
    with tempfile.TemporaryDirectory(dir=store.path) as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        store.git("read-tree", tree, env=env)
        store.git("update-index", "-z", "--index-info", stdin=index_lines(entries, len(tree)), env=env)
        return store.word("write-tree", "--missing-ok", env=env)


def with_submodules(store: Store, tree: str, folders: Iterable[str]) -> str:
    """Puts a submodule's files in place of its commit, as a snapshot has them, for each of these folders."""
    waiting = {os.fsencode(folder) for folder in folders if folder}
    while waiting:  # once for each depth of submodules inside submodules
        listed = _listed(store, tree, *map(os.fsdecode, waiting))
        links = {path: entry for path, entry in listed if path in waiting and not entry.has_content}
        readable = store.sizes(link.id for link in links.values())
        entries: dict[bytes, TreeEntry | None] = {}
        for folder, link in links.items():
            if link.id in readable:
                entries[folder] = None
                entries |= {
                    folder + b"/" + path: entry for path, entry in _listed(store, link.id, recursive=True)
                }
        if not entries:
            break
        tree = edited(store, tree, entries)
        waiting -= links.keys()
    return tree


def entry_at(store: Store, tree: str, path: str) -> TreeEntry | None:
    return next((entry for _, entry in _listed(store, tree, path)), None)


def _listed(
    store: Store, tree: str, *paths: str, recursive: bool = False
) -> Iterator[tuple[bytes, TreeEntry]]:
    depth = ["-r"] if recursive else []
    output = store.git("--literal-pathspecs", "ls-tree", "-z", *depth, tree, "--", *paths)
    for line in output.split(b"\0")[:-1]:
        facts, path = line.split(b"\t", 1)
        mode, _, name = facts.decode().split()
        yield path, TreeEntry(mode, name)


def carried(store: Store, start: str, moves: Iterable[Move]) -> str:
    """The starting tree, as it would be had these moves been made before the agent's work."""
    for move in moves:
        if start == move.old:
            start = move.new
        elif move.old != move.new:
            start = edited(store, start, _Merge(store, start, move).entries())
    return start


class _Merge:
    """Carries one move over into a starting tree."""

    def __init__(self, store: Store, start: str, move: Move) -> None:
        self._store = store
        self._move = move
        self._in_start = {found.path: found.new for found in differences(store, move.old, start)}
        self._line_merges = 0

    def entries(self) -> dict[bytes, TreeEntry | None]:
        entries: dict[bytes, TreeEntry | None] = {}
        for moved in differences(self._store, self._move.old, self._move.new, "-M"):
            entries.setdefault(moved.old_path, None)
            entries[moved.path] = self._merged(moved)
        return entries

    def _merged(self, moved: Difference) -> TreeEntry | None:
        if moved.new is None or moved.old_path not in self._in_start:
            return moved.new
        start = self._in_start[moved.old_path]
        winner = moved.new if self._move.on_conflict == "new" else start
        if start is None or moved.old is None or self._line_merges >= MAX_LINE_MERGES:
            return winner
        sides = (start, moved.old, moved.new)
        if any(side.mode not in _FILE_MODES for side in sides):
            return winner
        mode = start.mode if moved.new.mode == moved.old.mode else moved.new.mode
        if moved.new.id == moved.old.id:
            return TreeEntry(mode, start.id)
        if start.id == moved.old.id:
            return TreeEntry(mode, moved.new.id)
        self._line_merges += 1
        try:
            return TreeEntry(mode, self._merged_lines([side.id for side in sides]))
        except (GitError, KeyError):  # one side is binary, or cannot be read
            return winner

    def _merged_lines(self, blobs: list[str]) -> str:
        contents = self._store.read(blobs)
        if any(b"\0" in content for content in contents.values()):
            raise GitError("a binary file has no lines to merge")
        if self._move.on_conflict == "new":
            merged = self._as_git_merges([contents[blob] for blob in blobs])
        else:
            start, old, new = blobs
            kept = line_merge.edits_in(self._store.git("diff", "--unified=0", old, start), contents[start])
            moved = line_merge.edits_in(self._store.git("diff", "--unified=0", old, new), contents[new])
            merged = line_merge.merged(contents[old], kept, moved)
        return self._store.word("hash-object", "-w", "--stdin", stdin=merged)

    def _as_git_merges(self, contents: list[bytes]) -> bytes:
        """It finds the same conflicts as the agent's own merge did."""
        with tempfile.TemporaryDirectory(dir=self._store.path) as folder:
            files = [Path(folder, side) for side in ("start", "old", "new")]
            for file, content in zip(files, contents, strict=True):
                file.write_bytes(content)
            return self._store.git("merge-file", "--stdout", "--theirs", *map(str, files))
