"""Plays and judges many stories, in several sessions side by side."""

import shutil
import tempfile
import traceback
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from tests.stories.judge import judge
from tests.stories.print_mode import second_opinion
from tests.stories.situations import situations
from tests.stories.stage import Stage
from tests.stories.story import make_story
from tests.stories.teller import StoryModel

MOST_IN_A_SESSION = 25


@dataclass
class Verdict:
    seed: int
    faults: list[str]
    situations: set[str] = field(default_factory=set)
    kept: Path | None = None

    def __str__(self):
        return "\n    ".join([f"seed {self.seed}, kept in {self.kept}", *self.faults])


def check(seeds, jobs, folder, report=lambda verdict: None):
    """Returns a verdict for each seed. A wrong story's files stay in the folder."""
    by_setup = defaultdict(list)
    for story in map(make_story, seeds):
        by_setup[story.setup].append(story)
    size = min(MOST_IN_A_SESSION, -(-len(seeds) // jobs))
    batches = []
    for setup, same in by_setup.items():
        # Under `--once` each story has its own session, and may wait a minute for a wake-up.
        step = 1 if setup.once else size
        batches += [same[i : i + step] for i in range(0, len(same), step)]
    verdicts = []

    def play_all(stories):
        while stories:
            for verdict in _play_until_wrong(stories, folder):
                verdicts.append(verdict)
                report(verdict)

    pool = ThreadPoolExecutor(jobs)
    try:
        list(pool.map(play_all, sorted(batches, key=len, reverse=True)))
    finally:
        for batch in batches:  # after Ctrl-C, only the stories under way are finished
            batch.clear()
        pool.shutdown()
    return sorted(verdicts, key=lambda verdict: verdict.seed)


def _play_until_wrong(stories, folder):
    """Takes stories off the list. A wrong one ends the session, so that it cannot spoil the next."""
    root = Path(tempfile.mkdtemp(prefix="ccw-story-"))
    with StoryModel() as model:
        stage = Stage(root, model, stories[0].setup)
        try:
            while stories:
                story = stories.pop(0)
                verdict = _play(stage, story, root)
                if verdict.faults:
                    stage.agent.close()
                    verdict.kept = _keep(stage, folder / f"seed-{story.seed}")
                yield verdict
                if verdict.faults or story.setup.once:
                    return
        finally:
            stage.agent.close()
            shutil.rmtree(root, ignore_errors=True)


def _play(stage, story, root):
    try:
        show = stage.play(story)
        faults = judge(show)
        if "Traceback" in stage.agent.stderr or any("exception" in line for line in stage.agent.lines):
            faults.append("exception: ccw logged one")
        verdict = Verdict(story.seed, faults, situations(show))
        if story.suits_print_mode and not faults:
            differences = second_opinion(show, root / f"print-mode-{story.seed}")
            verdict.faults = differences or []
            verdict.situations.add("another course in -p" if differences is None else "compared with -p")
        return verdict
    except Exception:  # one story's trouble must not cost the verdicts on the others
        return Verdict(story.seed, [f"could not be played or judged: {traceback.format_exc()}"])


def _keep(stage, kept):
    shutil.rmtree(kept, ignore_errors=True)
    kept.mkdir(parents=True)
    show, agent = stage.show, stage.agent
    (kept / "story.json").write_bytes(msgspec.json.format(msgspec.json.encode(show.story)))
    logs = {"ccw": agent.lines, "calls": show.calls, "model": [exchange.describe() for exchange in show.log]}
    for name, lines in logs.items():
        (kept / f"{name}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(lines))
    (kept / "ccw.stderr").write_text(agent.stderr)
    for project in (agent.home / ".claude/projects").glob("*"):
        shutil.copytree(project, kept / "transcripts", dirs_exist_ok=True)
    for output in agent.root.glob(f"print-mode-{show.story.seed}/output.jsonl"):
        shutil.copy(output, kept / "print-mode.jsonl")
    return kept
