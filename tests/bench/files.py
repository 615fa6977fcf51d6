"""`ccw tail` and `ccw export`, by CPU time."""

import sys
from functools import partial

from tests.bench.corpus import MB, secrets
from tests.bench.measure import JQ, cost, medians, row
from tests.support.agent import CCW


def run(root, corpus, model):
    large, planted = corpus.file(100 * MB), corpus.file(100 * MB, planted=True)
    some, many = secrets(20), secrets(200)
    cases = {
        "ccw tail, 100 MB, 20 secrets": (["tail", large], some),
        "ccw tail, 100 MB, 200 secrets": (["tail", large], many),
        "ccw tail, 100 MB, a secret in every tool result": (["tail", planted], some),
        "ccw tail, 100 MB, rationale policy": (["tail", "--stream-policy", "rationale", large], some),
        "ccw export, 100 MB": (["export", large], some),
    }
    baselines = [partial(cost, [*JQ, file]) for file in (large, planted)]
    runs = [partial(cost, [*CCW, *arguments], env) for arguments, env in cases.values()]
    jq_large, jq_planted, *costs = medians(*baselines, *runs)
    for (name, (arguments, _)), ours in zip(cases.items(), costs, strict=True):
        jq = jq_planted if planted in arguments else jq_large
        row(
            name,
            f"{jq.cpu / ours.cpu:.1f} x jq",
            f"{ours.cpu:.2f} s, jq {jq.cpu:.2f} s; {ours.megabytes:.0f} MB",
        )

    tiny = corpus.file(10_000)
    python, ours = medians(
        partial(cost, [sys.executable, "-c", "pass"]), partial(cost, [*CCW, "tail", tiny], some), rounds=15
    )
    row("ccw tail, 10 KB", f"{ours.wall / python.wall:.1f} x bare Python", f"{ours.wall * 1000:.0f} ms")

    for command in ("tail", "export"):
        sizes = (tiny, corpus.file(30 * MB), corpus.file(300 * MB))
        start, one, ten = medians(*(partial(cost, [*CCW, command, file], some) for file in sizes), rounds=3)
        growth = (ten.cpu - start.cpu) / (one.cpu - start.cpu)
        row(
            f"ccw {command}, 300 MB against 30 MB, less start-up",
            f"{growth:.1f} x",
            f"{ten.megabytes:.0f} MB",
        )
