"""The record of turns: each change is stored together with the event that announces it."""

import copy
import hashlib
import time
import uuid
from collections.abc import Iterable
from datetime import datetime

import msgspec
from msgspec import UNSET, Struct, field

from wrapper.base.clock import timestamp
from wrapper.base.recent import Recent
from wrapper.base.wakeup import Wakeup
from wrapper.feed.live import Feed
from wrapper.protocol.changes import ChangedFile
from wrapper.protocol.events import DeniedCall, Event, TurnEnd, TurnStart, Usage
from wrapper.protocol.states import OnApproval, Origin
from wrapper.protocol.turns import Denial, Turn, Verification
from wrapper.session.machine.messages import End
from wrapper.session.turns.token_usage import StoredTotal, Tally, add, growth
from wrapper.store.turn_rows import TurnRow
from wrapper.transcript.parse.turn_parser import Spent

# A turn lists its denied calls in one event, which must not grow without bound.
MAX_DENIALS = 1000
MAX_MODEL_NAMES = 100


def new_id() -> str:
    return str(uuid.uuid4())


class _Unfinished(Struct):
    """A turn that is queued or running."""

    turn: Turn
    row: TurnRow
    tokens: Tally = field(default_factory=Tally)
    model: str = ""  # The first that answered, under which `ccw cost` counts the turn.
    denier: str = ""  # The caller who wants its approvals denied unasked.
    began: float | None = None  # By the monotonic clock, if it began in this run.


