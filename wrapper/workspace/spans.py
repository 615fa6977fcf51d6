"""Chooses the two trees that a change lies between: for a turn, for several, or for a whole session."""

import contextlib
import itertools
import os
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from wrapper.base.errors import CcwError
from wrapper.protocol.changes import Commit
from wrapper.store.folder import Baseline
from wrapper.workspace.branch import branch_of
from wrapper.workspace.git import GitError, commit_of
from wrapper.workspace.gitlinks import Submodules
from wrapper.workspace.snapshots import trees
from wrapper.workspace.snapshots.album import Album, NoRepository
from wrapper.workspace.snapshots.arrivals import GitPosition, merge_base
from wrapper.workspace.snapshots.ledger import TurnSnapshots
from wrapper.workspace.snapshots.scanner import Snapshot
from wrapper.workspace.snapshots.store import Store, quiet_git
from wrapper.workspace.snapshots.trees import Move

AND_LATER = ".."


class TurnSpan(NamedTuple):
    start: str
    end: str
    commits: list[Commit]
    committed: str = ""  # HEAD's tree, where it matters what is not committed
    base: str = ""  # of a worktree
    turn_id: str = ""  # if it is one turn's
    submodules: Submodules | None = None


def span_of(album: Album, folder: Path, turn: str = "") -> TurnSpan:
    """`turn` names one turn, or with two dots after it all from that one on. Empty is the whole session."""
    with album.lock:
        if not _has_snapshots(album):
            album.root_of(folder)  # which names the cause, if that is the lack of a repository
        if turn:
            first = album.ledger.find(turn.removesuffix(AND_LATER))
            if turn.endswith(AND_LATER):
                return _span_over(album, _records_from(album, first.number))
            if first.failure:
                raise CcwError(f"the change of turn {first.number} is not known: {first.failure}")
            return _span_over(album, [first])._replace(turn_id=first.turn_id)
        return _of_worktree(album, folder) or _of_session(album, folder)


def start_of(store: Store, records: list[TurnSnapshots]) -> str:
    """Where the joint change of these turns starts. Each must have called a tool."""
    start = records[0].start
    for earlier, later in itertools.pairwise(records):
        assert earlier.after and later.before
        if later.before.time >= earlier.after.time:  # else both bridge the same gap
            start = trees.carried(store, start, [Move(earlier.after.tree, later.before.tree), *later.moves])
    return start


def ends_of(store: Store, records: list[TurnSnapshots]) -> tuple[str, str]:
    """The two trees of these turns' joint change. Each must have called a tool.

    Whoever applies the change does not have what a check wrote between its tries, so neither tree has it.
    """
    assert records[-1].after
    start = start_of(store, records)
    end = records[-1].after.tree
    if not any(move.is_by_check for record in records for move in record.moves):
        return start, end
    unchecked = start_of(store, [_without_checks(store, record) for record in records])
    return unchecked, trees.carried(store, unchecked, [Move(start, end, on_conflict="new")])


def _without_checks(store: Store, record: TurnSnapshots) -> TurnSnapshots:
    assert record.before
    moves = [move for move in record.moves if not move.is_by_check]
    return replace(record, moves=moves, start=trees.carried(store, record.before.tree, moves))


def inherited_record(album: Album, baseline: Baseline | None, now: Snapshot) -> TurnSnapshots:
    """The work of a session from before there were snapshots. Without a baseline, what is not committed."""
    root = Path(now.root)
    head = commit_of(root, "HEAD")
    commit = head
    if baseline:
        commit = baseline["commit"] and (commit_of(root, baseline["commit"]) or head)
    start = album.tree_of(commit, now)
    if baseline:
        if baseline["tree"] and album.store.sizes([baseline["tree"]]):  # git drops it after some weeks
            start = album.tree_of(baseline["tree"], now)
        # A baseline has no untracked files. Those that are older than it were there already.
        untracked = trees.differences(album.store, album.tree_of(head, now), now.tree, "--diff-filter=A")
        older = {
            found.path: found.new for found in untracked if _is_older(root, found.path, baseline["time"])
        }
        start = trees.edited(album.store, start, older)
    since = [f"^{commit}"] if commit else []
    commits = [found.id for found in _commits(root, head, *since)] if head else []
    before = Snapshot(now.root, start, GitPosition([commit] if commit else []), now.repositories, 0)
    return TurnSnapshots(number=0, turn_id="", before=before, start=start, after=now, commits=commits)


def _is_older(root: Path, path: bytes, time: float) -> bool:
    try:
        return (root / os.fsdecode(path)).lstat().st_ctime < time
    except OSError:
        return False


def _records_from(album: Album, number: int) -> list[TurnSnapshots]:
    return [record for record in album.ledger.in_order() if record.number >= number]


def _has_snapshots(album: Album) -> bool:
    return any(record.after for record in album.ledger.records.values())


