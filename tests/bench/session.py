"""Boot, turns, hooks and an idle session, against the same claude driven bare."""

import http.client
import itertools
import json
import os
import statistics
import time
from functools import partial
from pathlib import Path

import psutil

from tests.bench.bare import Bare, empty_hook_url
from tests.bench.corpus import MB, secrets
from tests.bench.measure import medians, percentile, row, timed
from tests.support.agent import Agent
from wrapper.scripted.script import call, script

IDLE_SECONDS = 10


def run(root, corpus, model):
    folders = (root / str(number) for number in itertools.count())
    _boot(folders, model)
    _turns(folders, model)


def seconds_to_ready(root, model):
    agent = Agent(root, model)
    outlet, inlet = os.pipe()
    with open(outlet, "rb") as stdout:
        began = time.perf_counter()
        agent.start(env=secrets(20), stdout=inlet, ready=False)
        next(line for line in stdout if b'"state":"ready"' in line)
        seconds = time.perf_counter() - began
        agent.close()
    os.close(inlet)
    return seconds


def _boot(folders, model):
    def bare():
        claude = Bare(next(folders), model)
        seconds = timed(claude.start)
        claude.stop()
        return seconds

    def ours():
        return seconds_to_ready(next(folders), model)

    theirs, mine = (seconds * 1000 for seconds in medians(bare, ours, rounds=11))
    row("Start to ready", f"{mine / theirs:.2f} x bare", f"{mine:.0f} ms, bare {theirs:.0f}")


def _turns(folders, model):
    bare, hookless = Bare(next(folders), model, empty_hook_url()), Bare(next(folders), model)
    agent = Agent(next(folders), model).start(env=secrets(20))
    bare.start()
    hookless.start()

    def post(text):
        turn = agent.api.post("/v1/messages?wait=60", json={"text": text}).json()
        assert turn["state"] == "complete", turn

    def rested(ask, text):
        time.sleep(0.3)  # the other claude is still drawing its screen
        return timed(partial(ask, text))

    def compare(name, text, rounds):
        runs = [partial(rested, ask, text) for ask in (bare.ask, hookless.ask, post)]
        with_stop, without, ours = (seconds * 1000 for seconds in medians(*runs, rounds=rounds))
        detail = (
            f"{ours:.0f} ms, bare {with_stop:.0f}; with no Stop hook {without:.0f}: {ours / without:.2f} x"
        )
        row(name, f"{ours / with_stop:.2f} x bare", detail)

    for ask in (bare.ask, hookless.ask, post):
        ask("warm up")
    compare("A turn, from POST to result", "hello", 15)
    compare("A turn whose model takes 250 ms", script({"text": "hello", "delay": 0.25}), 7)
    compare("A turn with three tool calls", script(*[call("Bash", command="true")] * 3), 7)
    compare("A turn with a prompt of several lines", "one\n\ttwo\nthree\nfour", 7)

    process = psutil.Process(agent.process.pid)
    row("Memory, serving, after those turns", f"{process.memory_info().rss / MB:.0f} MB")
    _hooks(agent)
    time.sleep(3)
    before = _cpu_seconds(process)
    time.sleep(IDLE_SECONDS)
    # Thread by thread, since one that ends takes its counter with it.
    spent = sum(seconds - before.get(thread, 0) for thread, seconds in _cpu_seconds(process).items())
    row("Idle CPU", f"{spent * 1000 / IDLE_SECONDS:.2f} ms/s")

    compare("A turn with a 1 MB prompt", "a line of words\n" * 62_500, 3)
    bare.stop()
    hookless.stop()
    agent.close()


def _cpu_seconds(process):
    # The usual counters move in steps of 10 ms.
    if counters := list(Path(f"/proc/{process.pid}/task").glob("*/schedstat")):
        return {counter: int(counter.read_text().split()[0]) / 1e9 for counter in counters}
    return {"all": sum(process.cpu_times()[:2])}


def _hooks(agent):
    port, secret = Path(agent.where.read_card()["scratch"], "hooks").read_text().split()
    connection = http.client.HTTPConnection("127.0.0.1", int(port))
    payload = json.dumps({"hook_event_name": "PostToolUse", "tool_response": "output " * 300}).encode()

    def round_trip():
        connection.request("POST", "/", payload, {"Authorization": secret})
        assert connection.getresponse().read() == b""

    delays = [timed(round_trip) * 1000 for _ in range(1000)]
    connection.close()
    row(
        "A hook's round trip, p99",
        f"{percentile(delays, 0.99):.1f} ms",
        f"median {statistics.median(delays):.1f} ms",
    )
