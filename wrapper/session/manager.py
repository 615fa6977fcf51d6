"""The session: feeds the turn state machine, and carries out what it decides."""

import time
from collections import deque

import anyio
import structlog
from anyio.abc import TaskGroup

from wrapper.base.clock import timestamp
from wrapper.base.threads import off_loop
from wrapper.base.wakeup import Wakeup
from wrapper.claude import signals
from wrapper.claude.hooks import payloads
from wrapper.claude.input import attachments
from wrapper.claude.launch import modes
from wrapper.claude.launch.launcher import Launcher
from wrapper.claude.process import Claude
from wrapper.config.settings import Settings
from wrapper.feed.live import Feed
from wrapper.protocol.events import SessionState, Stall
from wrapper.protocol.states import SessionStateName
from wrapper.session.approvals.approval_hooks import ApprovalDesk
from wrapper.session.conversation import Conversation
from wrapper.session.costs.billing import Costs
from wrapper.session.intake import Intake
from wrapper.session.machine import messages as msg
from wrapper.session.machine.turn_machine import Machine
from wrapper.session.mod_link import Mod
from wrapper.session.prompt_entry import Typist, logging_disk_errors
from wrapper.session.turns import output_schema
from wrapper.session.turns.turn_log import Turns, new_id
from wrapper.session.viewers import Viewers
from wrapper.session.workplace import Workplace

HOLD_PROMPT_SECONDS = 3.0
REDRAW_SECONDS = (0.15, 1.0)

log = structlog.get_logger()


