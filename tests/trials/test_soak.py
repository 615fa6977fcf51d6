"""Many turns of every kind in one session. Memory, descriptors and threads stay flat."""

import os
import random
import time

import psutil
import pytest

from tests.support.audit import audit
from wrapper.scripted.script import call, script

pytestmark = pytest.mark.slow

TURNS = int(os.environ.get("CCW_TRIAL_TURNS", 30))
MIB = 1024 * 1024


@pytest.mark.timeout(120 + 2 * TURNS)
def test_a_long_session(agent):
    pick = random.Random(7)
    agent.start()
    process = psutil.Process(agent.process.pid)
    expected, samples = {}, []
    for number in range(TURNS):
        answer = {"text": f"answer {number}"}
        kind = (
            "clear"
            if number % 25 == 12
            else pick.choice(["plain"] * 8 + ["tool"] * 6 + ["lines", "sub", "stop"])
        )
        if kind == "clear":
            turn_id, result = agent.submit(command="/clear"), ("command", "")
        elif kind == "stop":
            slow = pick.choice([call("Bash", command="sleep 60"), {"text": "late", "delay": 60}])
            turn_id, result = agent.submit(script(slow)), ("interrupted", "")
            time.sleep(pick.uniform(0, 0.3))  # the moment is what is being varied
            agent.api.post("/v1/interrupt")
        else:
            text = {
                "plain": script(answer),
                "lines": "one\n\ttwo\n" + script(answer),
                "tool": script(call("Bash", command="seq 200"), answer),
                "sub": script(call("Agent", description="d", prompt="look"), answer, answer),
            }[kind]
            turn_id, result = agent.submit(text), ("end_turn", answer["text"])
        expected[turn_id] = result
        turn = agent.result(turn_id)
        assert (turn["stopReason"], turn["finalText"]) == result, (number, kind, turn)
        samples.append((process.memory_info().rss, process.num_fds(), process.num_threads()))
    assert agent.stop() == 0
    assert audit(agent, expected, agent.lines).keys() == expected.keys()
    assert len(agent.events(action="claude_exit")) == 1

    quarters = [
        [max(column) for column in zip(*samples[i * TURNS // 4 : (i + 1) * TURNS // 4], strict=True)]
        for i in range(4)
    ]
    print(
        "peak MiB, descriptors and threads by quarter:", [(round(m / MIB, 1), d, t) for m, d, t in quarters]
    )
    (memory_before, _, threads_before), (memory, descriptors, threads) = quarters[1], quarters[3]
    assert memory - memory_before < 8 * MIB and descriptors < 80 and threads <= threads_before + 2
    agent.lines.clear()
