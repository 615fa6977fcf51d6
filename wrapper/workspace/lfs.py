"""Git LFS. A snapshot has only a pointer to such a file, and nobody else has the content of a new one yet."""

import re
from collections.abc import Iterable
from pathlib import Path

from wrapper.workspace.snapshots import trees
from wrapper.workspace.snapshots.store import Store
from wrapper.workspace.snapshots.trees import TreeEntry

_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize \d+\n")
_POINTER_SIZES = range(120, 150)


def with_content(store: Store, start: str, end: str) -> str:
    """The tree `end`, with the content in place of each pointer that is new since `start`.

    `git apply` writes such content out as it is, and the next `git add` makes a pointer of it again.
    """
    written = {
        found.path: found.new
        for found in trees.differences(store, start, end, "-M100%", "--diff-filter=AMT")
        if found.new and found.new.has_content
    }
    contents = contents_of(store, (entry.id for entry in written.values()))
    entries = {}
    for path, entry in written.items():
        content = contents.get(entry.id)
        if content:
            entries[path] = TreeEntry(
                entry.mode, store.word("hash-object", "-w", "--no-filters", str(content))
            )
    return trees.edited(store, end, entries)


def contents_of(store: Store, objects: Iterable[str]) -> dict[str, Path]:
    """For each of these objects that is a pointer, the file that has its content, if this machine has it."""
    sizes = store.sizes(objects)
    contents = {}
    for blob, text in store.read(blob for blob, size in sizes.items() if size in _POINTER_SIZES).items():
        pointer = _POINTER.fullmatch(text)
        content = _find(store, pointer[1].decode()) if pointer else None
        if content:
            contents[blob] = content
    return contents


def place_of(object_folder: str, digest: str) -> Path:
    """Where the repository with that folder of git objects keeps this content."""
    return Path(object_folder).parent / "lfs/objects" / digest[:2] / digest[2:4] / digest


def _find(store: Store, digest: str) -> Path | None:
    places = (place_of(objects, digest) for objects in store.lenders)
    return next((place for place in places if place.is_file()), None)
