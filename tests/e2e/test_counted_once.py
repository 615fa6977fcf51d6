"""What the real claude records twice, or only in part, comes out once and whole."""

from tests.e2e.test_stream import SECRET
from wrapper.scripted.script import call, script


def assert_counted(agent, turn, requests):
    ends = agent.events(stream_type="message_end", turn_id=turn["turnId"])
    assert (
        turn["usage"]["input_tokens"] == sum(end["usage"]["input_tokens"] for end in ends) == 100 * requests
    )


def test_a_fork_a_long_result_and_a_cut_stream(agent):
    agent.start(env={"DEPLOY_TOKEN": SECRET})
    before = len(agent.model.sent)
    turn = agent.ask(script(call("Agent", description="errand", subagent_type="fork", prompt="Say hello.")))
    assert [len(agent.events(stream_type=kind, tool="Agent")) for kind in ("tool_use", "tool_result")] == [
        1,
        1,
    ]
    ends = agent.events(stream_type="message_end")
    assert any("agent_id" in end for end in ends)
    assert all(end["model"].startswith("claude") for end in ends)
    assert_counted(agent, turn, len(agent.model.sent) - before)

    agent.ask(script(call("Bash", command="seq 30000; echo $DEPLOY_TOKEN")))
    [long] = agent.events(stream_type="tool_result", tool="Bash")
    assert long["full_content"].split() == [*map(str, range(1, 30001)), "[REDACTED:DEPLOY_TOKEN]"]
    assert len(long["content"]) < 3000

    turn = agent.ask(script({"blocks": [{"text": "Whole."}, {"text": "Broken off."}], "cut": 12}))
    assert agent.events(stream_type="text", text="Broken")
    assert_counted(agent, turn, 1)
