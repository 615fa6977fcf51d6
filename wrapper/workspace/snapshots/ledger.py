"""What a session remembers of each turn's snapshots: a small file for each turn, beside the store."""

import contextlib
import json
import re
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from wrapper.base.errors import CcwError, SettingError
from wrapper.base.files import write_whole
from wrapper.transcript.forking import Bookmark
from wrapper.workspace.snapshots.scanner import Snapshot
from wrapper.workspace.snapshots.standing import Standing
from wrapper.workspace.snapshots.trees import Move

MIN_ID_CHARACTERS = 8
_BEGINNING = "beginning.json"


class NoSuchTurn(CcwError):
    pass


class CheckVerdict(Struct):
    """Of the user's check. Its trees are only compared, so the store need not keep them."""

    passed: bool
    trees: list[str]  # the files as the check found them, and as it left them


class Ending(Struct, frozen=True):
    """Where claude stood when a turn ended, for a session that is to start from there."""

    conversation: Bookmark
    folder: str
    permission_mode: str


class TurnSnapshots(Struct, kw_only=True):
    number: int
    turn_id: str  # empty for a record that stands for several turns, whose own records are gone
    before: Snapshot | None = None  # None if the turn has called no tool
    moves: list[Move] = []  # what else changed the files during the turn
    start: str = ""  # the tree that its change starts from: that of `before`, with the moves carried over
    after: Snapshot | None = None  # the latest, while the turn runs
    commits: list[str] = []
    is_working: bool = False  # the agent may have changed files since `after`
    failure: str = ""  # why its change is not known
    verdict: CheckVerdict | None = None  # of the last run of the check that came to its end
    ending: Ending | None = None
    # They go with `after`, and follow the ending within moments. Empty if they could not be read.
    standings: dict[str, Standing] | None = None

    def snapshots(self) -> list[Snapshot]:
        return [snapshot for snapshot in (self.before, self.after) if snapshot]

    def trees(self) -> list[str]:
        trees = [self.start, *(snapshot.tree for snapshot in self.snapshots())]
        trees += [tree for move in self.moves for tree in (move.old, move.new)]
        return [tree for tree in trees if tree]


class Beginning(Struct):
    """Where the session's whole change starts. It moves when `ccw run` begins a new conversation."""

    folder: str
    first_turn: int
    snapshot: Snapshot | None = None


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.records: dict[int, TurnSnapshots] = {}
        self.beginning: Beginning | None = None
        for file in sorted(folder.glob("turn-*.json")):
            with contextlib.suppress(OSError, ValueError, msgspec.ValidationError):
                record = msgspec.convert(json.loads(file.read_bytes()), TurnSnapshots)
                self.records[record.number] = record
        with contextlib.suppress(OSError, ValueError, msgspec.ValidationError):
            self.beginning = msgspec.convert(json.loads((folder / _BEGINNING).read_bytes()), Beginning)

    def in_order(self) -> list[TurnSnapshots]:
        return [self.records[number] for number in sorted(self.records)]

    def put(self, record: TurnSnapshots) -> None:
        self.records[record.number] = record
        self._write(self._file_of(record), record)

    def drop(self, record: TurnSnapshots) -> None:
        del self.records[record.number]
        self._file_of(record).unlink(missing_ok=True)

    def begin(self, beginning: Beginning) -> None:
        self.beginning = beginning
        self._write(self._folder / _BEGINNING, beginning)

    def trees(self) -> list[str]:
        """Every tree that it names."""
        trees = {tree for record in self.records.values() for tree in record.trees()}
        if self.beginning and self.beginning.snapshot:
            trees.add(self.beginning.snapshot.tree)
        return sorted(trees)

    def files(self) -> dict[str, bytes]:
        """Its files' contents by name, as they were when it was read."""
        files = {self._file_of(record).name: _encode(record) for record in self.in_order()}
        if self.beginning:
            files[_BEGINNING] = _encode(self.beginning)
        return files

    def replace_with(self, other: "Ledger", folder: Path, root: Path, repositories: dict[str, str]) -> None:
        """The other ledger is from another machine. These arguments say where its checkout is here."""

        def moved(snapshot: Snapshot | None) -> Snapshot | None:
            if snapshot is None:
                return None
            here = {path: repositories.get(path, "") for path in snapshot.repositories}
            return replace(snapshot, root=str(root), repositories=here)

        for record in self.in_order():
            self.drop(record)
        for record in other.in_order():
            self.put(replace(record, before=moved(record.before), after=moved(record.after)))
        if other.beginning:
            self.begin(Beginning(str(folder), other.beginning.first_turn, moved(other.beginning.snapshot)))

    def find(self, turn: str) -> TurnSnapshots:
        """By its number, the start of its id, or `last`."""
        turns = [record for record in self.in_order() if record.turn_id]
        if turn == "last":
            found = turns[-1:]
        elif len(turn) >= MIN_ID_CHARACTERS:
            found = [record for record in turns if record.turn_id.startswith(turn.lower())]
        elif re.fullmatch("[0-9]+", turn):
            found = [record for record in turns if record.number == int(turn)]
        else:
            raise SettingError("a turn is given by its number, 8 or more characters of its id, or `last`")
        if len(found) > 1:
            raise SettingError(f"the ids of several turns start with {turn}")
        if found:
            return found[0]
        if not turns:
            raise NoSuchTurn("no turn of this session has a snapshot")
        if len(turns) == 1:
            raise NoSuchTurn(f"turn {turn} has no snapshot; only turn {turns[0].number} has one")
        known = f"{turns[0].number} to {turns[-1].number}"
        raise NoSuchTurn(f"turn {turn} has no snapshot; those that have are {known}")

    def _file_of(self, record: TurnSnapshots) -> Path:
        return self._folder / f"turn-{record.number:06}.json"

    def _write(self, file: Path, value: Struct) -> None:
        self._folder.mkdir(0o700, exist_ok=True)
        write_whole(file, _encode(value))


def _encode(value: Struct) -> bytes:
    # Unlike msgspec, json can write a path that is not UTF-8.
    return json.dumps(msgspec.to_builtins(value)).encode()
