"""`ccw tail` and `ccw export`, by CPU time. The time that a user waits is shown beside it."""

import sys
from functools import partial

from tests.bench.corpus import MB, secrets
from tests.bench.measure import JQ, ROUNDS, cost, medians, row
from tests.support.agent import CCW


def run(root, corpus, model):
    large, some = corpus.file(100 * MB), secrets(20)
    _beside_jq(
        large,
        {
            "ccw tail, 100 MB, 20 secrets": (["tail"], some),
            "ccw tail, 100 MB, 200 secrets": (["tail"], secrets(200)),
            "ccw tail, 100 MB, rationale policy": (["tail", "--stream-policy", "rationale"], some),
            "ccw export, 100 MB": (["export"], some),
        },
    )
    known, unknown = corpus.file(100 * MB, planted=20), corpus.file(10 * MB, planted=10_000)
    _beside_jq(known, {"ccw tail, 100 MB, a secret in every tool result": (["tail"], some)})
    _beside_jq(unknown, {"ccw tail, 10 MB, a new unknown one in every result": (["tail"], some)})
    _beside_jq(corpus.file(10 * MB), {"ccw tail, 10 MB": (["tail"], some)})
    _beside_jq(corpus.file(300 * MB), {"ccw tail, 300 MB": (["tail"], some)}, rounds=3)
    _beside_jq(corpus.prose(100 * MB), {"ccw export, 100 MB of prose alone": (["export"], some)}, rounds=3)
    line = cost([*CCW, "tail", corpus.one_line(64 << 20)], some)
    row("ccw tail, one line of 64 MiB", f"{line.megabytes:.0f} MB", f"{line.cpu:.2f} s")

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


def _beside_jq(file, cases, rounds=ROUNDS):
    runs = [partial(cost, [*CCW, *arguments, file], env) for arguments, env in cases.values()]
    jq, *costs = medians(partial(cost, [*JQ, file]), *runs, rounds=rounds)
    for name, ours in zip(cases, costs, strict=True):
        detail = f"{ours.cpu:.2f} s, jq {jq.cpu:.2f} s; {ours.wall:.2f} s by the clock"
        row(name, f"{jq.cpu / ours.cpu:.1f} x jq by CPU", f"{detail}; {ours.megabytes:.0f} MB")
