"""claude's transcript and its side files, and how they move to another path."""

import os
import re
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from wrapper.base.errors import CcwError
from wrapper.transcript.follow.position import Edges, Position

SET_ASIDE = ".replaced"
_BLOCK_BYTES = 1024 * 1024


class SavedConversation(Struct, frozen=True):
    transcript: str  # its path on the machine that wrote the archive
    resumes: bool  # False once someone has ended it on purpose

    @property
    def session_id(self) -> str:
        session_id = Path(self.transcript).stem
        if not re.fullmatch(r"[\w-]+", session_id):
            raise CcwError("the backup is damaged: its conversation has no id")
        return session_id


def files_of(transcript: Path) -> Iterator[tuple[Path, int]]:
    """The transcript and each file in the folder beside it, with its size. No link is followed."""
    paths = [transcript]
    side_folder = transcript.with_suffix("")
    if not side_folder.is_symlink():
        for folder, _, names in os.walk(side_folder):
            paths += [Path(folder, name) for name in names if not name.endswith(SET_ASIDE)]
    for path in paths:
        try:
            status = path.lstat()
        except FileNotFoundError:
            continue
        if stat.S_ISREG(status.st_mode):
            yield path, status.st_size


class Relocation:
    """Puts a saved conversation where this machine's claude looks for it."""

    def __init__(self, saved: SavedConversation, unpacked: Path, transcript: Path) -> None:
        """`unpacked` is the archive's folder of it, and `transcript` is its new path."""
        self._old_project = Path(saved.transcript).parent
        self._new_project = transcript.parent
        self._sources = [path for path, _ in files_of(unpacked / transcript.name)]
        self._unpacked = unpacked
        # A long result names the side file that has the whole of it, and the model may go and read that.
        self._old_side_folder = os.fsencode(self._old_project / saved.session_id) + b"/"
        self._new_side_folder = os.fsencode(self._new_project / saved.session_id) + b"/"

    def check(self) -> None:
        project = self._new_project.resolve()
        for source in self._sources:
            target = self._new_project / source.relative_to(self._unpacked)
            if not target.resolve().is_relative_to(project):
                raise CcwError(f"cannot restore the backup: a link leads {target} out of its folder")

    def carry_out(self, positions: Mapping[str, bytes]) -> dict[str, bytes]:
        """Given how far each file had been read under its old path, it returns that for the new ones."""
        new_positions = {}
        for source in self._sources:
            name = source.relative_to(self._unpacked)
            target = self._new_project / name
            target.parent.mkdir(0o700, parents=True, exist_ok=True)
            stored = positions.get(str(self._old_project / name))
            position = msgspec.json.decode(stored, type=Position) if stored else Position()
            draft = target.with_name(f".{target.name}.restoring")
            draft.unlink(missing_ok=True)
            draft.touch(0o600)
            edges = self._copy(source, draft, position.offset)
            if target.exists() and not _begins_with(draft, target):
                # Someone went on with it here. The backup has another course, so theirs is kept beside it.
                target.replace(_free_name(target))
            draft.replace(target)
            if stored:
                moved = Position(edges.offset, edges.checksum(), target.stat().st_ino, position.context)
                new_positions[str(target)] = msgspec.json.encode(moved)
        return new_positions

    def _copy(self, source: Path, target: Path, read_bytes: int) -> Edges:
        """Returns the edges of what the first `read_bytes` have become."""
        edges = Edges()
        is_transcript = source.suffix == ".jsonl"
        with source.open("rb") as reading, target.open("wb") as writing:
            while True:
                left_to_position = read_bytes - reading.tell()
                is_before_position = left_to_position > 0
                block = reading.read(
                    min(left_to_position, _BLOCK_BYTES) if is_before_position else _BLOCK_BYTES
                )
                if not block:
                    return edges
                if is_transcript:
                    if not block.endswith(b"\n"):
                        block += reading.readline()
                    # claude may have been in the middle of the last line.
                    whole_lines = block[: block.rfind(b"\n") + 1]
                    block = whole_lines.replace(self._old_side_folder, self._new_side_folder)
                writing.write(block)
                if is_before_position:
                    edges = edges.after(block, len(block))


def _begins_with(whole: Path, start: Path) -> bool:
    with whole.open("rb") as whole_file, start.open("rb") as start_file:
        for block in iter(lambda: start_file.read(_BLOCK_BYTES), b""):
            if whole_file.read(len(block)) != block:
                return False
    return True


def _free_name(path: Path) -> Path:
    return path.with_name(f"{path.name}.{path.stat().st_mtime_ns}{SET_ASIDE}")
