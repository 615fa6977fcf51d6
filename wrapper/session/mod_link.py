"""ccw's end of the mod: the answer to each of its reports, and what happens when it is missing."""

import contextlib
import os
import signal
from collections.abc import Callable
from typing import Any

import anyio
import structlog

from wrapper.base.errors import SettingError
from wrapper.claude.launch.launcher import Launcher
from wrapper.claude.mod import install, reports, shielding
from wrapper.claude.mod.ledger import CostLedger, plain_name
from wrapper.claude.mod.words import Blocks
from wrapper.claude.process import Claude
from wrapper.config.settings import Settings
from wrapper.feed.live import Feed
from wrapper.session.approvals.reasons import Reasons
from wrapper.session.costs.billing import Costs
from wrapper.session.mod_watch import ModWatch
from wrapper.session.turns.turn_log import Turns
from wrapper.store.journal import Journal
from wrapper.transcript.parse.facts import Ruling

ANSWER_SECONDS = 5.0  # This is well within the time that claude waits for a hook.
OPTIONAL_LOAD_SECONDS = 2.0  # A mod that loads later than this is still used.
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
        self.model = ""
        self._step = step
        self._settings = settings
        self._launcher = launcher
        self._costs = costs
        self._turns = turns
        self._reasons = reasons
        self._renderer = feed.renderer
        self._shield = feed.renderer.shield(_shield_key(feed.journal) if settings.shield else b"")
        self._deltas = feed.deltas
        self._deltas.on_readers_changed = self.renew_orders
        self._watch = ModWatch(on_hang_up=self._restore_files)
        self._claude: Claude | None = None
        self._notice = ""
        self._flushes = 0
        self._warned_of: set[str] = set()  # the unknown models that the log has named
        self.expect_launch()

    def expect_launch(self) -> None:
        self._is_trusted = False
        self._ledger = CostLedger()
        self._blocks = Blocks(self._deltas, self._costs.turn_of)
        self._orders_sent: reports.Orders | None = None
        self._watch.note_absent(self._launcher.mod_obstacle)

    # What the mod knows.

    @property
    def loaded(self) -> bool:
        return self._watch.is_loaded

    @property
    def why_absent(self) -> str:
        return self._watch.why_absent

    @property
    def context_percent(self) -> float | None:
        if self.loaded and self._ledger.last:
            return self._ledger.last.context.percent
        return None

    @property
    def is_model_unknown(self) -> bool:
        """claude then guesses both its price and the size of its context."""
        return plain_name(self.model) in self._ledger.unknown_models

    def secrets_in(self, tool_input: dict[str, Any]) -> list[str]:
        """Under the shield, the names of the secrets that a call would use. Any thread may ask."""
        return shielding.secrets_in(self._shield, tool_input) if self._settings.shield else []

    def shielded(self, text: str) -> str:
        """For the answer to a hook, which claude copies into its transcript where the mod cannot reach it."""
        return self._shield.hide(text) if self._settings.shield else text

    # What ccw asks of it.

    def show(self, notice: str) -> None:
        """Pins a line below claude's input box, or with "" removes it."""
        if notice != self._notice:
            self._notice = notice
            self.renew_orders()

    def flush_transcript(self) -> None:
        """Or else claude's latest records, such as a turn's result, wait 100 ms for its timer."""
        self._flushes += 1
        self.renew_orders()

    def renew_orders(self) -> None:
        if self._orders() != self._orders_sent:
            self._watch.release()

    def _orders(self) -> reports.Orders:
        return reports.Orders(
            enforcing=self._is_enforcing(),
            wants_words=self._deltas.are_wanted,
            notice=self._notice,
            flushes=self._flushes,
        )

    def _is_enforcing(self) -> bool:
        return self._settings.shield or self._costs.budget.has_cap

    # Making sure that it is there.

    async def until_loaded(self, claude: Claude) -> None:
        """For a claude that is otherwise ready. Raises SettingError if a setting needs the mod in vain."""
        needed = self._settings.needing_mod()
        too_old = install.too_old(claude.status.version, shield=self._settings.shield)
        if too_old and needed:  # The mod may have loaded, but it cannot do all of its work.
            raise SettingError(f"{needed} cannot be kept: {too_old}")
        if too_old and not self.why_absent:
            self._watch.note_absent(too_old)

        with anyio.move_on_after(ANSWER_SECONDS if needed else OPTIONAL_LOAD_SECONDS):
            await self._watch.changed.until(lambda: self._ledger.last or self.why_absent)
        if self._ledger.last:  # Its first reading shows that it has begun to load.
            await self._until_whole()
        if self._is_whole() or claude.exited:
            return

        if not self.why_absent:
            self._watch.note_absent(GUARDED if self.loaded else DID_NOT_LOAD)
        self._costs.lose_count()
        if needed:
            raise SettingError(f"{needed} cannot be kept: {self.why_absent}")
        if self._settings.mod:
            log.warning("there will be no costs, caps or live words", cause=self.why_absent)

    async def follow(self, claude: Claude) -> None:
        """Runs for as long as this launch does, and notices when no new watch comes."""
        self._claude = claude
        try:
            while True:
                await self._watch.changed.until(lambda: self.loaded and not self._watch.is_held)
                await self.read_again()
        finally:
            self._claude = None

    async def read_again(self) -> None:
        """Returns once claude's total as of now has been booked, or the mod has been given up."""
        if self.loaded and not await self._watch.next_arrives_within(ANSWER_SECONDS):
            self._watch.note_absent(UNLOADED)
            self._costs.lose_count()
            self._report_lapse()

    async def confirm(self) -> None:
        """For a hook that claude waits on: with a cap or the shield, it does not go on without the mod."""
        if not self._is_enforcing():
            self._watch.note_request()  # A request follows, which the mod then does not report.
            return
        if not self._is_whole():  # A prompt among claude's arguments comes before the boot is over.
            await self._until_whole()
        if self._is_whole():
            await self.read_again()
        else:
            self._report_lapse()

    def _is_whole(self) -> bool:
        """The shield also needs proof that no organisation's guard stands before the mod."""
        if self._settings.shield:
            return self.loaded and self._is_trusted
        return self.loaded

    async def _until_whole(self) -> None:
        with anyio.move_on_after(ANSWER_SECONDS):
            await self._watch.changed.until(lambda: self._is_whole() or self.why_absent)

    def _report_lapse(self) -> None:
        if not self._claude or self._claude.exited:
            return
        cause = self.why_absent or DID_NOT_LOAD
        if self._is_enforcing():
            log.error("claude is ended, since the cost cap or the shield would lapse", cause=cause)
            self._claude.why_ended = f"the cost cap or the shield would lapse, as {cause}"
            self._claude.child.send(signal.SIGKILL)
        else:
            log.warning("there are no costs, caps or live words until the mod is back", cause=cause)

    def _restore_files(self) -> None:
        """claude hangs up on a watch when the mod's files are removed, as by a cleaner of /tmp."""
        with contextlib.suppress(OSError):
            self._launcher.keeper.files.restore()

    # Its reports.

    async def answer(self, report: reports.Report) -> reports.Orders | reports.Verdict:
        if isinstance(report, reports.Start):
            self._note_start()
        if isinstance(report, reports.WithReading):
            self._take_reading(report.reading)
        match report:
            case reports.Watch():
                return await self._answer_watch()
            case reports.Request() if not report.is_free:
                return reports.Verdict(refusal=self._refusal_of(report))
            case reports.Words():
                self._blocks.take(report)
            case reports.Response():
                self._watch.note_request()
                self._blocks.end(report)
            case reports.Rows():
                self._reasons.note_rows(report)
            case reports.Renamed():
                self._turns.count_model_as(report.answered, plain_name(report.asked))
            case reports.Allowed():
                self._step(Ruling(report.call, "allow", report.by))
            case reports.Refused():
                self._turns.deny(self._costs.turn_of(report.agent_id), report.tool, report.call)
            case reports.Trusted():
                self._is_trusted = True
                self._watch.changed.notify()
            case reports.Hide():
                self._renderer.refresh_secrets()
                await self._renderer.search_ahead(report.value)
                return await shielding.hide(self._shield, report)
            case reports.Reveal():
                return await shielding.reveal(self._shield, report)
        return reports.Verdict()

    def _note_start(self) -> None:
        self._ledger.restart_numbering()
        self._orders_sent = None
        # With nothing to enforce, the boot does not wait for the first `Watch`. Under a turn's own cap,
        # `confirm` does.
        if not self._settings.needing_mod():
            self._watch.note_present()
        self._watch.changed.notify()

    def _take_reading(self, reading: reports.Reading) -> None:
        self._costs.book(self._ledger.take(reading))
        self.model = reading.model
        for model in sorted(self._ledger.unknown_models - self._warned_of):
            self._warned_of.add(model)
            guessed = f"claude does not know the model {model}, so its price and context size are guesses"
            if self._costs.budget.has_cap:
                log.warning(f"{guessed}, and the cost cap counts guessed dollars")
            else:
                log.warning(guessed)

    async def _answer_watch(self) -> reports.Orders:
        if self._orders_sent == self._orders():  # New orders leave at once.
            await self._watch.hold()
        self._orders_sent = self._orders()
        return self._orders_sent

    def _refusal_of(self, request: reports.Request) -> str:
        self._watch.note_request()
        if request.url:
            return self._costs.refusal_of_request()
        return self._costs.refusal_of_step(request.agent_id)


def _shield_key(journal: Journal) -> bytes:
    """It is kept, so that the placeholders in a resumed conversation still stand for their secrets."""
    fresh = int.from_bytes(os.urandom(8)) >> 1  # SQLite's integers have 63 bits and a sign.
    return journal.counters.setdefault("shield_key", fresh).to_bytes(8)
