"""Runs commands, and prints one row for each figure."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROUNDS = 5
# ccw learns secrets from the home folder, and a figure must not depend on whose that is.
NO_HOME = {"HOME": "/nonexistent"}
JQ = ["jq", "-c", "-f", os.environ.get("CCW_BENCH_BASELINE", str(Path(__file__).with_name("baseline.jq")))]
# A child's peak memory starts at its parent's, so a small process of its own starts it and reports.
_METER = """
import os, sys, time
began = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(used.ru_utime + used.ru_stime, time.perf_counter() - began, used.ru_maxrss)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def cost(command, env=None, cwd="/"):
    metered = [sys.executable, "-I", "-S", "-c", _METER, *map(str, command)]
    environ = {"PATH": os.environ["PATH"]} | NO_HOME | (env or {})
    done = subprocess.run(metered, env=environ, cwd=cwd, capture_output=True)
    assert done.returncode == 0, done.stderr
    cpu, wall, peak = map(float, done.stdout.split())
    return Cost(cpu, wall, peak / (1e6 if sys.platform == "darwin" else 1e3))


def medians(*runs, rounds=ROUNDS):
    """Takes turns among the runs, so that a slow spell of the machine falls on all of them."""
    results = zip(*([run() for run in runs] for _ in range(rounds)), strict=True)
    return [
        Cost(*map(statistics.median, zip(*samples, strict=True)))
        if isinstance(samples[0], Cost)
        else statistics.median(samples)
        for samples in results
    ]


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def percentile(samples, share):
    return sorted(samples)[int(len(samples) * share)]


def row(measure, figure, detail=""):
    print(f"{measure:<52} {figure:<22} {detail}", flush=True)