class Turns:
    def __init__(self, feed: Feed, *, counts_usage: bool, calls_back: bool) -> None:
        """`calls_back` says that there is a default callback URL."""
        self.changed = Wakeup()
        self.completed_count = 0  # In this run, and without the failed ones.
        self._feed = feed
        self._priced_names: Recent[str, str] = Recent(MAX_MODEL_NAMES)
        self._journal = feed.journal
        self._counters = feed.journal.counters
        self._counts_usage = counts_usage
        # In a turn's row, an empty URL stands for the default one, and None for no callback.
        self._default_callback = "" if calls_back else None
        self._last_denier = ""
        self._unfinished: dict[str, _Unfinished] = {}
        self._before_end: dict[str, Turn] = {}
        self._stored_tokens = StoredTotal(self._counters)
        self._tokens_of_no_turn = Tally()
        self._tokens_of_last_turn = Tally()
        for row in self._journal.unfinished_turns():
            if not row.ended:
                tokens = msgspec.json.decode(row.spending or b"{}", type=Tally)
                self._unfinished[row.turn_id] = _Unfinished(row.turn(), row, tokens)

    def unfinished(self) -> list[Turn]:
        return [entry.turn for entry in self._unfinished.values()]

    @property
    def ended_count(self) -> int:
        return self._counters.get("turns_ended", 0)

    def usage(self) -> Usage:
        """Of the whole session, with the running turn and the work that belongs to none."""
        running = [entry.tokens.total() for entry in self._unfinished.values()]
        return add(self._stored_tokens.read(), *running)

    def accept(self, turn: Turn, on_approval: OnApproval, *, key: str, callback_url: str) -> None:
        """Stored with the next commit, so that a turn that begins at once is written only once."""
        entry = self._add(turn, key, callback_url)
        if on_approval == "deny":
            entry.denier = turn.caller
        self._save(entry)

    def begin(self, turn_id: str, origin: Origin) -> None:
        entry = self._unfinished.get(turn_id) or self._add_unsubmitted(turn_id, origin)
        self._last_denier = entry.denier
        entry.began = time.monotonic()
        turn = entry.turn
        turn.state = "running"
        turn.origin = origin
        turn.started_at = turn.last_activity_at = timestamp()
        self._save(entry)
        self._feed.emit([_start_of(turn)])

    def denier_of(self, turn_id: str) -> str:
        entry = self._unfinished.get(turn_id)
        return entry.denier if entry else ""

    def deny(self, turn_id: str, tool: str, tool_use_id: str) -> None:
        """Both an approval and the transcript can tell of the same call. Stored with the next events."""
        entry = self._unfinished.get(turn_id)
        if not entry or not tool_use_id:
            return
        denials = entry.turn.denials
        is_listed = any(denial.tool_use_id == tool_use_id for denial in denials)
        if not is_listed and len(denials) < MAX_DENIALS:
            denials.append(Denial(tool, tool_use_id))
            self._save(entry)

    def note_prompt(self, turn_id: str, text: str) -> None:
        """For a turn that did not come through the API."""
        entry = self._unfinished.get(turn_id)
        if entry and not entry.turn.text and not entry.turn.verification:
            entry.turn.text = text
            self._save(entry)

    def note_verification(self, turn_id: str, verification: Verification) -> None:
        entry = self._unfinished.get(turn_id)
        if entry:
            entry.turn.verification = verification
            self._save(entry)

    def doubt_pass(self, turn_id: str) -> None:
        """The agent is at work again, so a check that has passed no longer speaks for the files."""
        entry = self._unfinished.get(turn_id)
        if entry and entry.turn.verification and entry.turn.verification.passed:
            entry.turn.verification = None
            self._save(entry)

    def note_gap(self, turn_id: str, cause: str) -> None:
        entry = self._unfinished.get(turn_id)
        if entry:
            entry.turn.transcript_gap = cause
            self._save(entry)

    def touch(self, turn_id: str, now: str) -> None:
        self._unfinished[turn_id].turn.last_activity_at = now

    def set_cost(self, turn_id: str, usd: float | None) -> None:
        entry = self._unfinished[turn_id]
        entry.turn.cost_usd = usd
        self._save(entry)

    def charge(self, turn_id: str, usd: float, *, unknown_price: bool = False) -> None:
        """A cost that is not known stays unknown."""
        turn = self._unfinished[turn_id].turn
        if turn.cost_usd is not None:
            turn.unknown_price |= unknown_price
            self.set_cost(turn_id, round(turn.cost_usd + usd, 9))  # Rounding drops the noise of float sums.

    def count_model_as(self, answered: str, priced: str) -> None:
        """A model's tokens and turns are booked under the name that its dollars have."""
        self._priced_names[answered] = priced

    def spend(self, spent: Iterable[Spent]) -> None:
        """Stored with the next events, which are the ones that this came with."""
        turn_ids = set()
        for item in spent:
            self._count_tokens(item)
            turn_ids.add(item.turn_id)
        for turn_id in turn_ids & self._unfinished.keys():
            self._save(self._unfinished[turn_id])

    def end(self, end: End, changes: list[ChangedFile] | None = None) -> None:
        entry = self._unfinished.pop(end.turn_id)
        turn = entry.turn
        self._hold_result(turn)
        turn.state = "failed" if end.error else "complete"
        turn.stop_reason = end.stop_reason
        turn.final_text = end.final_text
        turn.error = end.error
        turn.background_tasks = list(end.tasks)
        turn.changes = changes
        turn.output = None if end.error else end.output
        turn.completed_at = turn.last_activity_at = timestamp()
        turn.usage = entry.tokens.total() if self._counts_usage else None
        self._count_ended(entry)
        self._save(entry)
        events: list[Event] = [_end_of(turn, end, _seconds_of(entry))]
        if not turn.started_at:
            # A turn that never left the queue still gets both events, so that readers can pair them.
            events.insert(0, _start_of(turn))
        self._feed.emit(events)
        self.changed.notify()

    def get(self, turn_id: str) -> Turn | None:
        if turn_id in self._unfinished:
            return self._unfinished[turn_id].turn
        row = self._journal.turn(turn_id)
        return self._as_told(row) if row else None

    def by_key(self, key: str) -> str | None:
        """The id of the turn that was submitted with this idempotency key."""
        if not key:
            return None
        row = self._journal.turn_by_key(_digest(key))
        return row.turn_id if row else None

    def page(self, before: int, limit: int) -> list[tuple[int, Turn]]:
        """Newest first, each with its number."""
        page = []
        for row in self._journal.turns_before(before, limit):
            entry = self._unfinished.get(row.turn_id)
            page.append((row.number, entry.turn if entry else self._as_told(row)))
        return page

    async def ended(self, turn_id: str) -> None:
        """Returns when the result can be told, or when it is clear that this process will never tell it."""
        journal = self._journal
        await self.changed.until(lambda: turn_id not in self._unfinished)
        await journal.changed.until(lambda: not journal.is_held(turn_id) or journal.is_holding_for_good)

    def _hold_result(self, turn: Turn) -> None:
        """Until a backup has the result, callers see the turn as it was just before its end."""
        self._journal.hold_result(turn.turn_id)
        self._before_end[turn.turn_id] = copy.copy(turn)
        self._before_end = {
            turn_id: before for turn_id, before in self._before_end.items() if self._journal.is_held(turn_id)
        }

    def _as_told(self, row: TurnRow) -> Turn:
        return self._before_end[row.turn_id] if self._journal.is_held(row.turn_id) else row.turn()

    def _count_tokens(self, item: Spent) -> None:
        """The records of one message can straddle a turn's start or its end, and it still counts once."""
        entry = self._unfinished.get(item.turn_id)
        tally = entry.tokens if entry else self._tokens_of_last_turn
        before = self._tokens_of_no_turn.take(item.message_id)
        if before:
            self._stored_tokens.subtract(before)  # This record replaces it.
        else:
            before = tally.recent.get(item.message_id, Usage())

        # `ccw cost` adds up what it is given, so it gets only what is new in this record.
        new_tokens = growth(before, item.usage)
        model = self._priced_names.get(item.model, item.model)
        if new_tokens != Usage():
            self._journal.add_cost(model, new_tokens, None)

        if entry:
            entry.model = entry.model or model
            entry.tokens.note(item.message_id, item.usage)
        elif item.message_id not in self._tokens_of_last_turn.recent:
            self._tokens_of_no_turn.note(item.message_id, item.usage)
            self._stored_tokens.add(item.usage)

    def _count_ended(self, entry: _Unfinished) -> None:
        turn = entry.turn
        self._counters["turns_ended"] = self.ended_count + 1
        self._journal.add_cost(entry.model, Usage(), None, turns=1)
        if turn.usage:
            self._stored_tokens.add(turn.usage)
        if turn.started_at:
            self._tokens_of_last_turn = entry.tokens
        if turn.state == "complete":
            self.completed_count += 1

    def _add(self, turn: Turn, key: str = "", callback_url: str = "") -> _Unfinished:
        number = self._counters.get("last_turn", 0) + 1
        self._counters["last_turn"] = number
        digest = _digest(key) if key else ""
        row = TurnRow(number, turn.turn_id, digest, callback_url=callback_url or self._default_callback)
        entry = _Unfinished(turn, row)
        self._unfinished[turn.turn_id] = entry
        return entry

    def _add_unsubmitted(self, turn_id: str, origin: Origin) -> _Unfinished:
        if origin == "terminal":
            return self._add(Turn(turn_id=turn_id, caller="terminal"))
        entry = self._add(Turn(turn_id=turn_id, caller=f"agent:{self._feed.renderer.session}"))
        # What claude goes on with by itself has nobody to ask, if the turn before it had nobody.
        entry.denier = self._last_denier
        return entry

    def _save(self, entry: _Unfinished) -> None:
        turn = entry.turn
        row = entry.row
        render = self._feed.renderer.turn
        row.ended = turn.ended
        if turn.ended:
            row.prompt = None
            row.body = render(turn)
            row.spending = b""
        else:
            # A prompt can be large, so it is masked once, and kept apart from what changes as the turn runs.
            if turn.text and not row.prompt:
                row.prompt = render(turn)
            row.body = render(msgspec.structs.replace(turn, text=""))
            row.spending = msgspec.json.encode(entry.tokens)
        self._journal.put_turn(row)


