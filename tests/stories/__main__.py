"""`make check-stories`: looks for wrong results in seeded random stories."""

import itertools
import os
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import click

from tests.stories.check import check
from tests.stories.story import make_story
from tests.support import netns


@click.command()
@click.option("--count", type=click.IntRange(1), default=1000)
@click.option("--first", type=click.IntRange(0), default=1, help="The first seed.")
@click.option("--jobs", type=click.IntRange(1), default=8, help="Sessions side by side.")
@click.option("--keep", type=click.Path(path_type=Path), default="build/stories", help="For wrong stories.")
@click.option("--scheduled", is_flag=True, help="Only stories that have a scheduled prompt.")
@click.argument("seeds", nargs=-1, type=click.IntRange(0))
def main(count, first, jobs, keep, scheduled, seeds):
    """Plays these SEEDS, or else COUNT seeds in a row."""
    netns.isolate()
    began = time.monotonic()
    wanted = (seed for seed in itertools.count(first) if not scheduled or make_story(seed).has_schedule)
    seeds = seeds or list(itertools.islice(wanted, count))
    verdicts = check(seeds, jobs, keep.absolute(), lambda verdict: verdict.faults and click.echo(verdict))
    met = Counter(situation for verdict in verdicts for situation in verdict.situations)
    click.echo("Stories with: " + ", ".join(f"{name} {count}" for name, count in met.most_common()))
    kinds = defaultdict(list)
    for verdict in verdicts:
        for kind in {fault.partition(":")[0] for fault in verdict.faults}:
            kinds[kind].append(verdict.seed)
    for kind, wrong in sorted(kinds.items()):
        click.echo(f"{kind}: seeds {' '.join(map(str, wrong))}")
    click.echo(
        f"{len(verdicts)} stories, {sum(bool(verdict.faults) for verdict in verdicts)} wrong;"
        f" {time.monotonic() - began:.0f} s, and {sum(os.times()[:4]) / len(verdicts):.2f} s of CPU a story"
    )
    sys.exit(1 if kinds else 0)


main()
