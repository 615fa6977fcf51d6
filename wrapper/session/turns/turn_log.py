"""The record of turns: each change is stored together with the event that announces it."""

import hashlib
import sys
import time
import uuid
from collections.abc import Iterable
from datetime import datetime

import msgspec
from msgspec import UNSET, Struct, field

from wrapper.base.clock import timestamp
from wrapper.base.wakeup import Wakeup
from wrapper.feed.live import Feed
from wrapper.protocol.events import DeniedCall, TurnEnd, TurnStart, Usage
from wrapper.protocol.states import OnApproval, Origin
from wrapper.protocol.turns import Denial, Turn
from wrapper.session.machine.messages import End
from wrapper.session.turns.token_usage import Spending, add
from wrapper.store.journal import TurnRow
from wrapper.transcript.parse.turn_parser import Spent

MAX_DENIALS = 1000


def new_id() -> str:
    return str(uuid.uuid4())


class _Live(Struct):
    turn: Turn
    row: TurnRow
    spending: Spending = field(default_factory=Spending)
    model: str = ""  # the first that answered, under which `ccw cost` counts the turn
    denier: str = ""  # the caller who wants its approvals denied unasked


class Turns:
    def __init__(self, feed: Feed, *, counts_usage: bool, calls_back: bool) -> None:
        """`calls_back` says that there is a default callback URL."""
        self.changed = Wakeup()
        self.completed_count = 0  # in this run, and without the failed ones
        self._feed = feed
        self._journal = feed.journal
        self._counters = feed.journal.counters
        self._counts_usage = counts_usage
        self._default_callback = "" if calls_back else None
        self._last_denier = ""
        self._live: dict[str, _Live] = {}
        self._unowned, self._last_turn = Spending(), Spending()
        for row in self._journal.unfinished_turns():
            if not row.ended:
                spending = msgspec.json.decode(row.spending or b"{}", type=Spending)
                self._live[row.turn_id] = _Live(row.turn(), row, spending)

    def unfinished(self) -> list[Turn]:
        return [live.turn for live in self._live.values()]

    @property
    def ended_count(self) -> int:
        return self._counters.get("turns_ended", 0)

    def usage(self) -> Usage:
        """Of the whole session, with the running turn and the work that belongs to none."""
        ended = Usage(*(self._counters.get(name, 0) for name in Usage.__struct_fields__))
        return add(ended, *(live.spending.total() for live in self._live.values()))

    def accept(self, turn: Turn, on_approval: OnApproval, *, key: str, callback_url: str) -> None:
        """Stored with the next commit, so that a turn that begins at once is written only once."""
        live = self._add(turn, key, callback_url)
        live.denier = turn.caller if on_approval == "deny" else ""
        self._save(live)

    def begin(self, turn_id: str, origin: Origin) -> None:
        if not (live := self._live.get(turn_id)):
            caller = "terminal" if origin == "terminal" else f"agent:{self._feed.renderer.session}"
            live = self._add(Turn(turn_id=turn_id, caller=caller))
            # What claude goes on with by itself has nobody to ask, if the turn before it had nobody.
            live.denier = self._last_denier if origin == "agent" else ""
        self._last_denier = live.denier
        turn = live.turn
        turn.state, turn.origin = "running", origin
        turn.started_at = turn.last_activity_at = timestamp()
        self._save(live)
        self._feed.emit([_start_of(turn)])

    def denier_of(self, turn_id: str) -> str:
        return live.denier if (live := self._live.get(turn_id)) else ""

    def deny(self, turn_id: str, tool: str, tool_use_id: str) -> None:
        """Both an approval and the transcript can tell of the same call. Stored with the next events."""
        if (live := self._live.get(turn_id)) and tool_use_id:
            denials = live.turn.denials
            if len(denials) < MAX_DENIALS and all(known.tool_use_id != tool_use_id for known in denials):
                denials.append(Denial(tool, tool_use_id))
                self._save(live)

    def note_prompt(self, turn_id: str, text: str) -> None:
        """For a turn that did not come through the API."""
        if (live := self._live.get(turn_id)) and not live.turn.text:
            live.turn.text = text
            self._save(live)

    def touch(self, turn_id: str, now: str) -> None:
        self._live[turn_id].turn.last_activity_at = now

    def set_cost(self, turn_id: str, usd: float | None) -> None:
        self._live[turn_id].turn.cost_usd = usd
        self._save(self._live[turn_id])

    def charge(self, turn_id: str, usd: float) -> None:
        if (so_far := self._live[turn_id].turn.cost_usd) is not None:
            self.set_cost(turn_id, round(so_far + usd, 9))

    def spend(self, spent: Iterable[Spent]) -> None:
        """Stored with the next events, which are the ones that this came with."""
        touched = {}
        for item in spent:
            # A message can straddle a turn's start or end, and still counts once.
            live = self._live.get(item.turn_id)
            self._book_tokens(item, live.spending if live else self._last_turn)
            self._count(self._unowned.recent.pop(item.message_id, None), -1)
            if live:
                live.model = live.model or item.model
                live.spending.note(item.message_id, item.usage)
                touched[item.turn_id] = live
            elif item.message_id not in self._last_turn.recent:
                self._unowned.note(item.message_id, item.usage)
                self._count(item.usage)
        for live in touched.values():
            self._save(live)

    def end(self, end: End) -> None:
        live = self._live.pop(end.turn_id)
        turn = live.turn
        seconds = time.time() - datetime.fromisoformat(turn.started_at).timestamp() if turn.started_at else 0
        turn.state = "failed" if end.error else "complete"
        turn.stop_reason, turn.final_text, turn.error = end.stop_reason, end.final_text, end.error
        turn.background_tasks, turn.output = list(end.tasks), None if end.error else end.output
        turn.usage = live.spending.total() if self._counts_usage else None
        turn.completed_at = turn.last_activity_at = timestamp()
        self._counters["turns_ended"] = self.ended_count + 1
        self._count(turn.usage)
        self._journal.add_cost(live.model, Usage(), None, turns=1)
        self._last_turn = live.spending if turn.started_at else self._last_turn
        self.completed_count += not end.error
        self._save(live)
        ended = TurnEnd(
            level="warning" if end.error else "info",
            turn_id=turn.turn_id,
            origin=turn.origin,
            state=turn.state,
            stop_reason=end.stop_reason,
            final_text=turn.final_text,
            error=turn.error,
            duration_ms=max(round(seconds * 1000), 0),
            background_tasks=turn.background_tasks,
            usage=turn.usage or UNSET,
            cost_usd=UNSET if turn.cost_usd is None else turn.cost_usd,
            metadata=turn.metadata,
            denials=[DeniedCall(denial.tool, denial.tool_use_id) for denial in turn.denials],
            output=turn.output if isinstance(turn.output, dict) else UNSET,
        )
        # A turn that never left the queue still gets both events, so that readers can pair them.
        start = [] if turn.started_at else [_start_of(turn)]
        self._feed.emit([*start, ended])
        self.changed.notify()

    def get(self, turn_id: str) -> Turn | None:
        if live := self._live.get(turn_id):
            return live.turn
        row = self._journal.turn(turn_id)
        return row.turn() if row else None

    def by_key(self, key: str) -> str | None:
        row = self._journal.turn_by_key(_digest(key))
        return row.turn_id if row else None

    def page(self, before: int, limit: int) -> list[tuple[int, Turn]]:
        """Newest first, each with its number."""
        rows = self._journal.turns_before(before, limit)
        return [
            (row.number, self._live[row.turn_id].turn if row.turn_id in self._live else row.turn())
            for row in rows
        ]

    async def ended(self, turn_id: str) -> None:
        await self.changed.until(lambda: turn_id not in self._live)

    def _book_tokens(self, item: Spent, owner: Spending) -> None:
        """For `ccw cost`. Each record of a message repeats its usage, so only the growth is new."""
        before = self._unowned.recent.get(item.message_id) or owner.recent.get(item.message_id, Usage())
        pairs = zip(*map(msgspec.structs.astuple, (item.usage, before)), strict=True)
        if any(growth := [max(now - then, 0) for now, then in pairs]):
            self._journal.add_cost(item.model, Usage(*growth), None)

    def _count(self, usage: Usage | None, sign: int = 1) -> None:
        for name, count in msgspec.structs.asdict(usage).items() if usage else ():
            self._counters[name] = min(self._counters.get(name, 0) + sign * count, sys.maxsize)

    def _add(self, turn: Turn, key: str = "", callback_url: str = "") -> _Live:
        number = self._counters["last_turn"] = self._counters.get("last_turn", 0) + 1
        row = TurnRow(
            number, turn.turn_id, key and _digest(key), callback_url=callback_url or self._default_callback
        )
        live = self._live[turn.turn_id] = _Live(turn, row)
        return live

    def _save(self, live: _Live) -> None:
        turn, row, render = live.turn, live.row, self._feed.renderer.turn
        row.ended = turn.ended
        if turn.ended:
            row.prompt, row.body, row.spending = None, render(turn), b""
        else:
            row.prompt = row.prompt or (render(turn) if turn.text else None)
            row.body = render(msgspec.structs.replace(turn, text=""))
            row.spending = msgspec.json.encode(live.spending)
        self._journal.put_turn(row)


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
