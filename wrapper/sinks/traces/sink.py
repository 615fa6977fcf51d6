"""Reads the journal from a place of its own, which moves on only once the collector has the spans."""

from functools import partial
from typing import TYPE_CHECKING

import anyio
import anyio.lowlevel
import structlog

from wrapper.base.backoff import Backoff
from wrapper.base.threads import off_loop
from wrapper.base.wakeup import Wakeup
from wrapper.protocol import events as ev
from wrapper.protocol.decoding import decode
from wrapper.sinks.metrics import Metrics
from wrapper.sinks.outbound import Failure, cause_of
from wrapper.sinks.traces.spans import TraceSpan, TurnSpans
from wrapper.store.history import Chunk
from wrapper.store.journal import Journal

if TYPE_CHECKING:
    from wrapper.sinks.traces.otlp import Collector

MAX_BATCH = 50
FIRST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 30.0
LAST_ANSWER_SECONDS = 1.0  # at shutdown, a request that is older than this is not waited for

log = structlog.get_logger()


class Traces:
    def __init__(
        self, journal: Journal, metrics: Metrics, session: str, *, content: bool, provider: str
    ) -> None:
        self._journal = journal
        self._session = session
        self._content = content
        self._provider = provider
        # The first event whose spans the collector lacks, and the start of the turn that was open there.
        # The next run reads that turn again, to know what is open, and sends only what is new.
        counters = journal.counters
        if not counters.get("trace_next_seq"):
            counters["trace_next_seq"] = counters["trace_turn_seq"] = journal.last_seq + 1
        self._after = counters["trace_turn_seq"] - 1
        self._open: dict[str, TurnSpans] = {}  # a queued turn can be cancelled while another runs
        self._progress = Wakeup()
        self._flushing = anyio.Event()
        self._has_given_up = False
        self._problem = ""
        self._sent_at: float | None = None  # while a request is under way
        self._last_seconds = 0.0  # that a request took
        metrics.gauge("trace_lag_events", "Events whose spans the collector has not taken.", lambda: self.lag)

    @property
    def lag(self) -> int:
        return self._journal.last_seq + 1 - self._journal.counters["trace_next_seq"]

    async def run(self) -> None:
        try:
            await self._export(await off_loop(self._load))
        except Exception as error:  # such as from an `OTEL_*` variable; traces must never end the session
            log.error("traces have stopped until the next start", cause=cause_of(error))
        self._has_given_up = True
        self._progress.notify()

    async def flush(self) -> None:
        """Waits only for a collector that answers. The rest stays in the journal, for the next start."""
        self._flushing.set()
        hung = self._problem and self._last_seconds > LAST_ANSWER_SECONDS
        while self.lag and not (self._has_given_up or hung):
            with anyio.CancelScope() as waiting:
                if self._sent_at is not None:  # a slow collector that does answer gets its usual time
                    waiting.deadline = self._sent_at + LAST_ANSWER_SECONDS + 2 * self._last_seconds
                await self._progress.wait()
            hung = waiting.cancelled_caught
        if self.lag:
            log.warning("spans wait in the journal for the next start", count=self.lag)

    def _load(self) -> "Collector":
        from wrapper.sinks.traces.otlp import Collector

        return Collector(self._session)

    async def _export(self, collector: "Collector") -> None:
        journal = self._journal
        while True:
            chunk = await journal.next_after(self._after)
            spans = self._spans_in(chunk)
            for start in range(0, len(spans), MAX_BATCH):
                if not await self._deliver(collector, spans[start : start + MAX_BATCH]):
                    return
            self._after = chunk.last_seq
            journal.counters["trace_next_seq"] = max(journal.counters["trace_next_seq"], self._after + 1)
            starts = [spans.turn.seq for spans in self._open.values()]
            journal.counters["trace_turn_seq"] = min(starts, default=self._after + 1)
            if spans:
                journal.commit()
            self._progress.notify()
            await anyio.lowlevel.checkpoint()

    def _spans_in(self, chunk: Chunk) -> list[TraceSpan]:
        if missing := chunk.first_seq - self._after - 1:
            log.warning("events left the journal before they were traced", count=missing)
            self._open.clear()
        spans: list[TraceSpan] = []
        for event in map(decode, chunk.lines.splitlines()):
            if isinstance(event, ev.TurnStart):
                self._open[event.turn_id] = TurnSpans(
                    event, self._session, content=self._content, provider=self._provider
                )
            elif turn := self._open.get(getattr(event, "turn_id", "")):
                ended = list(turn.take(event))
                spans += ended if (event.seq or 0) >= self._journal.counters["trace_next_seq"] else []
                if isinstance(event, ev.TurnEnd):
                    del self._open[event.turn_id]
        return spans

    async def _deliver(self, collector: "Collector", spans: list[TraceSpan]) -> bool:
        """False if the spans must wait for the next start."""
        backoff = Backoff(FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS)
        while True:
            is_last = self._flushing.is_set()
            failure = await self._attempt(collector, spans)
            if not failure or failure.final:
                return True
            if is_last:
                return False
            welcome_at = anyio.current_time() + failure.retry_after
            with anyio.move_on_after(backoff.after_failure(at_least=failure.retry_after)):
                await self._flushing.wait()
                if anyio.current_time() < welcome_at:  # a shutdown is no reason to ignore Retry-After
                    return False

    async def _attempt(self, collector: "Collector", spans: list[TraceSpan]) -> Failure | None:
        self._sent_at = anyio.current_time()
        self._progress.notify()
        failure = await off_loop(partial(collector.send, spans))
        self._last_seconds = anyio.current_time() - self._sent_at
        self._sent_at = None
        if failure and failure.final:
            log.error(
                "the collector refused spans, and they were dropped", cause=failure.cause, count=len(spans)
            )
        elif failure and failure.cause != self._problem:
            log.warning("spans cannot be sent, and wait in the journal", cause=failure.cause)
        self._problem = failure.cause if failure else ""
        return failure
