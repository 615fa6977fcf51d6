"""Under the rationale policy, nothing but prose leaves by the port or by a callback."""

import json

from tests.api.support import OVER_TCP
from wrapper.scripted.script import call

CODE = "launch_codes = 1234"


def test_code_leaves_by_no_route(agent, model, receiver):
    write = call("Write", file_path=str(agent.work / "a.py"), content=CODE)
    model.scripts = {"write it": [write, {"text": f"I wrote this:\n```python\n{CODE}\n```"}]}
    agent.start(env=OVER_TCP | {"CCW_STREAM_POLICY": "rationale", "CCW_CALLBACK_URL": receiver.url})
    turn_id = agent.submit("write it")
    approval = agent.event(action="approval_request")["approval_id"]
    with agent.tcp() as tcp, tcp.stream("GET", "/v1/events") as stream:
        assert agent.api.get("/v1/approvals").json()[0]["input"]["content"] == CODE
        assert tcp.get("/v1/approvals").json()[0]["input"] == {}
        assert tcp.post(f"/v1/approvals/{approval}", json={"decision": "allow"}).status_code == 200
        turn = agent.result(turn_id)
        assert turn["finalText"] == "I wrote this:\n[code redacted]"
        assert json.loads(receiver.first(1)[0].body) == turn
        answers = [tcp.get(path).text for path in ("/v1/messages", "/v1/transcript")]
        tcp.delete("/v1/session")
        for text in [*answers, stream.read().decode()]:
            assert "I wrote this" in text and "launch_codes" not in text
