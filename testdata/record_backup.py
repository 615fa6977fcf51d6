"""Makes the sample of a new backup format: `python -m testdata.record_backup`."""

import json
import shutil
import signal
from pathlib import Path

from tests.backup.machines import KEY
from tests.support import netns
from tests.support.agent import Agent
from tests.support.commands import make_repository
from wrapper.backup.sealing import FORMAT_VERSION
from wrapper.backup.takeover import Backup
from wrapper.claude.home import Home
from wrapper.config.settings import Settings
from wrapper.scripted.model import ScriptedModel
from wrapper.scripted.script import call, script

SAMPLE = Path(__file__).with_name(f"backup-{FORMAT_VERSION}")
ROOT = Path("/tmp/example")  # The sample holds its paths.
WORK = "echo one > committed.txt; git add .; git commit -qm 'Add a file'; echo two > loose.txt"

netns.isolate()
ROOT.mkdir()
try:
    with ScriptedModel() as model:
        agent = Agent(ROOT, model, "task")
        make_repository(agent.work)
        agent.start(env={"CCW_DAILY_COST_USD": "5"})
        prompt = script(call("Bash", command=WORK), {"text": "Done."})
        agent.api.post("/v1/messages?wait=60", json={"text": prompt}, headers={"Idempotency-Key": "first"})
        agent.stop(signal.SIGTERM)
    # The other records hold claude's own prompts, which are not ours to publish.
    [transcript] = agent.transcripts()
    lines = transcript.read_text().splitlines(keepends=True)
    transcript.write_text(
        "".join(line for line in lines if json.loads(line)["type"] in ("user", "assistant"))
    )
    backup = Backup(Settings(backup_url=SAMPLE.as_uri(), backup_key=KEY), agent.where)
    backup.take_over(agent.work, Home(agent.env))
finally:
    shutil.rmtree(ROOT)
