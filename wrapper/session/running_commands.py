"""Follows what running commands print: for live readers, for `tool_progress`, and to tell work from a stall.

A command that nobody reads is not looked at until it has run for a second. From then on it costs one `stat`
a second.
"""

import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import anyio
from anyio import to_thread
from msgspec import UNSET

from wrapper.base.wakeup import Wakeup
from wrapper.claude import signals
from wrapper.claude.command_output import Shell, command_of, shells_under
from wrapper.feed.live import Feed
from wrapper.feed.output_lines import (
    READ_SECONDS,
    OutputLines,
    Printed,
    PrintedToFile,
    last_piece,
)
from wrapper.protocol import events as ev
from wrapper.session.machine import messages as msg
from wrapper.session.machine.turn_machine import Machine

UNREAD_SECONDS = 1.0
PROGRESS_SECONDS = 30.0
# The longest that a call waits for an equal one to be found, so that the two can be told apart.
TWIN_SECONDS = 1.0
MAX_COMMANDS = 64


@dataclass(eq=False)
class _Command:
    tool_use_id: str
    text: str
    turn_id: str
    agent_id: str = ""
    task_id: str = ""  # once it goes on in the background
    began_at: float = field(default_factory=time.monotonic)
    waits_for_approval: bool = False
    shell: Shell | None = None
    printed: Printed | None = None
    lines: OutputLines | None = None
    size: int = 0
    reported_size: int | None = None
    report_at: float = math.inf
    # It is held while the output is read in a thread, so that lines keep their order and the file stays open.
    lock: anyio.Lock = field(default_factory=lambda: anyio.Lock(fast_acquire=True))


