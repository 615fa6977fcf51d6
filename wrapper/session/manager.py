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
from wrapper.session import public_state
from wrapper.session.approvals.approval_hooks import ApprovalDesk
from wrapper.session.approvals.reasons import Reasons
from wrapper.session.backup_gate import BackupGate
from wrapper.session.conversation import Conversation
from wrapper.session.costs.billing import Costs
from wrapper.session.intake import Intake
from wrapper.session.machine import messages as msg
from wrapper.session.machine.endings import ending
from wrapper.session.machine.turn_machine import Machine
from wrapper.session.mod_link import Mod
from wrapper.session.prompt_entry import PromptEntry, logging_disk_errors
from wrapper.session.resume_guard import ResumeGuard
from wrapper.session.running_commands import RunningCommands
from wrapper.session.source_checkouts import SourceCheckouts
from wrapper.session.transcript_gaps import TranscriptGaps
from wrapper.session.turn_changes import TurnChanges
from wrapper.session.turns import output_schema
from wrapper.session.turns.turn_log import Turns, new_id
from wrapper.session.verifier import Verifier
from wrapper.session.viewers import Viewers
from wrapper.session.work_watch import WorkWatch
from wrapper.session.workplace import Workplace
from wrapper.terminal.memory import MemoryKills

# The longest that claude's next prompt is held back, so that the turn before it can end first.
HOLD_PROMPT_SECONDS = 3.0
# The waits before the screen is read after a key. The second is for a claude that is slow to draw.
REDRAW_SECONDS = (0.15, 1.0)
# How long a claude that is being restarted gets to exit, before it is killed.
RESTART_GRACE_SECONDS = 2.0

