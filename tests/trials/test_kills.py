"""SIGKILL or SIGTERM, to claude or to ccw, at a random moment from boot to shutdown."""

import contextlib
import os
import random
import signal
import threading
import time

import httpx
import psutil
import pytest

from tests.support.agent import until
from tests.support.audit import audit
from wrapper.scripted.script import call, script

ROUNDS = int(os.environ.get("CCW_TRIAL_KILLS", 6))
# The first three have each victim once.
SEEDS = [pytest.param(seed, marks=pytest.mark.slow) if seed >= 3 else seed for seed in range(ROUNDS)]
WORK = {
    "one": script({"thinking": "Hm."} | call("Bash", command="setsid sleep 600 >&- 2>&- &"), {"text": "one"}),
    "two": script(
        call("Agent", description="d", prompt=script(call("Bash", command="sleep 0.3"))),
        *[{"text": "two"}] * 2,
    ),
    "three": script(call("Bash", command="seq 3000"), {"text": "three", "delay": 0.1}),
}


def submit_work(agent, accepted):
    for answer, text in WORK.items():
        while agent.process.poll() is None:
            try:
                response = agent.api.post("/v1/messages", json={"text": text, "queue": True})
            except httpx.TransportError:
                time.sleep(0.02)
                continue
            if response.status_code == 202:
                accepted[response.json()["turnId"]] = answer
            break


@pytest.mark.parametrize("seed", SEEDS)
def test_a_kill_at_a_random_moment(agent, seed):
    pick = random.Random(seed)
    victim = ["claude", "ccw", "ccw while it stops"][seed % 3]
    number = [signal.SIGKILL, signal.SIGTERM][seed // 3 % 2]
    accepted = {}
    agent.start(ready=False)
    submitter = threading.Thread(target=submit_work, args=(agent, accepted))
    submitter.start()
    # The moment: during boot, or soon after one of the 30 or so events that the work gives.
    if (count := pick.randrange(-8, 30)) < 0:
        time.sleep(pick.uniform(0, 0.8))
    else:
        until(lambda: len(agent.lines) >= count or len(agent.events(action="turn_end")) >= len(WORK))
        time.sleep(pick.uniform(0, 0.1))

    printed = []
    if victim == "claude":
        with contextlib.suppress(psutil.NoSuchProcess):
            psutil.Process(agent.claude_pid()).send_signal(number)
        submitter.join()
        agent.event(action="claude_exit")
    else:
        if victim != "ccw":
            agent.process.terminate()
            time.sleep(pick.uniform(0, 0.3))
        agent.stop(number)
        submitter.join()
        until(lambda: not agent.leftovers(), "the last process to end")
        printed = agent.lines
        agent.start()

    accepted[agent.submit("after", queue=True)] = "You said: after"
    last = agent.result(list(accepted)[-1])
    assert last["state"] == "complete", last
    assert agent.stop() == 0
    endings = audit(agent, accepted, printed + agent.lines)
    for turn_id, answer in accepted.items():
        end = endings[turn_id]
        assert end["final_text"] == answer or end["stop_reason"] in (
            "crashed",
            "shutdown",
            "not_delivered",
        ), end
    prompts = [e["text"] for e in agent.journal() if e.get("role") == "user" and e["text"] in WORK.values()]
    assert len(prompts) == len(set(prompts)), "a prompt was sent twice"
