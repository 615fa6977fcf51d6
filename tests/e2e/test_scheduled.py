"""A prompt that claude has scheduled for itself fires while a turn waits for its subagent."""

from types import SimpleNamespace

from tests.stories.alarm import FAR_OFF, Alarm
from tests.support.agent import GATE, until
from wrapper.scripted.model import USAGE
from wrapper.scripted.script import call, script


def test_it_takes_neither_the_turns_policy_nor_its_cost_nor_its_answer(agent):
    dear = {"usage": {"output_tokens": 40_000}}
    agent.model.scripts = {
        "Wake up": [call("Write", file_path="woke.txt", content="yes") | dear, {"text": "The job's."} | dear]
    }
    prompt = script(
        call("CronCreate", cron=FAR_OFF, prompt="Wake up", recurring=False, durable=True),
        call("Agent", description="errand", prompt=script(call("Bash", command=GATE))),
        {"text": "Waiting."},
    )
    turn_id = agent.start().submit(prompt, onApproval="deny", maxCostUsd=10)
    agent.event(text="Waiting.")
    alarm = Alarm(SimpleNamespace(alarm_seconds=0), agent.work)
    [request] = until(lambda: alarm.ring_when_due() or agent.events(action="approval_request"))
    assert (request["turn_id"], request.get("unasked")) == ("", None)
    agent.api.post(f"/v1/approvals/{request['approval_id']}", json={"decision": "allow"})
    assert agent.event(text="The job's.")["turn_id"] == ""
    (agent.work / "go").touch()

    turn = agent.result(turn_id)
    own_messages = agent.events(turn_id=turn_id, stream_type="message_end")
    assert (turn["finalText"], turn["denials"]) == ("Done.", [])
    assert turn["usage"]["input_tokens"] == USAGE["input_tokens"] * len(own_messages)
    assert turn["costUsd"] < 0.1 and agent.session()["costUsd"] > 1
