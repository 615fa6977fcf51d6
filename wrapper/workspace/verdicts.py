"""Which files the user's check has judged. The answer lies with the snapshots, so it outlives the session."""

from pathlib import Path

from msgspec.structs import replace

from wrapper.workspace.snapshots.album import Album
from wrapper.workspace.snapshots.ledger import CheckVerdict


def files_now(album: Album, folder: Path) -> str:
    """The id of their tree. Raises CcwError outside a repository."""
    return album.take(album.root_of(folder)).tree


def keep(album: Album, turn_id: str, verdict: CheckVerdict) -> None:
    with album.lock:
        for record in album.ledger.in_order():
            if record.turn_id == turn_id:
                album.ledger.put(replace(record, verdict=verdict))


def verdict_on(album: Album, tree: str) -> bool | None:
    """Whether the check passed on exactly these files when it last saw them. None if it never has."""
    with album.lock:
        for record in reversed(album.ledger.in_order()):
            if record.verdict and tree in record.verdict.trees:
                return record.verdict.passed
    return None
