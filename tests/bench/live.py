"""The live path: records are appended to a running session's transcript, and read from its stdout."""

import json
import os
import shutil
import statistics
import time
import uuid
from functools import partial
from pathlib import Path

import psutil

from tests.bench.corpus import MB, secrets
from tests.bench.measure import JQ, cost, medians, percentile, row, timed
from tests.support.agent import Agent


class Piped:
    def __init__(self, root, model):
        self.agent = Agent(root / uuid.uuid4().hex[:8], model)
        self.outlet, inlet = os.pipe()
        self.agent.start(env=secrets(20), stdout=inlet).ask("begin")
        os.close(inlet)
        self.process = psutil.Process(self.agent.process.pid)
        self.transcript = Path(self.agent.where.read_card()["transcript"]).open("ab", buffering=0)  # noqa: SIM115

    def round_trip(self):
        """Appends one record, and returns when its event has come out."""
        mark = str(uuid.uuid4())
        record = {"type": "user", "uuid": mark, "message": {"role": "user", "content": "words " * 100}}
        self.transcript.write(json.dumps(record).encode() + b"\n")
        seen = b""
        while mark.encode() not in seen:
            seen = seen[-len(mark) :] + os.read(self.outlet, 1 << 20)

    def cpu(self):
        return sum(self.process.cpu_times()[:2])

    def close(self):
        self.transcript.close()
        os.close(self.outlet)
        self.agent.close()


def run(root, corpus, model):
    large = corpus.file(100 * MB)
    memory, replay = [], []

    def through_a_session():
        piped = Piped(root, model)
        before = piped.cpu()
        with large.open("rb") as records:
            shutil.copyfileobj(records, piped.transcript)
        piped.round_trip()
        used = piped.cpu() - before
        memory.append(piped.process.memory_info().rss / MB)
        replay.append(_replay(piped.agent))
        piped.close()
        return used

    jq, ours = medians(partial(cost, [*JQ, large]), through_a_session, rounds=3)
    detail = f"{ours:.2f} s, jq {jq.cpu:.2f} s; {max(memory):.0f} MB"
    row("The live path, 100 MB, with journal and metrics", f"{jq.cpu / ours:.1f} x jq", detail)
    seconds, count = sorted(replay)[1]
    row(
        "SSE replay of those events, by wall time",
        f"{jq.cpu / seconds:.1f} x jq",
        f"{count} in {seconds:.2f} s",
    )

    piped = Piped(root, model)
    delays = []
    for _ in range(2000):
        delays.append(timed(piped.round_trip) * 1000)
        time.sleep(0.002)  # so that each append finds ccw asleep
    piped.close()
    row(
        "Append to stdout, p99",
        f"{percentile(delays, 0.99):.1f} ms",
        f"median {statistics.median(delays):.1f} ms",
    )


def _replay(agent):
    last_seq = agent.session()["lastSeq"]
    mark, seen = b"id: %d\n" % last_seq, b""
    began = time.perf_counter()
    with agent.api.stream("GET", "/v1/events?after=0") as response:
        for piece in response.iter_raw():
            if mark in (seen := seen[-len(mark) :] + piece):
                break
    return time.perf_counter() - began, last_seq
