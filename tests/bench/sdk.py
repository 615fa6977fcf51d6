"""ccw beside the Agent SDK, on the same claude and a paced model."""

import itertools
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil

from tests.bench.corpus import MB, secrets
from tests.bench.measure import medians, row, timed
from tests.bench.session import seconds_to_ready
from tests.support.agent import Agent
from wrapper.scripted import scratch
from wrapper.scripted.script import script

PACED = script({"text": "Several ordinary words make up this answer. " * 5, "pace": 300})
DELAYED = script({"text": "hello", "delay": 0.25})


class Sdk:
    def __init__(self, root, model):
        """It runs in a process of its own, as the SDK hands its whole environment to claude."""
        environ = scratch.prepare(root, model.url)
        command = [sys.executable, "-P", Path(__file__).with_name("sdk_driver.py")]
        began, pipe = time.perf_counter(), subprocess.PIPE
        self.process = subprocess.Popen(command, env=environ, cwd=root / "work", stdin=pipe, stdout=pipe)
        assert self.process.stdout.readline() == b"ready\n"
        self.seconds_to_ready = time.perf_counter() - began

    def first_word_at(self, prompt=PACED):
        """It returns once the turn has ended."""
        self.process.stdin.write(f"{prompt}\n".encode())
        self.process.stdin.flush()
        return float(self.process.stdout.readline())

    def close(self):
        self.process.communicate()


def run(root, corpus, model):
    folders = (root / str(number) for number in itertools.count())

    def sdk_boot():
        sdk = Sdk(next(folders), model)
        sdk.close()
        return sdk.seconds_to_ready

    theirs, ours = medians(sdk_boot, lambda: seconds_to_ready(next(folders), model), rounds=7)
    row("Start to ready", f"{ours / theirs:.2f} x the SDK", f"{ours * 1000:.0f} ms, SDK {theirs * 1000:.0f}")

    def delay(first_word_at):
        return (first_word_at() - model.sent[-1].first_delta_at) * 1000

    sdk, agent = Sdk(next(folders), model), Agent(next(folders), model).start(env=secrets(20))
    runs = partial(delay, sdk.first_word_at), partial(delay, partial(_first_word_at, agent))
    theirs, ours = medians(*runs, rounds=11)
    row("First word, at 300 characters a second", f"{ours:.0f} ms", f"SDK {theirs:.0f}")

    def post(text):
        assert agent.api.post("/v1/messages?wait=60", json={"text": text}).json()["state"] == "complete"

    def rested(ask):
        time.sleep(0.3)  # The other claude is still finishing its last turn.
        return timed(partial(ask, DELAYED)) * 1000

    theirs, ours = medians(partial(rested, sdk.first_word_at), partial(rested, post), rounds=11)
    detail = f"{ours:.0f} ms, SDK {theirs:.0f}"
    row("A turn whose model takes 250 ms", f"{ours / theirs:.2f} x the SDK", detail)

    theirs, ours = (_megabytes(process.pid) for process in (sdk.process, agent.process))
    row(
        "Memory with claude, after those turns",
        f"{ours / theirs:.2f} x the SDK",
        f"{ours:.0f} MB, SDK {theirs:.0f}",
    )
    sdk.close()
    agent.close()


def _first_word_at(agent):
    query = {"deltas": "true", "after": agent.session()["lastSeq"]}
    with agent.api.stream("GET", "/v1/events", params=query) as events:
        agent.submit(PACED)
        times = []
        for line in events.iter_lines():
            times += [time.time()] * (line == "event: delta")
            if '"action":"turn_end"' in line:
                return times[0]
    raise AssertionError("the session ended")


def _megabytes(pid):
    parent = psutil.Process(pid)
    return sum(process.memory_info().rss for process in (parent, *parent.children(recursive=True))) / MB