class Session:
    def __init__(
        self,
        settings: Settings,
        workplace: Workplace,
        launcher: Launcher,
        feed: Feed,
        tasks: TaskGroup,
    ) -> None:
        structlog.contextvars.bind_contextvars(turn_id=lambda: self.turn_id)
        self.name = workplace.where.name
        self.workplace = workplace
        self.changed = Wakeup()
        self.claude: Claude | None = None  # set by the supervisor
        self.was_ready = False
        self.boot_is_stuck = False
        self.state: SessionStateName = "booting"
        self._announced: object = None
        self.state_since = self.last_activity_at = timestamp()
        self.machine = Machine(
            new_id,
            stall_seconds=settings.stall_seconds,
            approval_seconds=settings.approval_seconds,
            waits_for_limit=launcher.claude_settings.waits_at_usage_limit,
        )
        self.turns = Turns(feed, counts_usage=settings.log_transcript, calls_back=bool(settings.callback_url))
        self.costs = Costs(settings, feed.journal, self.machine, self.turns, self.step, tasks)
        self.mod = Mod(settings, launcher, feed, self.costs, self.turns, self.step)
        self.intake = Intake(
            self.machine, self.turns, self.costs, self.mod, feed, launcher.keeper.files, self.step
        )
        self.approvals = ApprovalDesk(feed, self.turns, self.step, self.changed, self.mod.secrets_in)
        self.viewers = Viewers(self._attended)
        self.conversation = Conversation(
            workplace, launcher.home, feed, self.machine, self.turns, self.step, emits=settings.log_transcript
        )
        self.stop_requested = anyio.Event()
        self.resumes_next_time = True
        self._launcher = launcher
        self.feed = feed
        self._tasks = tasks
        self._inbox: deque[msg.Input] = deque()  # only ever holds what one step's effects caused
        self._timer = anyio.CancelScope()
        self._typist = Typist(self.machine, self.viewers, self.step, tasks)
        self._had_prompt = False  # the first can be one of claude's arguments, unless someone pressed Enter
        tasks.start_soon(self._keep_time)

    # What callers ask of the session itself. `intake` takes what they ask of turns.

    def stop(self, *, resume_next_time: bool = False) -> None:
        if not self.stop_requested.is_set():
            self.resumes_next_time = resume_next_time
            self.stop_requested.set()
            self.step(msg.Down(for_good=True))

    async def type_keys(self, keys: bytes) -> None:
        if self.claude:
            self.claude.look()
            await self.claude.keyboard.relay(keys, lambda enter: self.step(msg.PersonTyped(enter)))
            if modes.SWITCH_KEY.search(keys):
                self._tasks.start_soon(self._read_mode_once_drawn)

    def read_mode(self) -> None:
        """No hook or record tells of a switch by a key or a command. The screen can only tighten the mode."""
        shown = modes.shown_on(self.claude.terminal.screen.text()) if self.claude else ""
        self.workplace.seen_mode = shown or self.workplace.seen_mode
        if modes.is_stricter(shown, self.workplace.permission_mode):
            self.workplace.set_mode(shown)

    def permission_mode(self) -> str:
        if not self.workplace.seen_mode and self.claude and self.state == "ready":  # before the first prompt
            return modes.shown_on(self.claude.terminal.screen.text())
        return self.workplace.seen_mode

    async def _read_mode_once_drawn(self) -> None:
        for seconds in REDRAW_SECONDS:
            await anyio.sleep(seconds)
            self.read_mode()

    @property
    def turn_id(self) -> str:
        return self.machine.turn.turn_id if self.machine.turn else ""

    def activity(self) -> str:
        """Why the agent is quiet."""
        if self.state == "waiting":
            return next((f"approval: {a.asked.tool}" for a in self.approvals.open.values()), "dialog")
        if self.state != "busy" or not self.machine.turn:
            return {"booting": "starting", "ready": "idle"}.get(self.state, self.state)
        activity = self.machine.turn.activity()
        return "api_retry" if activity == "model" and self.claude and self.claude.is_retrying() else activity

    # What claude tells us.

    async def take_hook(self, payload: payloads.Payload) -> bytes:
        """Returns the answer that claude waits for."""
        self.conversation.note(payload)
        signal = payloads.signal_of(payload)
        if self.claude:
            self.claude.session_started |= isinstance(signal, signals.SessionStarted)
            self.claude.quitting |= payload.quits
        if isinstance(signal, signals.Asked):
            return await self.approvals.ask(signal)
        if isinstance(signal, signals.ToolEnded):
            self.feed.deltas.expect(signal.agent_id, signal.tool_use_id)
        elif isinstance(signal, signals.SubagentStarted):
            self.feed.deltas.expect(signal.agent_id)
        self.step(signal or msg.Tick())
        if isinstance(
            signal, signals.Prompted | signals.ToolStarted | signals.ToolEnded | signals.Compacting
        ):
            await self.mod.confirm()
        if isinstance(signal, signals.ToolStarted) and attachments.is_read_by(
            signal, self._launcher.keeper.scratch
        ):
            return payloads.allow_before_tool()
        if isinstance(signal, signals.ToolEnded) and (note := self.approvals.take_note(signal)):
            return payloads.note_after_tool(payload, self.mod.shielded(note))
        if isinstance(signal, signals.Prompted):
            if not self._had_prompt:
                self._launcher.forget_prompt(payload.prompt)
            self._had_prompt = True
            # Holding claude for a moment lets the turn before this prompt end first.
            with anyio.move_on_after(HOLD_PROMPT_SECONDS):
                await self.changed.until(lambda: not (self.machine.turn and self.machine.turn.is_superseded))
            if not signal.notifies:
                self.turns.note_prompt(self.machine.turn_of(signal.prompt_id, ""), payload.prompt)
        return b""

    def take_output(self, chunk: bytes) -> bool:
        """Returns whether a person's terminal got it."""
        if self.machine.seen.mode == "dialog" and self.machine.turn and self.machine.turn.work.is_command:
            self.step(msg.DialogDrawn())
        return self.viewers.show(chunk)

    def tick(self) -> None:
        self.step(msg.Tick())

    def step(self, message: msg.Input) -> None:
        """The one way into the state machine. Inputs that an effect causes wait for their turn."""
        self._inbox.append(message)
        if len(self._inbox) > 1:
            return
        try:
            while self._inbox:
                self._observe(self._inbox[0])
                for effect in self.machine.step(self._inbox[0], time.monotonic()):
                    self._carry_out(effect)
                self._inbox.popleft()
        finally:
            self._inbox.clear()
        self._typist.stop_unless_wanted()
        self._timer.deadline = anyio.current_time() + self.machine.next_tick() - time.monotonic()
        self._announce_state()
        self.mod.show(self.approvals.notice(self.name) if self.viewers else "")
        self.changed.notify()

    def _carry_out(self, effect: msg.Effect) -> None:
        match effect:
            case msg.Begin():
                self.turns.begin(effect.turn_id, effect.origin)
                self.costs.begin_turn(effect, self.mod.why_absent)
                self.mod.renew_orders()
            case msg.Type() if self.claude:
                self._typist.start(self.claude.keyboard, effect)
            case msg.PressEscape() if self.claude:
                if effect.read_dialog:
                    self.step(msg.DialogRead(*self.claude.dialog()))
                self._tasks.start_soon(self.claude.keyboard.interrupt, effect.subagents)
            case msg.Approval():
                self.approvals.opened(effect)
            case msg.Decide():
                self.approvals.closed(effect)
            case msg.CatchUp():
                self._tasks.start_soon(self._catch_up)
            case msg.Check():
                self._tasks.start_soon(self._check_answer, effect)
            case msg.Restart() if self.claude:
                log.warning("restarting claude", cause=effect.why, screen=self.claude.terminal.screen.text())
                self.claude.why_ended = effect.why
                self._tasks.start_soon(self.claude.end, 2.0)
            case msg.Stalled():
                quiet = round(effect.quiet_seconds)
                self.feed.emit([Stall(turn_id=self.turn_id, activity=self.activity(), quiet_seconds=quiet)])
            case msg.End():
                if self.claude and effect.stop_reason != "end_turn":
                    self.claude.keyboard.doubt_box()
                if effect.stop_reason == "command":
                    self.read_mode()
                self.intake.ended(effect.turn_id)
                self.turns.end(self.costs.end_turn(effect))

    async def _catch_up(self) -> None:
        await self.mod.read_again()
        await self.conversation.tailer.drain()
        if self.claude:
            self.claude.look()
        self.step(msg.CaughtUp())

    async def _check_answer(self, check: msg.Check) -> None:
        found = await off_loop(lambda: output_schema.examine(check.schema, check.answer))
        self.step(msg.Checked(check.turn_id, check.answer, found.problem, found.output, found.is_hopeless))

    async def _keep_time(self) -> None:
        while True:
            with self._timer:
                await anyio.sleep_forever()
            self._timer = anyio.CancelScope()
            self.tick()

    def _attended(self, attended: bool) -> None:
        with logging_disk_errors():
            self._launcher.editor.set_attended(attended)
        self.step(msg.Attended(attended))

    def _observe(self, message: msg.Input) -> None:
        match message:
            case signals.Hook() | msg.Progress() | msg.Request() | msg.Decide():
                self.last_activity_at = timestamp()
                if self.turn_id:
                    self.turns.touch(self.turn_id, self.last_activity_at)
            case msg.Entered() | msg.PersonTyped(enter=True):
                self._had_prompt = True
            case signals.Status(mode="rest") if self.turn_id:
                self.mod.flush_transcript()

    def _announce_state(self) -> None:
        machine = self.machine
        state: SessionStateName
        if machine.phase != "up":
            state = "waiting" if machine.phase == "booting" and self.boot_is_stuck else machine.phase
        elif machine.turn and machine.turn.steps.request.asks_nobody and not self.approvals.open:
            state = "busy"  # claude shows each request's dialog for a moment
        elif self.approvals.open or machine.seen.mode == "dialog":
            state = "waiting"
        else:
            state = "busy" if machine.turn or machine.queue else "ready"
        news = (state, bool(machine.turn and machine.turn.is_waiting_for_limit))
        if news != self._announced:
            self.state, self.state_since, self._announced = state, timestamp(), news
            session_id = self.workplace.session_id
            self.feed.emit([SessionState(state=state, session_id=session_id, activity=self.activity())])
