"""Posts each turn's result to its callback URL. The journal remembers what is owed, across restarts."""

import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

import anyio
import structlog

from wrapper.base.backoff import Backoff
from wrapper.base.wakeup import Wakeup
from wrapper.config.settings import Settings
from wrapper.feed.renderer import Renderer
from wrapper.sinks.metrics import Metrics
from wrapper.sinks.outbound import Failure
from wrapper.sinks.webhook import Webhook
from wrapper.store.journal import Journal

FIRST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 600.0
HORIZON_SECONDS = 72 * 3600  # from the turn's end
# At shutdown, each result gets a few more attempts in quick succession.
LAST_ATTEMPTS = 3
LAST_PAUSE_SECONDS = 0.25
MAX_AT_ONCE = 64
MAX_AT_ONCE_PER_RECEIVER = 8
MAX_OWED = 1000

log = structlog.get_logger()


@dataclass
class _Owed:
    url: str
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    last_attempts: int = 0

    @cached_property
    def receiver(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2].lower()


class Callbacks:
    def __init__(self, settings: Settings, journal: Journal, renderer: Renderer, metrics: Metrics) -> None:
        self.webhook = Webhook(settings.callback_secret)
        self._default_url = settings.callback_url
        self._journal = journal
        self._render = renderer
        self._count = metrics.callbacks
        self._owed: dict[str, _Owed] = {}  # oldest first
        self._progress = Wakeup()
        self._flushing = anyio.Event()
        self._at_once = anyio.Semaphore(MAX_AT_ONCE)
        self._lanes: WeakValueDictionary[str, anyio.Semaphore] = WeakValueDictionary()
        metrics.gauge("callbacks_owed", "Results that wait to be delivered.", lambda: len(self._owed))

    async def run(self) -> None:
        """Delivers until it is cancelled."""
        async with anyio.create_task_group() as deliveries:
            while True:
                for turn_id, url in self._journal.owed_callbacks().items():
                    if turn_id not in self._owed:
                        owed = self._owed[turn_id] = _Owed(url or self._default_url)
                        deliveries.start_soon(self._deliver, turn_id, owed)
                while len(self._owed) > MAX_OWED:
                    self._drop(self._most_expendable(), "the backlog is full")
                self._progress.notify()
                await self._journal.callback_owed.wait()

    async def flush(self) -> None:
        """Tries all that is owed a few more times, at once, while `run` runs. The caller sets a deadline."""
        self._flushing.set()
        try:
            # `run` may not have seen the last turns yet.
            await self._progress.until(lambda: self._journal.owed_callbacks().keys() <= self._owed.keys())
            await self._progress.until(
                lambda: all(owed.last_attempts >= LAST_ATTEMPTS for owed in self._owed.values())
            )
        finally:
            if self._owed:
                log.warning("callbacks wait in the journal for the next start", count=len(self._owed))

    async def _deliver(self, turn_id: str, owed: _Owed) -> None:
        # A receiver waits in its own lane first, so one that hangs takes only a few of the shared places.
        lane = self._lanes.setdefault(owed.receiver, anyio.Semaphore(MAX_AT_ONCE_PER_RECEIVER))
        backoff = Backoff(FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS)
        with owed.scope:
            while owed.last_attempts < LAST_ATTEMPTS:
                async with lane, self._at_once:
                    is_last = self._flushing.is_set()
                    failure = await self._attempt(turn_id, owed.url)
                if not failure:
                    return self._finish(turn_id, "delivered")
                if failure.final:
                    return self._drop(turn_id, failure.cause)
                self._count["retried"] += 1
                if not backoff.failures:
                    log.warning(
                        "a callback failed, and will be retried", turn_id=turn_id, cause=failure.cause
                    )
                owed.last_attempts += is_last
                self._progress.notify()
                await self._pause(backoff.after_failure(at_least=failure.retry_after))
        return None

    async def _pause(self, seconds: float) -> None:
        if self._flushing.is_set():
            await anyio.sleep(LAST_PAUSE_SECONDS)
        with anyio.move_on_after(min(seconds, LONGEST_PAUSE_SECONDS)):
            await self._flushing.wait()

    async def _attempt(self, turn_id: str, url: str) -> Failure | None:
        row = self._journal.turn(turn_id)
        turn = row.turn() if row else None
        if not (turn and turn.completed_at):
            return Failure("the journal has lost the turn", final=True)
        if not url:
            return Failure("CCW_CALLBACK_URL is no longer set", final=True)
        expired = time.time() - datetime.fromisoformat(turn.completed_at).timestamp() > HORIZON_SECONDS
        failure = await self.webhook.post(url, turn_id, self._render.turn(turn))
        return failure._replace(final=True) if failure and expired else failure

    def _most_expendable(self) -> str:
        """The oldest result for the receiver that is furthest behind."""
        ((worst, _),) = Counter(owed.receiver for owed in self._owed.values()).most_common(1)
        return next(turn_id for turn_id, owed in self._owed.items() if owed.receiver == worst)

    def _drop(self, turn_id: str, cause: str) -> None:
        log.error("a callback was dropped", turn_id=turn_id, cause=cause)
        self._finish(turn_id, "dropped")

    def _finish(self, turn_id: str, result: str) -> None:
        if owed := self._owed.pop(turn_id, None):  # an answer can cross with a drop
            owed.scope.cancel()
            self._journal.clear_callback(turn_id)
            self._count[result] += 1
            self._progress.notify()
