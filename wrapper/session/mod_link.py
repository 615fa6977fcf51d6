"""ccw's end of the mod: whether it is there, and the answer to each of its reports.

The mod always has one `Watch` waiting here. Answering it brings the next, with a new reading. So ccw can ask
for claude's total at any time, and finds out when the mod has gone, which claude does not announce.
"""

import contextlib
import math
import os
import signal
import time
from collections.abc import Callable
from typing import Any

import anyio
import structlog

from wrapper.base.errors import SettingError
from wrapper.base.wakeup import Wakeup
from wrapper.claude.launch.launcher import Launcher
from wrapper.claude.mod import install, reports, shielding
from wrapper.claude.mod.ledger import Ledger
from wrapper.claude.mod.words import Blocks
from wrapper.claude.process import Claude
from wrapper.config.settings import Settings
from wrapper.feed.live import Feed
from wrapper.redact.shield import Shield
from wrapper.session.approvals.reasons import Reasons
from wrapper.session.costs.billing import Costs
from wrapper.session.turns.turn_log import Turns
from wrapper.store.journal import Journal
from wrapper.transcript.parse.facts import Ruling

ANSWER_SECONDS = 5.0  # well within the time that claude waits for a hook
OPTIONAL_LOAD_SECONDS = 2.0  # a mod that loads later than this is still used
# Nothing announces the end of a side call, so readings follow each request, further and further apart.
FIRST_READING_SECONDS, LAST_READING_SECONDS = 0.25, 15.0
DID_NOT_LOAD = "claude did not load ccw's mod; its organisation's policy may forbid mods"
GUARDED = "the organisation's guard in claude keeps attached files and model requests from ccw's mod"
UNLOADED = "claude has unloaded ccw's mod, or it does not answer"

log = structlog.get_logger()


