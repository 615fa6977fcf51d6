"""Follows the turns of a running session, and keeps its snapshots within their bound."""

import contextlib
import functools
import shutil
from pathlib import Path

import msgspec

from wrapper.base.errors import CcwError
from wrapper.protocol.changes import ChangedFile
from wrapper.workspace.diffs import changed_files
from wrapper.workspace.git import GitError
from wrapper.workspace.snapshots import trees
from wrapper.workspace.snapshots.album import Album
from wrapper.workspace.snapshots.ledger import Beginning, Ending, TurnSnapshots
from wrapper.workspace.snapshots.scanner import Snapshot
from wrapper.workspace.snapshots.standing import standings_of
from wrapper.workspace.snapshots.trees import Move
from wrapper.workspace.spans import ends_of, inherited_record, start_of

MAX_STORE_BYTES = 1024 * 1024 * 1024
MAX_TURNS = 1000


class Recorder:
    """Each call may wait for git. Hold the album's lock for it."""

    def __init__(self, album: Album) -> None:
        self._album = album
        self._store = album.store
        self._ledger = album.ledger
        self._first_tree = ""
        self._kept_tree = ""  # the latest that was made safe from the user's `git gc`
        self._unsettled: list[int] = []  # the turns that wait for `settle`
        self._after_pause: Snapshot | None = None

    def open(self, folder: Path, next_turn: int, *, goes_on: bool) -> None:
        """At the start of a run. Unless it `goes_on` from the last one, the whole change starts anew."""
        for index in self._store.path.glob("index-*"):  # of a run that was killed
            shutil.rmtree(index, ignore_errors=True)
        known = self._ledger.beginning
        begins_anew = not (goes_on and known and known.folder == str(folder))
        if begins_anew and known:
            self._ledger.begin(Beginning(str(folder), next_turn))  # also if no snapshot can be taken here
        snapshot = self._album.take(self._album.root_of(folder))
        self._first_tree = snapshot.tree
        self._kept_tree = snapshot.tree
        if not begins_anew:
            return
        first_turn = next_turn
        baseline = self._album.where.read_baseline()
        if goes_on and not known and baseline and baseline["folder"] == str(folder):
            record = inherited_record(self._album, baseline, snapshot)
            self._keep(record)
            first_turn = record.number
        self._ledger.begin(Beginning(str(folder), first_turn, snapshot))

    def keep_whole(self) -> None:
        """Copies this run's first snapshot out of the user's repository. Later ones add what differs."""
        if self._first_tree:
            self._store.keep_whole(self._first_tree)

    def begin(self, number: int, turn_id: str) -> None:
        if number not in self._ledger.records or self._ledger.records[number].turn_id != turn_id:
            self._ledger.put(TurnSnapshots(number=number, turn_id=turn_id))

    def pass_over_pause(self, folder: Path) -> None:
        """A turn has ended with its check, and no later turn may `take_over` what that wrote."""
        self._after_pause = self._album.take(self._album.root_of(folder))

    def take_over(self, number: int) -> None:
        """What has changed since the turn before this one is the work of a command that it left running."""
        earlier = [record.after for record in self._ledger.in_order() if record.number < number]
        last = next(filter(None, reversed(earlier)), None)
        if last is None:
            raise CcwError("the turn before it has no snapshot")
        if self._after_pause and self._after_pause.time > last.time:
            last = self._after_pause
        self._update(number, before=last, start=last.tree, after=last, is_working=True)

    def work(self, number: int, folder: Path) -> None:
        """From now on, what changes is this turn's. What has changed since its `stop` is not."""
        root = self._album.root_of(folder)
        record = self._ledger.records[number]
        if record.is_working and record.after and record.after.root == str(root):
            return
        if record.is_working:  # claude has moved to a worktree of its own, or has left and deleted one
            with contextlib.suppress(GitError, OSError):
                record = self._album.brought_up_to_date(record)
                self._keep(record)
        now = self._album.take(root)
        self.settle(now)
        if self._ledger.beginning is None:  # the repository is newer than the session
            self._ledger.begin(Beginning(str(folder), number, now))
        if record.after is None:
            self._update(number, before=now, start=now.tree, after=now, is_working=True)
            return
        move = Move(record.after.tree, now.tree, is_by_check=record.after.root == now.root)
        start = trees.carried(self._store, record.start, [move])
        self._update(number, moves=[*record.moves, move], start=start, after=now, is_working=True)

    def look(self, number: int) -> list[ChangedFile]:
        """The turn's change so far."""
        record = self._album.brought_up_to_date(self._ledger.records[number])
        if record.failure:
            raise CcwError(record.failure)
        if record.after is None:
            return []
        self._keep(record)
        return changed_files(self._store, *ends_of(self._store, [record]))

    def stop(self, number: int) -> None:
        """What changes after the last `look` is not this turn's, unless it goes back to `work`."""
        if self._ledger.records[number].is_working:
            self._update(number, is_working=False)

    def end(self, number: int, ending: Ending) -> None:
        self._update(number, is_working=False, ending=ending)
        self._unsettled.append(number)

    def settle(self, now: Snapshot | None = None) -> None:
        """Adds what a fork needs to the turns that have ended. No tool may have run since then.

        A turn that called no tool has changed nothing, and gets its only snapshot here.
        """
        records = [self._ledger.records.get(number) for number in self._unsettled]
        self._unsettled = []
        read_standings = functools.cache(standings_of)
        for record in filter(None, records):
            after = record.after
            standings = {}
            if record.ending and not record.failure:
                with contextlib.suppress(CcwError, OSError):
                    if after is None:
                        now = now or self._album.take(self._album.root_of(Path(record.ending.folder)))
                        after = now
                    standings = read_standings(Path(after.root), tuple(after.repositories))
            self._update(record.number, after=after, standings=standings)

    def fail(self, number: int, why: str) -> None:
        self._update(number, failure=why)

    def tidy(self) -> None:
        """Past a bound, the older half of the turns give up their own snapshots."""
        if len(self._ledger.records) > MAX_TURNS:
            self._fold(len(self._ledger.records) - MAX_TURNS * 9 // 10)
        if self._store.bytes_on_disk() <= MAX_STORE_BYTES:
            return
        self._album.close()  # its index may name objects that are about to go
        self._delete_unneeded()
        while self._store.bytes_on_disk() > MAX_STORE_BYTES * 3 // 4 and len(self._ledger.records) > 2:
            self._fold(max(len(self._ledger.records) // 2, 2))
            self._delete_unneeded()

    def _fold(self, count: int) -> None:
        """One record takes the place of the oldest ones, so that the session's whole change stays known."""
        oldest = self._ledger.in_order()[:count]
        first_turn = self._ledger.beginning.first_turn if self._ledger.beginning else 0
        worked = [record for record in oldest if record.before and record.number >= first_turn]
        folded = None
        if worked:
            start = start_of(self._store, worked)
            before = worked[0].before
            folded = TurnSnapshots(
                number=oldest[-1].number,
                turn_id="",
                before=before and msgspec.structs.replace(before, tree=start),
                start=start,
                after=worked[-1].after,
                commits=[commit for record in worked for commit in record.commits],
            )
        for record in oldest:
            self._ledger.drop(record)
        if folded:
            self._keep(folded)

    def _delete_unneeded(self) -> None:
        needed = {tree for record in self._ledger.in_order() for tree in record.trees()}
        self._store.keep_only(needed)

    def _update(self, number: int, **fields: object) -> None:
        self._keep(msgspec.structs.replace(self._ledger.records[number], **fields))

    def _keep(self, record: TurnSnapshots) -> None:
        """Stores the record, with what its new trees need to outlive the user's `git gc`."""
        known = self._ledger.records.get(record.number)
        known_trees = known.trees() if known else []
        for tree in dict.fromkeys(record.trees()):
            if tree not in known_trees and tree != self._kept_tree:
                try:
                    trees.keep_differences(self._store, self._kept_tree or tree, tree)
                except GitError:  # the earlier tree was still borrowed, and has gone
                    self._store.keep_whole(tree)
                self._kept_tree = tree
        self._ledger.put(record)
