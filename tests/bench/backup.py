"""What a backup adds to a turn and to a start. The store is a folder."""

import signal
from functools import partial

from tests.backup.machines import KEY
from tests.bench.corpus import MB
from tests.bench.measure import medians, row, timed
from tests.support.agent import Agent
from tests.support.commands import git, make_repository
from wrapper.scripted.script import call, script

PROMPT = script(call("Bash", command="date +%N > changed.txt"), {"text": "Done."})


def run(root, corpus, model):
    root.mkdir()
    origin = make_repository(root / "origin")
    url = (root / "store").as_uri()

    def machine(name, size=None):
        agent = Agent(root / name, model)
        git(root, "clone", "--quiet", str(origin), str(agent.work))
        if size:
            agent.env |= {"CCW_BACKUP_URL": f"{url}/{size}", "CCW_BACKUP_KEY": KEY}
        return agent

    for megabytes in (5, 200):
        plain = machine(f"plain-{megabytes}")
        backed_up = machine(f"backed-up-{megabytes}", megabytes)
        for agent in (plain, backed_up):
            agent.start().ask(PROMPT)
            # claude would send a real conversation to the model, and that would hide what the backup costs.
            side_file = agent.transcripts()[0].with_suffix("") / "earlier.jsonl"
            side_file.parent.mkdir(exist_ok=True)
            side_file.write_bytes(corpus.file(megabytes * MB).read_bytes())
        without, with_one = medians(
            *(partial(timed, partial(agent.ask, PROMPT)) for agent in (plain, backed_up))
        )
        row(
            f"A backup adds to a turn, with {megabytes} MB",
            f"{with_one - without:.2f} s",
            f"of {with_one:.2f} s",
        )
        for agent in (plain, backed_up):
            agent.stop(signal.SIGTERM)

        def start(agent):
            seconds = timed(agent.start)
            agent.stop(signal.SIGTERM)
            assert (agent.work / "changed.txt").exists(), "the work has not come back"
            return seconds

        fresh = (machine(f"restored-{megabytes}-{number}", megabytes) for number in range(3))
        resumed, restored = medians(partial(start, plain), lambda fresh=fresh: start(next(fresh)), rounds=3)
        row(
            f"Restoring adds to a start, with {megabytes} MB",
            f"{restored - resumed:.2f} s",
            f"of {restored:.2f} s",
        )
