"""Makes this folder. Run it with the Python of a checkout of 0.1.0, from that checkout's root.

`stopped` had a run under the full policy, then one under the rationale policy. `killed` got SIGKILL with one
turn running and one queued. Beside each folder is a JSON file with the events and turns that 0.1.0 gave.
"""

import json
import shutil
import signal
import socket
import sys
from pathlib import Path

sys.path.insert(0, ".")

from wrapper.claude.model import ScriptedModel
from wrapper.claude.script import call, script

from tests.support import netns
from tests.support.agent import GATE, Agent, until

ROOT, TARGET = Path("/tmp/example"), Path(__file__).parent


def keep(agent, events, turns):
    shutil.copytree(agent.where.path, TARGET / agent.name, ignore=shutil.ignore_patterns("*.sock"))
    said = {"events": [event for event in events if "seq" in event], "turns": turns}
    (TARGET / f"{agent.name}.json").write_text(json.dumps(said, indent=1) + "\n")


def stopped(agent):
    agent.start(claude=("--permission-mode", "manual"))
    first = agent.api.post("/v1/messages", json={"text": "Hello."}, headers={"Idempotency-Key": "greeting"})
    agent.result(first.json()["turnId"])
    agent.ask(script({"error": 400, "text": "No such model."}))
    turn_id = agent.submit(script(call("Bash", command="touch made-here"), {"text": "The file is there."}))
    approval = agent.event(action="approval_request")
    agent.api.post(f"/v1/approvals/{approval['approval_id']}", json={"decision": "allow"})
    agent.result(turn_id)
    turns = agent.api.get("/v1/messages").json()["turns"]
    agent.stop()
    events = agent.lines
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/"
        agent.start(env={"CCW_STREAM_POLICY": "rationale", "CCW_CALLBACK_URL": url})
        turns.insert(0, agent.ask("Tell the receiver."))
        agent.stop()
    keep(agent, events + agent.lines, turns)


def killed(agent):
    agent.start()
    agent.submit(script(call("Bash", command=GATE)))
    agent.event(stream_type="message_end")
    agent.submit("Never begun.", queue=True)
    turns = agent.api.get("/v1/messages").json()["turns"]
    agent.stop(signal.SIGKILL)
    until(lambda: not agent.leftovers())
    keep(agent, agent.lines, turns)


assert netns.isolate()
for old in ("stopped", "killed"):
    shutil.rmtree(TARGET / old, ignore_errors=True)
ROOT.mkdir()
try:
    with ScriptedModel() as model:
        for live in (stopped, killed):
            live(Agent(ROOT, model, live.__name__))
finally:
    shutil.rmtree(ROOT)
