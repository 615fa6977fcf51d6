"""`wrapper.client`, over both transports and through a restart."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import anyio
import pytest

from tests.api.support import OVER_TCP, SLOW
from tests.support.agent import GATE, PATIENCE, TOKEN, Agent, until
from tests.support.samples import png
from wrapper import client
from wrapper.base.threads import off_loop
from wrapper.client import Decision, connect
from wrapper.scripted.script import call, script


def url_of(agent):
    return f"http://{agent.event(msg='ccw started')['address']}"


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return f"127.0.0.1:{spare.getsockname()[1]}"


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.mark.anyio
@pytest.mark.parametrize("is_local", [True, False])
async def test_a_run_with_both_callbacks(operated, monkeypatch, tmp_path, is_local):
    monkeypatch.setenv("CCW_STATE_DIR", operated.env["CCW_STATE_DIR"])
    (tmp_path / "shot.jpg").write_bytes(png(4))
    events, key = [], f"käse\n{is_local}"

    async def decide(approval):
        return approval.tool == "Bash" and Decision("allow", input={"command": f"touch {is_local}"})

    text = script(
        call("Bash", command="touch x"),
        call("Write", file_path=str(tmp_path / "no"), content=""),
        {"text": "[1]"},
    )
    async with connect("agent" if is_local else url_of(operated), token=TOKEN) as agent:
        turn = await agent.run(
            text,
            output_schema={"type": "array"},
            attachments=[tmp_path / "shot.jpg"],
            on_approval=decide,
            on_event=events.append,
            key=key,
        )
        assert await agent.run("not run", key=key, on_event=events.append) == turn
    assert (turn.output, [d.tool for d in turn.denials]) == ([1], ["Write"]) and turn.cost_usd > 0
    assert (operated.work / str(is_local)).exists()
    operated.result(turn.turn_id)
    assert [e.seq for e in events] == [e["seq"] for e in operated.events(turn_id=turn.turn_id) if "seq" in e]


@pytest.mark.anyio
async def test_errors_are_typed_and_leaving_cancels_the_turn(operated):
    for address, kind in ((url_of(operated), client.Unauthorized), (f"http://{free_address()}", client.Gone)):
        with pytest.raises(kind):
            async with connect(address, token="wrong", patience=0):
                pass
    async with connect(url_of(operated), token=TOKEN) as agent:
        with pytest.raises(client.BadRequest, match="empty"):
            await agent.run(" ")
        with pytest.raises(client.NotFound):
            await agent.turn("unknown")
        with pytest.raises(TypeError, match="NoneType"):
            await agent.run(script(call("Bash", command="touch never")), on_approval=lambda approval: None)
        with anyio.CancelScope() as scope:
            await agent.run(SLOW, on_event=lambda event: scope.cancel())
    until(lambda: len(operated.events(action="turn_end", stop_reason="interrupted")) == 2)
    assert not (operated.work / "never").exists()


@pytest.mark.anyio
@pytest.mark.parametrize(("number", "reason"), [(signal.SIGKILL, "crashed"), (signal.SIGTERM, "shutdown")])
async def test_a_restart_repeats_nothing_and_loses_no_queued_task(agent, number, reason):
    agent.start(env=OVER_TCP | {"CCW_HTTP_ADDR": free_address()})
    turns, events = {}, []

    async def run(name, command):
        text = script(call("Bash", command=f"echo {name} >> runs; {command}"))
        turns[name] = await remote.run(text, on_event=events.append)

    async with connect(url_of(agent), token=TOKEN) as remote, anyio.create_task_group() as tasks:
        tasks.start_soon(run, "first", GATE)
        await off_loop(lambda: until((agent.work / "started").exists))
        tasks.start_soon(run, "second", "true")
        await off_loop(lambda: (agent.until_session(turnsQueued=1), agent.stop(number), agent.start()))
    assert (turns["first"].stop_reason, turns["second"].stop_reason) == (reason, "end_turn")
    assert "echo first" in turns["first"].text
    assert (agent.work / "runs").read_text().split() == ["first", "second"]
    assert len({event.seq for event in events}) == len(events)


@pytest.mark.slow
@pytest.mark.timeout(400)
def test_the_orchestrator_of_0_2_0_while_a_ccw_is_killed(tmp_path, model):
    program = Path(__file__).with_name("orchestrator-0.2.0.txt").read_text()
    agents = [Agent(tmp_path, model, name) for name in "abcd"]
    work, tasks = agents[0].work, [f"Task {number:02}" for number in range(20)]
    for task in tasks:
        write = call("Write", file_path=str(work / task), content="")
        model.scripts[task] = [write, {"text": '{"fixed": true}'}]
    model.scripts[tasks[1]].insert(0, call("Bash", command="touch denied"))
    model.scripts[tasks[5]][1:] = [{"delay": 300, "text": "Too late."}]
    with contextlib.ExitStack() as undo:
        for agent in agents:
            undo.callback(agent.close)
            agent.start(claude=("--permission-mode", "manual"))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        job = subprocess.Popen([sys.executable, "-c", program, *"abcd"], env=agents[0].env, **pipes)
        undo.callback(job.kill)
        job.stdin.write("\n\n".join(tasks))
        job.stdin.close()

        def having(task, agent):
            return [e for e in agent.events(stream_type="text", role="user") if e["text"].startswith(task)]

        until((work / tasks[5]).exists, seconds=2 * PATIENCE)
        (victim,) = until(lambda: [agent for agent in agents if having(tasks[5], agent)])
        victim.stop(signal.SIGKILL)
        victim.start(claude=("--permission-mode", "manual"))
        with job.stdout:
            rows = sorted(line.split("\t") for line in job.stdout)
        assert job.wait() == 0
    expected = [[task, "end_turn", "{'fixed': True}"] for task in tasks]
    expected[5][1:] = "crashed", "None"
    assert [row[:3] for row in rows] == expected and all(float(row[3]) > 0 for row in rows)
    assert sorted(os.listdir(work)) == tasks
    # Each task is in one conversation, once and alone.
    prompts = [
        re.findall(r'"role":"user","content":"(Task \d+)', path.read_text()) for path in victim.transcripts()
    ]
    assert sorted(filter(None, prompts)) == [[task] for task in tasks]


def test_importing_it_loads_no_server_and_no_http_library():
    program = "import sys; from wrapper.client import connect; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.split()
    assert "wrapper.client.agent" in loaded
    assert not {"httpx", "starlette", "structlog", "hyperscan", "click"} & set(loaded)
