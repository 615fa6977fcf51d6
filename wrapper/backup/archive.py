"""What an archive holds: a tar file, compressed with Zstandard.

manifest.json       the `Manifest`
state/              the journal with its latest events, and the state folder's small files
conversation/       claude's transcript and its side files, laid out as in a project's folder
work/               git packs: one for each repository, one for the files, and one for the turns' snapshots
"""

import contextlib
import io
import json
import shutil
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

import msgspec
import zstandard
from msgspec import Struct

from wrapper.backup.conversation import SavedConversation
from wrapper.backup.repositories import SavedRepository
from wrapper.base.errors import CcwError

MANIFEST = "manifest.json"
STATE = "state"
JOURNAL = "state/journal.sqlite"
LEDGER = "state/snapshots"
CONVERSATION = "conversation"
FILES_PACK = "work/files.pack"
TURNS_PACK = "work/turns.pack"
TASK = "task.json"
# These files of the state folder go with the session as they are.
MOVING_FILES = ("fingerprints.json", TASK)
_COPY_BYTES = 1024 * 1024


class SavedWork(Struct, frozen=True):
    began: float  # Branches that got a commit since then are the agent's.
    tree: str  # the latest snapshot
    repositories: list[SavedRepository]  # the outermost first


class SavedStart(Struct, frozen=True):
    """What `ccw start` needs to begin the session in the same way on a machine that does not know it."""

    arguments: list[str] = []  # claude's
    worktree_base: str | None = None  # the ref that its worktree branched from, or None if it has no worktree


class Manifest(Struct, frozen=True):
    conversation: SavedConversation | None
    permission_mode: str
    guards: dict[str, str]  # the settings that protect, apart from those that name a place
    work: SavedWork | None  # None outside a git repository
    start: SavedStart = SavedStart()


class ArchiveMember(NamedTuple):
    name: str
    file: IO[bytes]
    size: int  # Only so much of the file is read, as it may still be growing.

    @classmethod
    def of(cls, name: str, content: bytes) -> "ArchiveMember":
        return cls(name, io.BytesIO(content), len(content))


def repository_pack(position: int) -> str:
    return f"work/repository-{position}.pack"


def lfs_folder(position: int) -> str:
    return f"work/lfs-{position}"


def pack(manifest: Manifest, members: Iterable[ArchiveMember]) -> bytes:
    packed = io.BytesIO()
    with (
        zstandard.ZstdCompressor(level=1).stream_writer(packed, closefd=False) as compressing,
        tarfile.open(fileobj=compressing, mode="w|", bufsize=_COPY_BYTES) as tar,
    ):
        # Unlike msgspec, json can write a path that is not UTF-8.
        _add(tar, ArchiveMember.of(MANIFEST, json.dumps(msgspec.to_builtins(manifest)).encode()))
        for member in members:
            _add(tar, member)
    return packed.getvalue()


def _add(tar: tarfile.TarFile, member: ArchiveMember) -> None:
    info = tarfile.TarInfo(member.name)
    info.size = member.size
    tar.addfile(info, member.file)


def unpack(content: bytes, folder: Path) -> Manifest:
    """Writes plain files, and only below the folder, which must be empty."""
    with _reading(content) as tar:
        for info in tar:
            _extract(tar, info, folder)
    return read_manifest(content)


def read_manifest(content: bytes) -> Manifest:
    """It comes first, so the rest is not decompressed."""
    with _reading(content) as tar:
        info = tar.next()
        file = tar.extractfile(info) if info and info.name == MANIFEST and info.isfile() else None
        if file is None:
            raise ValueError("it has no manifest")
        return msgspec.convert(json.load(file), Manifest)


@contextlib.contextmanager
def _reading(content: bytes) -> Iterator[tarfile.TarFile]:
    try:
        with (
            zstandard.ZstdDecompressor().stream_reader(content) as plain,
            tarfile.open(fileobj=plain, mode="r|", bufsize=_COPY_BYTES) as tar,
        ):
            yield tar
    except (zstandard.ZstdError, tarfile.TarError, ValueError) as error:
        raise CcwError(f"the backup is damaged: {error}") from None


def _extract(tar: tarfile.TarFile, info: tarfile.TarInfo, folder: Path) -> None:
    name = PurePosixPath(info.name)
    source = tar.extractfile(info) if info.isfile() else None
    if source is None or name.is_absolute() or ".." in name.parts:
        raise ValueError(f"it holds {info.name!r}, which is no plain file inside it")
    target = folder / name
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as file:
        shutil.copyfileobj(source, file, _COPY_BYTES)
