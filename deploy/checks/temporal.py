"""The Temporal example on a real server and real sessions, with workers and sessions killed at random."""

import asyncio
import contextlib
import os
import random
import signal
import subprocess
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from temporalio.client import Client

from tests.support.agent import TOKEN, until
from tests.support.fleet import pod, program
from wrapper.scripted.script import call, script

EXAMPLE = [sys.executable, Path(__file__).parents[2] / "examples/temporal_tasks.py"]
TASKS, SESSIONS, SEED = (int(os.environ[name]) for name in ("TASKS", "SESSIONS", "SEED"))
TASKS_PER_KILL = 4


def test_every_task_ends_with_one_result(own_network, cache, tmp_path, model):
    chance, kills, runs = random.Random(SEED), Counter(), tmp_path / "runs"
    runs.touch()
    begun = tmp_path / "begun"
    environ = {"HOME": str(tmp_path), "CCW_API_TOKEN": TOKEN, "TEMPORAL_ADDRESS": "127.0.0.1:7233"}
    patient = {"CCW_BOOT_SECONDS": "300"}  # all of them boot at once
    addresses = [f"127.0.0.{number + 2}:8080" for number in range(SESSIONS)]
    temporal = [cache / "temporal/bin/temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1"]

    def prompt(task):
        return script(call("Bash", command=f"echo {task} >> {runs}; sleep 1"), {"text": f"Result of {task}."})

    def ask(name, text):
        command = [*EXAMPLE, "ask", name, text]
        return subprocess.run(command, env=environ, capture_output=True, text=True, timeout=300)

    def start_worker(number):
        command = [*EXAMPLE, "work", f"http://{addresses[number]}"]
        return running.enter_context(program(command, tmp_path / "workers.log", env=environ))

    def kill_one():
        number, victim = chance.randrange(SESSIONS), chance.choice(["worker", "session", "both"])
        kills[victim] += 1
        if victim != "session":
            workers[number].kill()
            workers[number] = start_worker(number)
        if victim != "worker":
            sessions[number].stop(signal.SIGKILL)
            sessions[number].start(ready=False)

    async def run_all():
        client = await Client.connect(environ["TEMPORAL_ADDRESS"])
        handles = [await client.start_workflow("Task", prompt(t), id=t, task_queue="agents") for t in tasks]
        results = asyncio.gather(*(handle.result() for handle in handles))
        while not results.done():
            # By progress and not by the clock, so that a slow machine sees as many kills.
            if len(set(runs.read_text().split())) // TASKS_PER_KILL > kills.total():
                await asyncio.sleep(chance.uniform(0, 2))
                await asyncio.to_thread(kill_one)
            await asyncio.wait([results], timeout=0.2)
        return results.result()

    tasks = [f"task-{number}" for number in range(TASKS)]
    with contextlib.ExitStack() as running:
        process = running.enter_context(program(temporal, log := tmp_path / "temporal.log", env=environ))
        # It answers before it has started whole, and gives up if a busy machine then slows the rest.
        until(lambda: ":7233" in log.read_text() or process.poll() is not None, "Temporal", 300)
        assert process.poll() is None, log.read_text()
        workers = [start_worker(number) for number in range(SESSIONS)]
        sessions = [
            running.enter_context(
                contextlib.closing(pod(tmp_path / str(number), model, address, patient, ready=False))
            )
            for number, address in enumerate(addresses)
        ]
        assert asyncio.run(run_all()) == [f"Result of {task}." for task in tasks]
        assert ask("last", "hello").stdout == "You said: hello\n"
        assert ask(tasks[0], prompt(tasks[0])).stdout == f"Result of {tasks[0]}.\n"  # and it does not run
        assert "the text is empty" in ask("empty", "").stderr
        with ThreadPoolExecutor() as pool:
            stopped = pool.submit(ask, "stopped", script(call("Bash", command=f"touch {begun}; sleep 600")))
            until(begun.exists, "the task to begin", 300)
            for session in sessions:
                until(session._is_ready, "ready", 300)
                session.api.post("/v1/interrupt")
            assert stopped.result().stderr == "stopped: turn 1 failed as interrupted, and was the last\n"
        for session in sessions:
            assert session.stop() == 0

    turns, shares = defaultdict(list), Counter()
    for number, session in enumerate(sessions):
        began = {}
        for event in session.journal():
            if event["action"] == "turn_start":
                began[event["turn_id"]] = event["time"]
            elif event["action"] == "turn_end":
                turns[event["metadata"]["task"]].append((began.pop(event["turn_id"]), event["time"], event))
                shares[number] += 1
        assert not began
    ran = Counter(runs.read_text().split())
    for task in tasks:
        starts, ends, events = zip(*sorted(turns[task], key=lambda turn: turn[:2]), strict=True)
        assert [event["state"] for event in events] == ["failed"] * (len(events) - 1) + ["complete"], task
        assert all(end <= start for end, start in zip(ends, starts[1:], strict=False)), task
        assert 1 <= ran[task] <= len(events), task
    endings = Counter(event["stop_reason"] for task in tasks for *_, event in turns[task])
    print(f"\nkills: {kills}\nturns: {endings}\nby session: {shares}\ncommands run: {ran.total()}")
    assert kills and len(shares) == SESSIONS
