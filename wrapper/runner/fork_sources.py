"""Finds what a fork starts from: a session after one of its turns, or a plain claude. It only reads."""

import contextlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from wrapper.base.clock import timestamp
from wrapper.base.errors import CcwError
from wrapper.claude.home import Home, session_id_of, transcripts_beside
from wrapper.claude.launch import inherited_arguments, modes
from wrapper.claude.running import Running, still_running
from wrapper.claude.worktrees import made_from
from wrapper.config.remembered import Guards
from wrapper.config.settings import Settings
from wrapper.runner import guards, recipes
from wrapper.store.folder import Recipe, SessionDir
from wrapper.store.history import EndedTurn, History
from wrapper.transcript.forking import Bookmark, read_end
from wrapper.workspace.replica import CheckoutState
from wrapper.workspace.snapshots.album import find_root
from wrapper.workspace.snapshots.ledger import Ending, Ledger, TurnSnapshots
from wrapper.workspace.snapshots.scanner import FileScanner
from wrapper.workspace.snapshots.standing import standings_of
from wrapper.workspace.snapshots.store import Store

SETTLE_SECONDS = 60.0
POLL_SECONDS = 0.05
# A plain claude writes its last records about 0.1 s after it has come to rest.
FLUSH_SECONDS = 0.5


@dataclass
class Source:
    label: str  # for a person
    recipe: Recipe
    ending: Ending
    transcript: Path  # where it is now
    files: CheckoutState
    guards: Guards = field(default_factory=Guards)
    fingerprints: dict[str, Any] = field(default_factory=dict)
    shield_key: int | None = None


def of_session(
    where: SessionDir, turn: str, store: Store, here: Path | None, is_running: Callable[[], bool]
) -> Source:
    """Afterwards the store can read that turn's files."""
    with contextlib.closing(History(where.journal, Settings())) as history:
        latest = history.last_turn_that_ran()
        shield_key = history.counters.get("shield_key")
    record = _ended_turn(where, turn, latest, is_running)
    if record.failure:
        raise CcwError(f"the files of turn {record.number} are not known: {record.failure}")
    if not record.ending:
        raise CcwError(f"ccw did not record where the conversation stood after turn {record.number}")
    if not (record.after and record.standings):
        find_root(Path(record.ending.folder))  # which names the cause, if that is the lack of a repository
        raise CcwError(f"the files of turn {record.number} are not known")
    store.borrow_from([str(Store(where.snapshots).objects), *record.after.repositories.values()])

    mode = record.ending.permission_mode
    mode_now = where.read_card().get("permission_mode", "")
    if modes.is_stricter(mode_now, mode):
        mode = mode_now
    recipe = recipes.recall(where, here)
    if "arguments" not in recipe and is_running():  # `ccw run` stores none, but its process has them.
        words = _command_line(where.read_card().get("pid", 0))
        after_dashes = words[words.index("--") + 1 :] if "--" in words else []
        recipe["arguments"] = inherited_arguments.from_command_line(after_dashes)
    return Source(
        label=f"turn {record.number} of {where.name}",
        recipe=recipe,
        ending=Ending(record.ending.conversation, record.ending.folder, mode),
        transcript=_transcript_of(record.ending.conversation, where),
        files=CheckoutState(record.after, record.standings),
        guards=guards.recall(where),
        fingerprints=where.read_fingerprints(),
        shield_key=shield_key,
    )


def _ended_turn(
    where: SessionDir, turn: str, latest: EndedTurn | None, is_running: Callable[[], bool]
) -> TurnSnapshots:
    if latest is None:
        raise CcwError("none of its turns has ended yet")
    # A session records each turn just after it has announced its end, and in their order.
    while is_running() and latest.ended_at > timestamp(time.time() - SETTLE_SECONDS):
        records = Ledger(where.snapshots).in_order()
        if any(record.turn_id == latest.turn_id and record.standings is not None for record in records):
            break
        time.sleep(POLL_SECONDS)
    ledger = Ledger(where.snapshots)
    record = ledger.find(latest.turn_id if turn == "last" else turn)
    if not record.ending and record.turn_id != latest.turn_id and record == ledger.find("last"):
        raise CcwError(f"turn {record.number} has not ended")
    return record


def _transcript_of(bookmark: Bookmark, where: SessionDir) -> Path:
    """It moves when claude enters or leaves a worktree, and when a backup is restored."""
    if not bookmark.last_record:
        raise CcwError("claude had saved no conversation by then")
    recorded = Path(bookmark.transcript)
    session_id = session_id_of(bookmark.transcript)
    latest = Path(where.read_card().get("transcript") or recorded)
    found = [path for known in (recorded, latest) for path in transcripts_beside(known, session_id)]
    if not found:
        raise CcwError(f"claude's transcript {recorded} is gone")
    return max(found, key=os.path.getmtime)


def of_plain_claude(claude: Running, store: Store, state: Path) -> Source:
    """Nothing has taken snapshots of its files, so it must be between two turns."""
    home = Home(os.environ)
    if claude.mode != "rest":
        raise CcwError("it is in the middle of a turn; wait for its end, or press Escape there")
    time.sleep(min(max(claude.updated_at + FLUSH_SECONDS - time.time(), 0), FLUSH_SECONDS))
    transcript = claude.transcript(home)
    if not transcript:
        raise CcwError("it has no conversation yet")
    last_record, mode = read_end(transcript)
    root = find_root(Path(claude.folder))
    with contextlib.closing(FileScanner(store, root, state)) as scanner:
        snapshot = scanner.take()
    files = CheckoutState(snapshot, standings_of(root, snapshot.repositories))
    arguments = inherited_arguments.from_command_line(_command_line(claude.pid))
    now = still_running(home.status_file(claude.pid))
    if not now or (now.mode, now.session_id, now.updated_at) != (
        "rest",
        claude.session_id,
        claude.updated_at,
    ):
        raise CcwError("it went on while its files were being read; try again when it rests")
    # claude may delete a worktree of its own when it exits, and the fork must outlast that.
    own_worktree = made_from(Path("/"), root)
    origin = str(own_worktree.checkout) if own_worktree else claude.folder
    return Source(
        label=f"claude:{claude.pid}",
        recipe=Recipe(origin=origin, folder=claude.folder, arguments=arguments),
        ending=Ending(Bookmark(str(transcript), last_record, timestamp()), claude.folder, mode),
        transcript=transcript,
        files=files,
    )


def _command_line(pid: int) -> list[str]:
    try:
        return psutil.Process(pid).cmdline()
    except psutil.Error as error:
        raise CcwError(f"its arguments cannot be read ({error})") from None
