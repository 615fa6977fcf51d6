"""Following commands, with real files and no claude."""

import contextlib
import json
import os
import shlex
from types import SimpleNamespace

import anyio
import psutil
import pytest

from tests.session.support import events_of
from wrapper.claude import signals
from wrapper.claude.command_output import Shell
from wrapper.protocol import events as ev
from wrapper.session import running_commands
from wrapper.session.running_commands import RunningCommands

pytestmark = pytest.mark.anyio


class Run:
    def __init__(self, feed, folder):
        self.feed = feed
        self.folder = folder.resolve()
        self.shells = []
        self.searches = 0
        self.progress = []
        turn = SimpleNamespace(turn_id="t", activity=lambda: "tool: Bash")
        self.machine = SimpleNamespace(turn=turn, turn_id="t", turn_of=lambda *_: "t")
        self.commands = RunningCommands(feed, self.machine, self.progress.append, os.getpid, 0.04)

    def search(self, _pid):
        self.searches += 1
        return list(self.shells)

    async def call(self, call_id, command):
        call = signals.ToolStarted(tool_use_id=call_id, tool="Bash", input={"command": command})
        await self.commands.tool_started(call)

    def spawn(self, task_id, command, printed):
        file = self.folder / f"{task_id}.output"
        file.write_text(printed)
        script = f"true && eval {shlex.quote(command)} && pwd -P"
        self.shells.append(Shell(task_id, str(file), script, psutil.Process()))
        return file

    def reported(self):
        return [(event["turn_id"], event["text"]) for event in events_of(self.feed, "tool_progress")]


async def until(condition):
    with anyio.fail_after(30):
        while not condition():
            await anyio.sleep(0.005)


@pytest.fixture
def running(feed, tmp_path, monkeypatch):
    run = Run(feed, tmp_path)
    monkeypatch.setattr(running_commands, "shells_under", run.search)
    monkeypatch.setattr(running_commands, "READ_SECONDS", 0.002)
    monkeypatch.setattr(running_commands, "TWIN_SECONDS", 0.02)
    monkeypatch.setattr(running_commands, "PROGRESS_SECONDS", 0.03)

    @contextlib.asynccontextmanager
    async def following():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(run.commands.run)
            yield run
            tasks.cancel_scope.cancel()

    return following


def frames_of(reader):
    return [(frame["tool_use_id"], frame["text"]) for frame in (json.loads(x) for _, x in reader.waiting)]


async def test_a_short_command_that_nobody_reads_is_never_looked_for(running):
    async with running() as run:
        await run.call("a", "ls")
        await run.commands.tool_ended(signals.ToolEnded(tool_use_id="a"))
        await anyio.wait_all_tasks_blocked()
    assert run.searches == 0


async def test_progress_is_stored_again_only_when_there_is_more(running):
    async with running() as run:
        await run.call("a", "make")
        file = run.spawn("b1", "make", "one\n")
        await until(run.reported)
        await anyio.sleep(0.1)
        with file.open("a") as output:
            output.write("password=Winter.Harbor42\n")
        await until(lambda: len(run.reported()) > 1)
    assert run.reported() == [("t", "one"), ("t", "one\npassword=[REDACTED:password]")]
    assert len(run.progress) == 2


async def test_a_background_command_hides_no_stall_and_outlasts_its_turn(running):
    async with running() as run:
        await run.call("a", "serve")
        run.spawn("b1", "rewritten by a hook", "up\n")
        await run.commands.tool_ended(signals.ToolEnded(tool_use_id="a", left_running=("b1", "shell")))
        run.machine.turn_id = ""
        await until(run.reported)
    assert (run.reported(), run.progress) == ([("", "up")], [])


async def test_output_that_could_be_either_calls_is_left_out_until_one_ends(running, feed):
    async with running() as run:
        with feed.live(deltas=False, output=True) as reader:
            await run.call("a", "make")
            await run.call("b", "make")
            run.spawn("b1", "make", "whose\n")
            searches = run.searches
            await until(lambda: run.searches > searches + 2)
            assert frames_of(reader) == []
            await run.commands.tool_ended(signals.ToolEnded(tool_use_id="a"))
            await until(lambda: reader.waiting)
    assert frames_of(reader) == [("b", "whose\n")]


async def test_a_call_is_found_by_the_command_that_it_was_allowed_as(running, feed):
    allowed = {"approval_id": "1", "turn_id": "t", "tool": "Bash", "decision": "allow", "decided_by": "api"}
    async with running() as run:
        await run.call("a", "make all")
        feed.emit([ev.ApprovalResult(**allowed, tool_use_id="a", input={"command": "make one"})])
        run.spawn("b1", "make one", "one\n")
        await until(run.reported)
    assert run.reported() == [("t", "one")]


async def test_a_late_reader_gets_the_last_lines(running, feed):
    async with running() as run:
        with feed.live(deltas=False, output=True) as first:
            await run.call("a", "make")
            run.spawn("b1", "make", "old\n" * 5 + "new\n" * 10)
            await until(lambda: first.waiting)
            with feed.live(deltas=False, output=True) as late:
                assert frames_of(late) == [("a", "[20 bytes skipped]\n" + "new\n" * 10)]


async def test_where_previews_are_not_allowed_printing_still_counts_as_progress(running, feed):
    feed.renderer.allows_deltas = False
    async with running() as run:
        with feed.live(deltas=False, output=True) as reader:
            await run.call("a", "make")
            run.spawn("b1", "make", "one\n")
            await until(lambda: run.progress)
            await anyio.sleep(0.1)
            await run.commands.report_stall(ev.Stall(turn_id="t", activity="tool: Bash", quiet_seconds=1))
    assert not reader.waiting
    assert [(event["action"], event.get("text")) for event in events_of(feed)] == [("stall", None)]
