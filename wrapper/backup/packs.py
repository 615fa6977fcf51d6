"""A git pack, with the contents that Git LFS keeps outside it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from wrapper.workspace import lfs
from wrapper.workspace.snapshots.scanner import MAX_FILE_BYTES
from wrapper.workspace.snapshots.store import Store


class Pack(NamedTuple):
    content: bytes
    lfs_contents: dict[Path, bytes]


def pack_of(revisions: Iterable[str], git: Callable[..., bytes], store: Store) -> Pack:
    """All that the revisions need, beyond those that begin with `^`. `git` runs where they are known."""
    # A partial clone lacks the files outside its sparse checkout.
    objects = git("rev-list", "--objects", "--missing=allow-any", "--stdin", stdin=as_lines(revisions))
    content = git("pack-objects", "--quiet", "--stdout", "--window=0", stdin=objects)
    names = (line.partition(b" ")[0].decode() for line in objects.split(b"\n")[:-1])
    files = lfs.contents_of(store, names).values()
    return Pack(content, {file: file.read_bytes() for file in files if file.stat().st_size <= MAX_FILE_BYTES})


def as_lines(names: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()