def _bridged(album: Album, failed: TurnSnapshots) -> TurnSnapshots:
    """For a turn whose snapshot failed, all between the snapshots around it counts, so no work is hidden."""
    beginning = album.ledger.beginning
    records = _records_from(album, beginning.first_turn if beginning else 0)
    before = beginning.snapshot if beginning else None
    for record in records:
        if record.number < failed.number and record.after and not record.failure:
            before = record.after
    later = [record.before for record in records if record.number > failed.number and not record.failure]
    after = next(filter(None, later), None)
    bridge = TurnSnapshots(number=failed.number, turn_id=failed.turn_id)
    if before:
        bridge.before = before
        bridge.start = before.tree
        bridge.after = after or album.take(Path(before.root))
    return bridge


def _span_over(album: Album, records: list[TurnSnapshots]) -> TurnSpan:
    known: list[TurnSnapshots] = []
    for record in records:
        known.append(_bridged(album, record) if record.failure else album.brought_up_to_date(record))
    worked = [record for record in known if record.before]
    if not worked:
        nothing = album.store.empty_tree()
        return TurnSpan(nothing, nothing, [])
    before = worked[0].before
    after = worked[-1].after
    assert before and after
    own = {commit for record in worked for commit in record.commits}
    commits = []
    if own:
        # A rebase replaces commits, and only those that HEAD still had at the end are listed.
        gained = _commits(Path(after.root), *after.position.heads, "--not", *before.position.heads)
        commits = [commit for commit in gained if commit.id in own]
    start, end = ends_of(album.store, worked)
    submodules = Submodules(Path(after.root), before.tree, before.inner_heads, after.inner_heads)
    return TurnSpan(start, end, commits, submodules=submodules)


def _of_session(album: Album, folder: Path) -> TurnSpan:
    beginning = album.ledger.beginning
    if beginning:
        records = _records_from(album, beginning.first_turn)
    else:
        now = album.take(album.root_of(folder))
        records = [inherited_record(album, album.where.read_baseline(), now)]
    span = _span_over(album, records)
    last = next((record.after for record in reversed(records) if record.after), None)
    if last:
        with contextlib.suppress(GitError):
            return span._replace(committed=album.tree_of(commit_of(Path(last.root), "HEAD"), last))
    return span


def _of_worktree(album: Album, folder: Path) -> TurnSpan | None:
    """What a merge would bring, and what is not committed yet. None if the session has no worktree."""
    try:
        root = album.root_of(folder)
    except NoRepository:
        if _has_snapshots(album):
            return None  # its turns' snapshots outlive its folder
        raise
    bases = _bases_of(album, root)
    if not bases or not root.is_dir():
        return None
    now = album.take(root)
    commits = _commits_of(album, root, bases)
    if not now.position.heads or not commits:
        return None
    head = now.position.heads[0]
    start = merge_base(root, head, *commits)
    for merging in now.position.heads[1:]:  # an unfinished merge of the base has brought its files already
        later = merge_base(root, merging, *commits)
        if merge_base(root, start, later) == start:
            start = later
    own = _commits(root, head, "--not", *commits)
    submodules = Submodules(root, start or album.store.empty_tree(), {}, now.inner_heads)
    committed = album.tree_of(head, now)
    return TurnSpan(album.tree_of(start, now), now.tree, own, committed, bases[0], submodules=submodules)


def base_of(album: Album, root: Path) -> tuple[str, list[str]]:
    """A worktree's base, and the commits that it and its upstream stand at. Else where the session began."""
    bases = _bases_of(album, root)
    return "".join(bases[:1]), _commits_of(album, root, bases)


def _commits_of(album: Album, root: Path, bases: list[str]) -> list[str]:
    names = [*bases, *(f"{base}@{{upstream}}" for base in bases)]
    return list(filter(None, (commit_of(root, name) for name in names))) or _first_commit(album)


def _bases_of(album: Album, root: Path) -> list[str]:
    recipe = album.where.read_recipe()
    if album.base():
        return [album.base()]
    if "branch" in recipe:  # a worktree from before bases were stored
        return [branch_of(recipe.get("origin", "")) or "".join(_first_commit(album)) or "HEAD"]
    launch_folder = album.where.read_card().get("folder", "")
    with contextlib.suppress(NoRepository):
        if launch_folder and album.root_of(Path(launch_folder)) != root:
            # claude has moved to a worktree of its own, which it may have branched from the remote.
            return [branch_of(launch_folder) or "".join(_first_commit(album)) or "HEAD", "origin/HEAD"]
    return []


def _first_commit(album: Album) -> list[str]:
    """What HEAD was when the session began. It stands in for a base that has been deleted since."""
    baseline = album.where.read_baseline()
    if baseline and baseline["commit"]:
        return [baseline["commit"]]
    beginning = album.ledger.beginning
    return beginning.snapshot.position.heads[:1] if beginning and beginning.snapshot else []


def _commits(root: Path, *revisions: str) -> list[Commit]:
    """Oldest first. There are none once the repository has lost them."""
    shape = (
        "--ignore-missing",
        "--reverse",
        "--no-show-signature",
        "--encoding=UTF-8",
        "--format=%H %s",
        "-z",
    )
    try:
        output = quiet_git(root, "log", *shape, *revisions, "--")
    except GitError:
        return []
    lines = output.decode(errors="replace").split("\0")[:-1]
    return [Commit(*line.split(" ", 1)) for line in lines]
