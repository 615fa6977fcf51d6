"""The output of the real claude's commands, while they run."""

import contextlib
import json
import shutil
import threading

import pytest

from tests.support.agent import until
from wrapper.claude import probes
from wrapper.scripted.script import calling, script

WAIT = "until [ -e go ]; do sleep 0.05; done"


@contextlib.contextmanager
def reading(agent):
    """Gives a function that returns the text so far of each call. Leaving stops the session."""
    frames = []

    def read(response):
        for line in response.iter_lines():
            if line.startswith("data: ") and '"action":"output"' in line:
                frames.append(json.loads(line.removeprefix("data: ")))

    def texts():
        by_call = {}
        for frame in list(frames):
            by_call[frame["tool_use_id"]] = by_call.get(frame["tool_use_id"], "") + frame["text"]
        return by_call

    with agent.api.stream("GET", "/v1/events?output=true") as response:
        reader = threading.Thread(target=read, args=(response,))
        reader.start()
        try:
            yield texts
        finally:
            agent.stop()
            reader.join()


def in_background(command):
    return {"name": "Bash", "input": {"command": command, "run_in_background": True}}


# On busy cores claude can give up starting its sandbox, so that case stays out of `make test`.
@pytest.mark.parametrize("sandboxed", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_each_line_comes_under_its_own_call(agent, sandboxed):
    if sandboxed and not (shutil.which("bwrap") and shutil.which("socat")):
        pytest.skip("needs bubblewrap and socat")
    agent.user_settings({"sandbox": {"enabled": sandboxed, "failIfUnavailable": sandboxed}})
    (agent.work / "token.txt").write_text("meadowlark7\n")
    agent.start()
    # Two subagents run the same command at once, and each prints a number of its own.
    twin = f"echo $RANDOM $RANDOM; {WAIT}"
    agent.model.scripts = {"errand": [calling(probes.shell(twin))]}
    calls = [
        in_background(f"echo 'in the background'; {WAIT}"),
        probes.subagent("errand"),
        probes.subagent("errand"),
        probes.shell(f"cat token.txt; printf 'Go on? '; {WAIT}"),
    ]
    with reading(agent) as texts:
        turn_id = agent.submit(script({"tools": calls}))
        until(lambda: len(texts()) == 4 and "Go on? \n" in "".join(texts().values()), "all the output")
        live = texts()
        (agent.work / "go").touch()
        agent.result(turn_id)
    commands = {x["tool_use_id"]: x["input"].get("command") for x in agent.events(stream_type="tool_use")}
    results = {x["tool_use_id"]: x["content"] for x in agent.events(stream_type="tool_result")}
    expected = {
        calls[0]["input"]["command"]: "in the background\n",
        calls[3]["input"]["command"]: "[REDACTED:credential]\nGo on? \n",
    }
    assert live == {call: expected.get(commands[call], f"{results[call]}\n") for call in live}
    assert not [event for event in agent.journal() if event["action"] == "output"]


@pytest.mark.slow
def test_a_command_stalls_only_when_it_stops_printing_and_the_check_is_followed_too(agent):
    agent.start(
        env={"CCW_STALL_SECONDS": "1.5", "CCW_VERIFY": "echo checking; until rm ok; do sleep 0.05; done 2>&-"}
    )
    command = f"for n in $(seq 25); do echo step $n; sleep 0.1; done; {WAIT}"
    turn_id = agent.submit(script(calling(probes.shell(command))), verify=True)
    stall = until(lambda: [x for x in agent.events(action="stall") if "text" in x], "a stall")[0]
    assert stall["text"].split("\n") == [f"step {n}" for n in range(16, 26)]
    (agent.work / "go").touch()
    check = agent.event(action="verify_start")["tool_use_id"]
    with reading(agent) as texts:
        assert until(texts, "the check's output") == {check: "checking\n"}
        (agent.work / "ok").touch()
        assert agent.result(turn_id)["state"] == "complete"
