"""Makes this folder. Run it with the Python of a checkout of 0.2.0, from that checkout's root.

`stopped` was begun by `ccw start` with options, in a repository, and has costs, a search index and the
fingerprint of a secret. `killed` got SIGKILL with one turn running and one queued. Beside each folder is a
JSON file with the events, turns and costs that 0.2.0 gave.
"""

import contextlib
import json
import shutil
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, ".")

from tests.support import netns
from tests.support.agent import CCW, GATE, Agent, until
from wrapper.scripted.model import ScriptedModel
from wrapper.scripted.script import call, script
from wrapper.store.folder import SessionDir

ROOT = Path("/tmp/example")
TARGET = Path(__file__).parent
SECRET = "lantern-Orchard-4417-quill"


def run(agent, *command):
    return subprocess.run(command, env=agent.env, cwd=agent.work, check=True, capture_output=True).stdout


def what_it_serves(agent):
    return {"turns": agent.api.get("/v1/messages").json()["turns"], "costs": agent.api.get("/v1/cost").json()}


def keep(agent, served):
    shutil.rmtree(TARGET / agent.name, ignore_errors=True)
    shutil.copytree(agent.where.path, TARGET / agent.name, ignore=shutil.ignore_patterns("*.sock"))
    said = {"events": agent.journal(), **served}
    (TARGET / f"{agent.name}.json").write_text(json.dumps(said, indent=1) + "\n")


def ask(agent, text, decision=None, **headers):
    turn_id = agent.api.post("/v1/messages", json={"text": text}, headers=headers).json()["turnId"]
    if decision:
        [approval] = until(lambda: agent.api.get("/v1/approvals").json())
        agent.api.post(f"/v1/approvals/{approval['id']}", json=decision)
    assert agent.api.get(f"/v1/messages/{turn_id}?wait=45").json()["state"] in ("complete", "failed")


def is_indexed(agent):
    with contextlib.closing(sqlite3.connect(agent.where.journal)) as db:
        with contextlib.suppress(sqlite3.OperationalError):
            return db.execute("SELECT 1 FROM filters").fetchone()
        return None


def stopped(agent):
    agent.env["SHOP_TOKEN"] = SECRET
    author = ("-c", "user.name=Example", "-c", "user.email=example@example.com")
    run(agent, "git", "init", "--quiet")
    run(agent, "git", *author, "commit", "--quiet", "--allow-empty", "--message", "Begin")
    run(agent, *CCW, "start", agent.name, "--daily-cost-usd", "50", "--", "--permission-mode", "manual")
    try:
        agent.where = SessionDir(Path(agent.env["CCW_STATE_DIR"]), agent.name)
        agent.connect(agent.where.socket)
        ask(agent, f"Hello, the shop has {SECRET}.", **{"Idempotency-Key": "greeting"})
        ask(agent, script({"error": 400, "text": "No such model."}))
        touch = script(call("Bash", command="touch made-here"), {"text": "That is settled."})
        ask(agent, touch, {"decision": "deny", "message": "Leave the folder as it is."})
        ask(agent, touch, {"decision": "allow"})
        ask(agent, "Many words fill the index. " * 4800)
        ask(agent, "The last word is marmalade.")
        until(lambda: is_indexed(agent))
        served = what_it_serves(agent)
    finally:
        run(agent, *CCW, "stop", agent.name)
    keep(agent, served)


def killed(agent):
    agent.start()
    agent.ask("Hello.")
    running = agent.submit(script(call("Bash", command=GATE)))
    agent.event(stream_type="message_end", turn_id=running)
    agent.submit("Never begun.", queue=True)
    served = what_it_serves(agent)
    agent.stop(signal.SIGKILL)
    until(lambda: not agent.leftovers())
    keep(agent, served)


assert netns.isolate()
ROOT.mkdir()
try:
    with ScriptedModel() as model:
        for live in (stopped, killed):
            live(Agent(ROOT, model, live.__name__))
finally:
    shutil.rmtree(ROOT)