def _seconds_of(entry: _Unfinished) -> float:
    if entry.began is not None:
        return time.monotonic() - entry.began
    if not entry.turn.started_at:
        return 0
    # It began in an earlier run, so only the wall clock can tell, and that may have stepped back.
    return max(time.time() - datetime.fromisoformat(entry.turn.started_at).timestamp(), 0)


def _end_of(turn: Turn, end: End, seconds: float) -> TurnEnd:
    return TurnEnd(
        level="warning" if end.error else "info",
        turn_id=turn.turn_id,
        origin=turn.origin,
        state=turn.state,
        stop_reason=end.stop_reason,
        final_text=turn.final_text,
        error=turn.error,
        duration_ms=round(seconds * 1000),
        background_tasks=turn.background_tasks,
        usage=turn.usage or UNSET,
        cost_usd=UNSET if turn.cost_usd is None else turn.cost_usd,
        unknown_price=turn.unknown_price or UNSET,
        transcript_gap=turn.transcript_gap or UNSET,
        changes=UNSET if turn.changes is None else turn.changes,
        verification=turn.verification.in_event() if turn.verification else UNSET,
        metadata=turn.metadata,
        denials=[DeniedCall(denial.tool, denial.tool_use_id) for denial in turn.denials],
        output=turn.output if isinstance(turn.output, dict) else UNSET,
    )


def _start_of(turn: Turn) -> TurnStart:
    return TurnStart(
        turn_id=turn.turn_id,
        origin=turn.origin,
        caller=turn.caller,
        metadata=turn.metadata,
        traceparent=turn.traceparent or UNSET,
    )


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