class RunningCommands:
    def __init__(
        self,
        feed: Feed,
        machine: Machine,
        step: Callable[[msg.Input], None],
        claude_pid: Callable[[], int | None],
        stall_seconds: float,
    ) -> None:
        self._feed = feed
        self._machine = machine
        self._step = step
        self._claude_pid = claude_pid
        self._unread_seconds = min(UNREAD_SECONDS, stall_seconds / 4)
        self._commands: dict[str, _Command] = {}
        self._dropped: list[_Command] = []  # Their files are still to be closed.
        self._search_at = 0.0
        self._search_lock = anyio.Lock()
        self._changed = Wakeup()
        feed.outputs.on_reader = self._changed.notify
        feed.counters.append(self._take_events)

    # What starts and ends.

    async def tool_started(self, call: signals.ToolStarted) -> None:
        text = command_of(call.tool, call.input)
        if not text or len(self._commands) >= MAX_COMMANDS:
            return
        with anyio.move_on_after(TWIN_SECONDS):
            while any(other.text == text and not other.waits_for_approval for other in self._unfound()):
                await anyio.sleep(READ_SECONDS / 2)
                await self._search()
        turn_id = self._machine.turn_of(call.prompt_id, call.agent_id)
        self._add(_Command(call.tool_use_id, text, turn_id, call.agent_id))

    async def tool_ended(self, call: signals.ToolEnded) -> None:
        command = self._commands.get(call.tool_use_id)
        if command and call.left_running:
            command.task_id = call.left_running[0]
        else:
            await self.end(call.tool_use_id)

    def begin(self, tool_use_id: str, turn_id: str, text: str, printed: Printed) -> None:
        """For a command that ccw itself runs."""
        command = _Command(tool_use_id, text, turn_id, printed=printed)
        command.report_at = command.began_at + PROGRESS_SECONDS
        self._add(command)

    async def end(self, tool_use_id: str) -> None:
        """Readers get the last lines first."""
        command = self._commands.get(tool_use_id)
        if command:
            await self._send_lines(command, is_last=True)
            self._drop(command)

    def _add(self, command: _Command) -> None:
        self._commands[command.tool_use_id] = command
        self._search_at = 0.0
        if len(self._commands) == 1:
            self._changed.notify()

    def _drop(self, command: _Command) -> None:
        if self._commands.pop(command.tool_use_id, None) and command.shell:
            self._dropped.append(command)
        self._feed.outputs.forget(command.tool_use_id)

    def _take_events(self, events: Sequence[ev.Event]) -> None:
        """No hook tells of a call that was refused, edited or interrupted."""
        for event in events if self._commands else ():
            command = self._commands.get(getattr(event, "tool_use_id", ""))
            match event:
                case ev.ApprovalRequest() if command and not command.printed:
                    command.waits_for_approval = True
                case ev.ApprovalResult() if command and not command.printed:
                    command.waits_for_approval = False
                    command.began_at = time.monotonic()
                    command.text = command_of(event.tool, event.input) or command.text
                    self._search_at = 0.0
                case ev.ToolResult() if command and not command.task_id:
                    self._drop(command)
                case ev.TurnEnd():
                    for unfound in self._unfound():
                        if unfound.turn_id == event.turn_id and not unfound.task_id:
                            self._drop(unfound)
                case ev.ClaudeExit():
                    for each in list(self._commands.values()):
                        self._drop(each)

    # Following.

    async def run(self) -> None:
        while True:
            await self._changed.until(lambda: self._commands or self._dropped)
            if not self._feed.outputs.are_wanted:
                with anyio.move_on_after(self._unread_seconds):
                    await self._changed.until(lambda: self._feed.outputs.are_wanted)
            await anyio.sleep(READ_SECONDS)
            if self._is_search_due():
                await self._search()
            for command in list(self._commands.values()):
                await self._follow(command)
            while self._dropped:
                await self._close(self._dropped.pop())

    async def _follow(self, command: _Command) -> None:
        if not command.printed:
            return
        if command.shell and command.shell.has_ended():
            await self.end(command.tool_use_id)
            return
        self._note_growth(command)
        await self._send_lines(command)
        if time.monotonic() >= command.report_at:
            await self._report_progress(command)

    def _note_growth(self, command: _Command) -> bool:
        """Returns whether that is progress of the open turn."""
        size = command.printed.size() if command.printed else 0
        is_progress = size != command.size and self._is_awaited(command)
        command.size = size
        if is_progress:
            self._step(msg.Progress())
        return is_progress

    async def _close(self, command: _Command) -> None:
        async with command.lock:
            file, command.printed = command.printed, None
        if isinstance(file, PrintedToFile):
            await to_thread.run_sync(os.close, file.descriptor)  # Freeing a large deleted file takes time.

    def _is_awaited(self, command: _Command) -> bool:
        """A server that chatters in the background must not hide that something else is stuck."""
        turn = self._machine.turn
        if not turn or turn.turn_id != command.turn_id:
            return False
        return not command.task_id or turn.activity().startswith("background")

    def _is_running(self, command: _Command) -> bool:
        return self._commands.get(command.tool_use_id) is command

    def _turn_of(self, command: _Command) -> str:
        """No event carries the id of a turn that has ended."""
        return command.turn_id if command.turn_id == self._machine.turn_id else ""

    # Finding each call's file.

    def _unfound(self) -> list[_Command]:
        return [command for command in self._commands.values() if not command.printed]

    def _is_search_due(self) -> bool:
        """A search reads the list of all processes, so it grows rarer for a call that is never found."""
        now = time.monotonic()
        ages = [now - command.began_at for command in self._unfound() if not command.waits_for_approval]
        if not ages or now < self._search_at:
            return False
        if not self._feed.outputs.are_wanted and max(ages) < self._unread_seconds:
            return False
        self._search_at = now + min(min(ages) / 20, PROGRESS_SECONDS / 6)
        return True

    async def _search(self) -> None:
        async with self._search_lock:
            pid = self._claude_pid()
            sought = self._unfound()
            if pid is None or not sought:
                return
            in_background = [command for command in sought if command.task_id]
            shells = await to_thread.run_sync(shells_under, pid)
            taken = {each.shell.task_id for each in [*self._commands.values(), *self._dropped] if each.shell}
            shells = [shell for shell in shells if shell.task_id not in taken]
            for command, shell in _certain_pairs(self._unfound(), shells):
                descriptor = await to_thread.run_sync(shell.open_output)
                if descriptor is not None:
                    self._found(command, shell, descriptor)
            for command in in_background:
                if not command.printed:
                    self._drop(command)  # It has ended already.

    def _found(self, command: _Command, shell: Shell, descriptor: int) -> None:
        command.shell = shell
        command.printed = PrintedToFile(descriptor)
        command.report_at = command.began_at + PROGRESS_SECONDS
        if not self._is_running(command):
            self._dropped.append(command)

    # Telling.

    async def _send_lines(self, command: _Command, *, is_last: bool = False) -> None:
        async with command.lock:
            if not (command.printed and self._feed.outputs.are_wanted):
                return
            renderer = self._feed.renderer
            if not command.lines:
                command.lines = renderer.output_lines(command.printed, command.text)
            piece = await to_thread.run_sync(partial(command.lines.take, time.monotonic(), is_last=is_last))
            if not piece:
                return
            renderer.refresh_secrets()  # The command may have written the `.env` that it prints.
            lines = await to_thread.run_sync(command.lines.mask, piece)
            if self._is_running(command):
                envelope = ev.Output(
                    turn_id=self._turn_of(command),
                    agent_id=command.agent_id or UNSET,
                    tool_use_id=command.tool_use_id,
                    task_id=command.task_id or UNSET,
                    text="",
                )
                self._feed.outputs.send(envelope, lines)

    async def _report_progress(self, command: _Command) -> None:
        seconds = time.monotonic() - command.began_at
        command.report_at = command.began_at + (seconds // PROGRESS_SECONDS + 1) * PROGRESS_SECONDS
        if command.size == command.reported_size or not self._feed.renderer.allows_deltas:
            return
        command.reported_size = command.size
        text = await self._last_lines_of(command)
        if self._is_running(command):
            progress = ev.ToolProgress(
                turn_id=self._turn_of(command),
                agent_id=command.agent_id or UNSET,
                tool_use_id=command.tool_use_id,
                seconds=int(seconds),
                text=text,
            )
            self._feed.emit([progress])

    async def report_stall(self, stall: ev.Stall) -> None:
        """Emits it with the last lines of the commands that its turn waits for."""
        awaited = list(filter(self._is_awaited, self._commands.values()))
        if any(map(self._note_growth, awaited)):
            return  # It has printed since the last look.
        if self._feed.renderer.allows_deltas:
            texts = [await self._last_lines_of(command) for command in awaited]
            stall.text = "\n".join(filter(None, texts)) or UNSET
        if stall.turn_id == self._machine.turn_id:
            self._feed.emit([stall])

    async def _last_lines_of(self, command: _Command) -> str:
        async with command.lock:
            if not command.printed:
                return ""
            piece = await to_thread.run_sync(last_piece, command.printed)
            renderer = self._feed.renderer
            renderer.refresh_secrets()
            return await to_thread.run_sync(renderer.last_lines, piece, command.text)


def _certain_pairs(commands: list[_Command], shells: list[Shell]) -> list[tuple[_Command, Shell]]:
    """Each call that fits just one shell, where that shell fits no other call."""
    named_tasks = {command.task_id for command in commands}

    def fits(command: _Command, shell: Shell) -> bool:
        if command.task_id or shell.task_id in named_tasks:
            return command.task_id == shell.task_id
        return not command.waits_for_approval and shell.runs(command.text)

    pairs = [(command, shell) for command in commands for shell in shells if fits(command, shell)]
    return [
        (command, shell)
        for command, shell in pairs
        if sum(other is command or its_shell is shell for other, its_shell in pairs) == 1
    ]