class Mod:
    def __init__(
        self,
        settings: Settings,
        launcher: Launcher,
        feed: Feed,
        costs: Costs,
        turns: Turns,
        reasons: Reasons,
        step: Callable[[Ruling], None],
    ) -> None:
        self.model = self._notice = ""
        self._step = step
        self._settings = settings
        self._launcher = launcher
        self._costs = costs
        self._turns = turns
        self._reasons = reasons
        self._redactor = feed.renderer.redactor
        self._shield = Shield(self._redactor, _shield_key(feed.journal) if settings.shield else b"")
        self._deltas = feed.deltas
        self._deltas.on_readers_changed = self.renew_orders
        self._changed = Wakeup()
        self._claude: Claude | None = None
        self._watches = 0  # how many have been held, which shows that the mod had its latest orders
        self._release = anyio.CancelScope()  # of the one that is held
        self._is_held = False
        self._flushes = 0
        self._last_request = -math.inf
        self.expect_launch()

    def expect_launch(self) -> None:
        self.loaded = self._is_trusted = False
        self.why_absent = self._launcher.mod_obstacle  # empty too while it is not known yet
        self._ledger = Ledger()
        self._blocks = Blocks(self._deltas, self._costs.turn_of)
        self._orders_sent: reports.Orders | None = None
        self._changed.notify()

    @property
    def context_percent(self) -> float | None:
        return self._ledger.last.context.percent if self.loaded and self._ledger.last else None

    @property
    def _is_enforcing(self) -> bool:
        return self._settings.shield or self._costs.budget.has_cap

    @property
    def _orders(self) -> reports.Orders:
        return reports.Orders(
            enforcing=self._is_enforcing,
            wants_words=self._deltas.are_wanted,
            notice=self._notice,
            flushes=self._flushes,
        )

    @property
    def _is_whole(self) -> bool:
        return self.loaded and (self._is_trusted or not self._settings.shield)

    def show(self, notice: str) -> None:
        """Pins a line below claude's input box, or with "" removes it."""
        if notice != self._notice:
            self._notice = notice
            self._release.cancel()

    def flush_transcript(self) -> None:
        """Or else a turn's last records, and with them its result, wait 100 ms for a timer of claude's."""
        self._flushes += 1
        self.renew_orders()

    def secrets_in(self, tool_input: dict[str, Any]) -> list[str]:
        """Under the shield, the names of the secrets that a call would use."""
        return shielding.secrets_in(self._shield, tool_input) if self._settings.shield else []

    def shielded(self, text: str) -> str:
        """For the answer to a hook, which claude copies into its transcript where the mod cannot reach it."""
        return self._shield.hide(text) if self._settings.shield else text

    def renew_orders(self) -> None:
        if self._orders != self._orders_sent:
            self._release.cancel()

    async def until_loaded(self, claude: Claude) -> None:
        """For a claude that is otherwise ready. Raises SettingError if a setting needs the mod in vain."""
        needed = self._settings.needing_mod()
        too_old = install.too_old(claude.status.version, shield=self._settings.shield)
        if too_old and needed:  # even if the mod has loaded
            raise SettingError(f"{needed} cannot be kept: {too_old}")
        self.why_absent = self.why_absent or too_old
        with anyio.move_on_after(ANSWER_SECONDS if needed else OPTIONAL_LOAD_SECONDS):
            await self._changed.until(lambda: self._ledger.last or self.why_absent)
        with anyio.move_on_after(ANSWER_SECONDS if self._ledger.last else 0):  # it has started to load
            await self._changed.until(lambda: self._is_whole or self.why_absent)
        if self._is_whole or claude.exited:
            return
        self.why_absent = self.why_absent or (GUARDED if self.loaded else DID_NOT_LOAD)
        self._costs.lose_count()
        if needed:
            raise SettingError(f"{needed} cannot be kept: {self.why_absent}")
        if self._settings.mod:
            log.warning("there will be no costs, caps or live words", cause=self.why_absent)

    async def follow(self, claude: Claude) -> None:
        """Runs for as long as this launch does."""
        self._claude = claude
        try:
            while True:
                await self._changed.until(lambda: self.loaded and not self._is_held)
                await self.read_again()
        finally:
            self._claude = None

    async def read_again(self) -> None:
        """Returns once claude's total as of now has been booked, or the mod has been given up."""
        if not self.loaded:
            return
        seen = self._watches
        self._release.cancel()
        if not await self._changed.within(ANSWER_SECONDS, lambda: self._watches > seen or not self.loaded):
            self.loaded, self.why_absent = False, UNLOADED
            self._changed.notify()
            self._costs.lose_count()
            self._report_lapse()

    async def confirm(self) -> None:
        """For a hook that claude waits on: with a cap or the shield, it does not go on without the mod."""
        if not self._is_enforcing:
            self._read_soon()  # a request follows, which the mod then does not report
            return
        if not self._is_whole:  # a prompt among claude's arguments comes before the boot is over
            with anyio.move_on_after(ANSWER_SECONDS):
                await self._changed.until(lambda: self._is_whole or self.why_absent)
        if self._is_whole:
            await self.read_again()
        else:
            self._report_lapse()

    def _report_lapse(self) -> None:
        if not self._claude or self._claude.exited:
            return
        cause = self.why_absent or DID_NOT_LOAD
        if self._is_enforcing:
            log.error("claude is ended, since the cost cap or the shield would lapse", cause=cause)
            self._claude.why_ended = f"the cost cap or the shield would lapse, as {cause}"
            self._claude.child.send(signal.SIGKILL)
        else:
            log.warning("there are no costs, caps or live words until the mod is back", cause=cause)

    async def answer(self, report: reports.Report) -> reports.Orders | reports.Verdict:
        if isinstance(report, reports.Start):
            self._ledger.restart_numbering()
            self._orders_sent = None
            # With nothing to enforce, the boot does not wait for the first `Watch`. Under a turn's own cap,
            # `confirm` does.
            if not self._settings.needing_mod():
                self.loaded, self.why_absent = True, ""
            self._changed.notify()
        if reading := getattr(report, "reading", None):
            self._costs.book(self._ledger.take(reading))
            self.model = reading.model
        match report:
            case reports.Watch():
                if self._orders_sent == self._orders:
                    await self._hold()
                self._orders_sent = self._orders
                return self._orders_sent
            case reports.Request() if not report.is_free:
                self._read_soon()
                if report.url:
                    return reports.Verdict(refusal=self._costs.refusal_of_request())
                return reports.Verdict(refusal=self._costs.refusal_of_step(report.agent_id))
            case reports.Words():
                self._blocks.take(report)
            case reports.Response():
                self._read_soon()
                self._blocks.end(report)
            case reports.Rows():
                self._reasons.note_rows(report)
            case reports.Allowed():
                self._step(Ruling(report.call, "allow", report.by))
            case reports.Refused():
                self._turns.deny(self._costs.turn_of(report.agent_id), report.tool, report.call)
            case reports.Trusted():
                self._is_trusted = True
                self._changed.notify()
            case reports.Hide():
                self._redactor.refresh()
                return shielding.hide(self._shield, report)
            case reports.Reveal():
                return shielding.reveal(self._shield, report)
        return reports.Verdict()

    def _read_soon(self) -> None:
        self._last_request = time.monotonic()
        self._release.deadline = min(self._release.deadline, anyio.current_time() + FIRST_READING_SECONDS)

    async def _hold(self) -> None:
        self.loaded, self.why_absent, self._is_held = True, "", True
        self._watches += 1
        self._changed.notify()
        self._release.cancel()
        quiet = time.monotonic() - self._last_request
        seconds = min(max(quiet, FIRST_READING_SECONDS), LAST_READING_SECONDS)
        self._release = release = anyio.move_on_after(seconds)
        try:
            with release:
                await anyio.sleep_forever()
        finally:
            if not release.cancel_called:  # claude hung up, as it does when the mod's files are removed
                with contextlib.suppress(OSError):
                    self._launcher.keeper.files.restore()
            self._is_held = self._release is not release
            self._changed.notify()


def _shield_key(journal: Journal) -> bytes:
    """It is kept, so that the placeholders in a resumed conversation still stand for their secrets."""
    return journal.counters.setdefault("shield_key", int.from_bytes(os.urandom(8)) >> 1).to_bytes(8)