# After these hooks claude may call the model, so the mod must be known to be still there.
_BEFORE_A_REQUEST = (signals.Prompted, signals.ToolStarted, signals.ToolEnded, signals.Compacting)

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
        self._announced: tuple[SessionStateName, bool] | None = None
        self.state_since = self.last_activity_at = timestamp()
        self.machine = Machine(
            new_id,
            stall_seconds=settings.stall_seconds,
            approval_seconds=settings.approval_seconds,
            waits_for_limit=launcher.claude_settings.waits_at_usage_limit,
            check_tries=settings.verify_tries if settings.verify else 0,
        )
        self.backup = BackupGate(self.machine, feed.journal, self.step)
        self.turns = Turns(feed, counts_usage=settings.log_transcript, calls_back=bool(settings.callback_url))
        self.changes = TurnChanges(workplace, feed.renderer, tasks, self.turns.ended_count + 1)
        self.work = WorkWatch(self.changes.album, workplace, self.turns, lambda: not self.turn_id, tasks)
        self.costs = Costs(settings, feed.journal, self.machine, self.turns, self.step, tasks)
        self._reasons = Reasons(
            feed,
            emits=settings.log_transcript,
            session_id=lambda: workplace.session_id,
            flush=lambda: self.mod.flush_transcript(),
            end_message=lambda agent_id: self.conversation.tailer.end_message(agent_id),
        )
        self.mod: Mod = Mod(settings, launcher, feed, self.costs, self.turns, self._reasons, self.step)
        self.intake = Intake(
            self.machine, self.turns, self.costs, self.mod, feed, launcher.keeper.files, self.step
        )
        self.approvals = ApprovalDesk(
            feed,
            self.turns,
            self._reasons,
            self.step,
            self.changed,
            self.mod.secrets_in,
            launcher.why_rules_cannot_be_saved,
        )
        self.commands = RunningCommands(
            feed, self.machine, self.step, self._claude_pid, settings.stall_seconds
        )
        self.verifier = Verifier(
            settings,
            workplace,
            launcher.keeper,
            feed,
            self.machine,
            self.turns,
            self.changes,
            self.commands,
            self.mod.shielded,
            self.step,
            tasks,
        )
        self.viewers = Viewers(self._attended)
        self.conversation: Conversation = Conversation(
            workplace,
            launcher.home,
            feed,
            self.machine,
            self.turns,
            self._reasons,
            self.step,
            emits=settings.log_transcript,
        )
        self.memory_kills = MemoryKills()
        self.stop_requested = anyio.Event()
        self.resumes_next_time = True
        self._launcher = launcher
        self._sources = SourceCheckouts(workplace.where, launcher.home)
        self._gaps = TranscriptGaps(feed, self.turns)
        self._resume_guard = ResumeGuard(launcher.home)
        self.feed = feed
        self._tasks = tasks
        self._inbox: deque[msg.Input] = deque()  # only ever holds what one step's effects caused
        self._timer = anyio.CancelScope()
        self._prompt_entry = PromptEntry(self.machine, self.viewers, self.step, tasks)
        # Until someone has pressed Enter, a prompt can only be the one among claude's arguments.
        self._had_prompt = False
        tasks.start_soon(self._keep_time)
        tasks.start_soon(self.commands.run)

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
        """No hook or record tells of a switch by a key or a command, so the screen is read."""
        self.workplace.note_mode_on_screen(self._mode_on_screen())

    def permission_mode(self) -> str:
        if not self.workplace.seen_mode and self.state == "ready":
            return self._mode_on_screen()  # No hook names the mode before the first prompt.
        return self.workplace.seen_mode

    def _mode_on_screen(self) -> str:
        return modes.shown_on(self.screen_text())

    def _claude_pid(self) -> int | None:
        return self.claude.child.pid if self.claude else None

    def screen_text(self) -> str:
        return self.claude.terminal.screen.text() if self.claude else ""

    async def _read_mode_once_drawn(self) -> None:
        for seconds in REDRAW_SECONDS:
            await anyio.sleep(seconds)
            self.read_mode()

    @property
    def turn_id(self) -> str:
        return self.machine.turn_id

    def activity(self) -> str:
        """Why the agent is quiet."""
        if self.state == "waiting":
            oldest = next(iter(self.approvals.open.values()), None)
            return f"approval: {oldest.asked.tool}" if oldest else "dialog"
        if self.state == "booting":
            return "starting"
        if self.backup.is_down and not self.machine.turn:
            return "backup_down"
        if self.state == "ready":
            return "idle"
        if self.state != "busy" or not self.machine.turn:
            return self.state
        activity = self.machine.turn.activity()
        if activity == "model" and self.claude and self.claude.is_retrying():
            return "api_retry"
        return activity

    # What claude tells us.

    async def take_hook(self, payload: payloads.Payload) -> bytes:
        """Returns the answer that claude waits for."""
        if self.claude and self._resume_guard.refuses(payload, self.claude):
            return b""
        self.conversation.note(payload)
        self._gaps.check(self.workplace.transcript, self.turn_id)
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
        if signal:
            self._reasons.note_hook(signal)
        if isinstance(signal, _BEFORE_A_REQUEST):
            await self.mod.confirm()
        about_sources = self._sources.answer(payload)
        if about_sources:
            return about_sources
        match signal:
            case signals.SessionStarted():
                return self._resume_guard.tell_at_start()
            case signals.ToolStarted():
                await self.verifier.before_tool()
                await self.changes.before_tool()
                await self.commands.tool_started(signal)
                return await self._before_tool(signal)
            case signals.ToolEnded():
                await self.commands.tool_ended(signal)
                return self._after_tool(signal, payload)
            case signals.Prompted():
                await self._before_prompt(signal, payload.prompt)
        return b""

    async def _before_tool(self, call: signals.ToolStarted) -> bytes:
        if call.starts_agent and self._reasons.has_response_of(call):
            # A subagent can start long before its parent's message has ended, and is recorded at once.
            await self._reasons.until_next(call.tool_use_id)
            self._reasons.emit(call.tool_use_id, self.machine.turn_of(call.prompt_id, call.agent_id))
        # An attachment lies outside the project, but reading it is what the caller asked for.
        if attachments.is_read_by(call, self._launcher.keeper.scratch):
            return payloads.allow_before_tool()
        return b""

    def _after_tool(self, call: signals.ToolEnded, payload: payloads.Payload) -> bytes:
        killed = self.memory_kills.new()
        if killed:
            log.warning("the system ran out of memory, and the kernel killed processes", count=killed)
        note = self.approvals.take_note(call)
        if note:
            return payloads.add_context(payload, self.mod.shielded(note))
        return b""

    async def _before_prompt(self, prompted: signals.Prompted, text: str) -> None:
        if not self._had_prompt:
            self._launcher.forget_prompt(text)  # A relaunch must not run it a second time.
        self._had_prompt = True
        self._gaps.check_not_deleted(self.workplace.transcript)
        # Holding claude for a moment lets the turn before this prompt end first.
        with anyio.move_on_after(HOLD_PROMPT_SECONDS):
            await self.changed.until(lambda: not self._has_superseded_turn())
        if not prompted.notifies:
            await self.feed.renderer.search_ahead(text)
            self.turns.note_prompt(self.machine.turn_of(prompted.prompt_id, ""), text)
        if self.machine.turn and self.machine.turn.origin != "api":
            await self.backup.written()  # It never passed through the queue, where the others wait for that.

    def _has_superseded_turn(self) -> bool:
        return self.machine.turn is not None and self.machine.turn.is_superseded

    def take_output(self, chunk: bytes) -> bool:
        """Returns whether a person's terminal got it."""
        if self.machine.shows_command_dialog:
            self.step(msg.DialogDrawn())
        return self.viewers.show(chunk)

    def tick(self) -> None:
        self.step(msg.Tick())

    def step(self, message: msg.Input) -> None:
        """The one way into the state machine. Inputs that an effect causes wait for their turn."""
        self._inbox.append(message)
        if len(self._inbox) > 1:
            return  # An effect has called this, and the loop below is already running.
        try:
            while self._inbox:
                self._observe(self._inbox[0])
                for effect in self.machine.step(self._inbox[0], time.monotonic()):
                    self._carry_out(effect)
                self._inbox.popleft()
        finally:
            self._inbox.clear()
        self._prompt_entry.stop_unless_wanted()
        self.verifier.stop_unless_wanted()
        self._timer.deadline = anyio.current_time() + self.machine.next_tick() - time.monotonic()
        self._announce_state()
        self.mod.show(self._notice() if self.viewers else "")
        self.changed.notify()

    def _notice(self) -> str:
        """For a person at claude's screen, where a check leaves no trace."""
        if self.machine.turn and self.machine.turn.is_verifying:
            return "ccw is running the check"
        return self.approvals.notice(self.name)

    def _carry_out(self, effect: msg.Effect) -> None:
        match effect:
            case msg.Begin():
                self.turns.begin(effect.turn_id, effect.origin)
                number = self.turns.ended_count + 1
                self.changes.begin(number, effect.turn_id, by_agent=effect.origin == "agent")
                self.costs.begin_turn(effect, self.mod.why_absent)
                self.mod.renew_orders()
            case msg.Type() if self.claude:
                self._prompt_entry.start(self.claude.keyboard, effect)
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
            case msg.Validate():
                self._tasks.start_soon(self._check_answer, effect)
            case msg.Verify():
                self.verifier.start(effect)
            case msg.Restart() if self.claude:
                log.warning("restarting claude", cause=effect.why, screen=self.screen_text())
                self.claude.why_ended = effect.why
                self._tasks.start_soon(self.claude.end, RESTART_GRACE_SECONDS)
            case msg.Stalled():
                quiet = round(effect.quiet_seconds)
                stall = Stall(turn_id=self.turn_id, activity=self.activity(), quiet_seconds=quiet)
                self._tasks.start_soon(self.commands.report_stall, stall)
            case msg.End():
                self._end_turn(effect)

    def _end_turn(self, end: msg.End) -> None:
        if self.claude and end.stop_reason != "end_turn":
            self.claude.keyboard.doubt_box()  # After an interrupt, claude can put the prompt back there.
        if end.stop_reason == "command":
            self.read_mode()
        if end.stop_reason != "cancelled":  # A cancelled turn never ran.
            self._gaps.check(self.workplace.transcript, end.turn_id)
            self._gaps.check_not_deleted(self.workplace.transcript)
        self.intake.ended(end.turn_id)
        changes = self.changes.end(end.turn_id, self.conversation.bookmark(), leaves_tasks=bool(end.tasks))
        self.turns.end(self.costs.end_turn(end), changes)

    async def _catch_up(self) -> None:
        files = await self.changes.look()
        await self.mod.read_again()
        await self._read_to_the_end()
        if self.machine.turn:
            # The answer is its blocks joined and trimmed, which is a text that no search has seen yet.
            await self.feed.renderer.search_ahead(ending(self.machine.turn))
        if self.claude:
            self.claude.look()
        self.step(msg.CaughtUp(None if files is None else bool(files)))

    async def _read_to_the_end(self) -> None:
        tailer = self.conversation.tailer
        if self.machine.turn and self.machine.turn.is_aborted:
            # claude rests before it has written down the message that was cut, which must get only one end.
            await tailer.drain(ends_unfinished=False)
            if not self.machine.is_over_once_caught_up:
                return
        await tailer.drain()

    async def _check_answer(self, check: msg.Validate) -> None:
        found = await off_loop(lambda: output_schema.examine(check.schema, check.answer))
        await self.feed.renderer.search_ahead(found.output)
        self.step(msg.Validated(check.turn_id, check.answer, found.problem, found.output, found.is_hopeless))

    async def _keep_time(self) -> None:
        """Ticks when the machine's next timer is due. Each step moves the deadline."""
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
        """Notes what an input means for the rest of the session, before the machine gets it."""
        match message:
            case signals.Hook() | msg.Progress() | msg.Request() | msg.Decide():
                self.last_activity_at = timestamp()
                if self.turn_id:
                    self.turns.touch(self.turn_id, self.last_activity_at)
            case msg.Inherited():
                self.changes.inherit(message.turn_id)
            case msg.Entered() | msg.PersonTyped(enter=True):
                self._had_prompt = True
            case signals.Status(mode="rest") if self.turn_id:
                self.mod.flush_transcript()

    def _announce_state(self) -> None:
        if self.approvals.unannounced:
            return  # claude's dialog is open already, but `waiting` must not come before the request does.
        state = public_state.state_of(
            self.machine, has_approval=bool(self.approvals.open), boot_is_stuck=self.boot_is_stuck
        )
        # A wait at a usage limit can last for hours, so it is announced although the state stays `busy`.
        turn = self.machine.turn
        news = (state, turn is not None and turn.is_waiting_for_limit)
        if news == self._announced:
            return
        self._announced = news
        self.state = state
        self.state_since = timestamp()
        session_id = self.workplace.session_id
        self.feed.emit([SessionState(state=state, session_id=session_id, activity=self.activity())])
