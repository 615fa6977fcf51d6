"""What each of many sessions costs when they all run at once on one machine."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil

from tests.bench.corpus import MB
from tests.bench.measure import row, timed
from tests.support.agent import Agent
from wrapper.scripted.script import call, script

SESSIONS = 30
TURNS = 5
IDLE_SECONDS = 10
TASK = script(call("Bash", command="true") | {"delay": 0.25}, {"text": "Done.", "delay": 0.25})


def run(root, corpus, model):
    agents = [Agent(root / str(number), model) for number in range(SESSIONS)]
    with ThreadPoolExecutor(SESSIONS) as threads:
        try:
            seconds = timed(lambda: list(threads.map(Agent.start, agents)))
            row(f"{SESSIONS} sessions started at once, until all are ready", f"{seconds:.1f} s")
            sides = {
                "ccw": [psutil.Process(agent.process.pid) for agent in agents],
                "claude": [psutil.Process(agent.claude_pid()) for agent in agents],
            }
            _report_cpu("to start", _cpu_seconds(sides), 1)

            before = _cpu_seconds(sides)
            durations = [each for turns in threads.map(_work, agents) for each in turns]
            detail = f"at most {max(durations):.1f} s, of {len(durations)}"
            row("A turn with one call, while all work", f"{statistics.median(durations):.1f} s", detail)
            _report_cpu("for a turn", _spent_since(before, sides), TURNS)

            time.sleep(3)  # Each session tidies up after its last turn.
            before = _cpu_seconds(sides)
            time.sleep(IDLE_SECONDS)
            _report_cpu("for an idle second", _spent_since(before, sides), IDLE_SECONDS)
            _report_memory(sides)
        finally:
            list(threads.map(Agent.close, agents))


def _work(agent):
    def ask():
        assert agent.ask(TASK)["finalText"] == "Done."

    return [timed(ask) for _ in range(TURNS)]


def _cpu_seconds(sides):
    return {side: sum(sum(each.cpu_times()[:4]) for each in processes) for side, processes in sides.items()}


def _spent_since(before, sides):
    return {side: seconds - before[side] for side, seconds in _cpu_seconds(sides).items()}


def _report_cpu(purpose, seconds, times):
    ours, claudes = (seconds[side] * 1000 / SESSIONS / times for side in ("ccw", "claude"))
    row(f"CPU time of each {purpose}", f"{ours:.1f} ms", f"and claude {claudes:.1f}")


def _report_memory(sides):
    def mean(kind, side):
        return statistics.mean(getattr(each.memory_full_info(), kind) for each in sides[side]) / MB

    for name, kind in (("Resident memory of each", "rss"), ("Memory that each shares with no other", "uss")):
        ours, claudes = map(partial(mean, kind), sides)
        row(name, f"{ours:.0f} MB", f"and claude {claudes:.0f}")
