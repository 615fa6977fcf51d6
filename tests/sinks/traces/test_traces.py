import json
import signal
import subprocess
import sys

import pytest

from tests.support.agent import CCW, GATE, until
from tests.support.fleet import CALLER_SPAN, SECRET, TRACE_ID, TRACEPARENT, Collector, busy_turn, serving
from wrapper.scripted.script import call, script

INTERNAL, CLIENT = 1, 3


@pytest.fixture
def collector(agent):
    collector = Collector()
    with serving(collector.handler) as url:
        agent.env |= {"CCW_TRACES": "on", "OTEL_EXPORTER_OTLP_ENDPOINT": url, "DEPLOY_TOKEN": SECRET}
        yield collector
        collector.closed.set()


def test_a_turn_is_a_tree_under_its_caller_with_no_content(agent, collector):
    agent.start(env={"OTEL_EXPORTER_OTLP_HEADERS": "x-team=blue"})
    turn = busy_turn(agent, {"traceparent": TRACEPARENT}, pause=0.05)
    root = collector.turn(turn["turnId"])
    names = {span.id: span.name for span in collector.spans} | {CALLER_SPAN: "caller"}
    chat = f"chat {agent.event(stream_type='message_end')['model']}"
    assert len(names) == len(collector.spans) + 1
    assert {(names[span.parent], span.name) for span in collector.spans} == {
        ("caller", "invoke_agent agent"),
        *(("invoke_agent agent", f"execute_tool {tool}") for tool in ("Write", "Bash", "Agent")),
        ("invoke_agent agent", chat),
        ("execute_tool Write", "await_approval Write"),
        ("execute_tool Agent", "invoke_agent general-purpose"),
        ("invoke_agent general-purpose", chat),
        ("invoke_agent general-purpose", "execute_tool Bash"),
    }
    for span in collector.spans:
        assert span.trace == TRACE_ID and root.start <= span.start <= span.end <= root.end
        assert span.kind == (CLIENT if span.name == chat else INTERNAL)
    assert [(s.name, s.about["error.type"]) for s in collector.spans if s.failed] == [
        ("execute_tool Bash", "tool_error")
    ]

    chats, usage = collector.named("chat"), turn["usage"]
    assert len(chats) == len(agent.events(stream_type="message_end"))
    for kind, count in {
        "input": sum(usage.values()) - usage["output_tokens"],
        "output": usage["output_tokens"],
    }.items():
        name = f"gen_ai.usage.{kind}_tokens"
        assert sum(span.about[name] for span in chats) == root.about[name] == count
    assert root.about["ccw.cost_usd"] == turn["costUsd"] and root.about["ccw.metadata.ticket"] == "OPS-7"
    [wait], [write] = collector.named("await_approval"), collector.named("execute_tool Write")
    assert write.about["ccw.approval.wait_seconds"] == (wait.end - wait.start) / 1e9 >= 0.19
    assert wait.about["ccw.approval.decision"] == "allow"

    sent = b"".join(collector.bodies)
    assert not [word for word in (b"Tuesday", b"notes.txt", b"exit 3", b"done", b"Notes") if word in sent]
    assert collector.resource["service.name"] == "ccw" and collector.headers[0]["x-team"] == "blue"

    def traced(traceparent):
        message, headers = {"text": "hello"}, {"traceparent": traceparent}
        return agent.result(agent.api.post("/v1/messages", json=message, headers=headers).json()["turnId"])

    unsampled, malformed = traced(TRACEPARENT[:-2] + "00"), traced("00-nonsense")
    own = collector.turn(malformed["turnId"])
    assert own.parent == "" and own.trace != TRACE_ID
    assert unsampled["turnId"].encode() not in b"".join(collector.bodies)


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["full", "rationale"])
def test_content_is_masked_and_follows_the_policy(agent, collector, policy):
    agent.start(env={"CCW_TRACES": "content", "CCW_STREAM_POLICY": policy, "OTEL_SERVICE_NAME": "reviews"})
    root = collector.turn(busy_turn(agent)["turnId"])
    [answer] = json.loads(root.about["gen_ai.output.messages"])
    assert answer["parts"] == [{"type": "text", "content": "All is done."}]
    assert {span.parent for span in collector.spans} <= {span.id for span in collector.spans} | {""}
    assert (
        SECRET.encode() not in b"".join(collector.bodies) and collector.resource["service.name"] == "reviews"
    )
    results = [span.about["gen_ai.tool.call.result"] for span in collector.named("execute_tool")]
    if policy == "full":
        assert "[REDACTED:DEPLOY_TOKEN]" in results
        [write] = collector.named("execute_tool Write")
        assert json.loads(write.about["gen_ai.tool.call.arguments"])["content"] == "Tuesday"
    else:
        assert not results and b"Helper is done" not in b"".join(
            s.about.get("gen_ai.output.messages", "").encode() for s in collector.spans
        )
        assert collector.named("await_approval")[0].parent == root.id
        [helper] = collector.named("invoke_agent subagent")
        first = min((span for span in collector.spans if span.parent == helper.id), key=lambda span: span.end)
        assert helper.start == first.start < first.end


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["full", "rationale"])
def test_a_request_that_failed_is_a_span_and_each_has_its_own_input(agent, collector, policy):
    agent.model.scripts = {"Try it": [call("Bash", command="true"), {"error": 400, "delay": 0.1}]}
    agent.start(env={"CCW_TRACES": "content", "CCW_STREAM_POLICY": policy})
    root = collector.turn(agent.ask("Try it")["turnId"])
    answered, failed = collector.named("chat")
    assert not answered.failed and "Try it" in answered.about["gen_ai.input.messages"]
    assert (failed.name, failed.parent, failed.about["error.type"]) == ("chat", root.id, "api_error")
    assert failed.end - failed.start >= 0.09e9 and "Try it" not in str(failed.about)

    errand = call("Agent", description="Look", prompt=script({"error": 400}), subagent_type="general-purpose")
    assert not collector.turn(agent.ask(script(errand))["turnId"]).failed
    [helper] = [span for span in collector.spans if "gen_ai.agent.id" in span.about]
    assert helper.failed and [span.failed for span in collector.spans if span.parent == helper.id] == [True]


@pytest.mark.slow
def test_spans_outlast_a_failing_collector_and_a_kill_and_none_is_doubled(agent, collector):
    agent.start()
    cut = agent.submit(script(call("Bash", command="true"), call("Bash", command=GATE)))
    until(lambda: collector.named("execute_tool") and len(agent.events(stream_type="tool_use")) == 2)
    until(lambda: "ccw_trace_lag_events 0.0" in agent.api.get("/metrics").text)
    collector.status = 503
    agent.stop(signal.SIGKILL)

    agent.start()
    later = agent.ask("hello")
    assert agent.event(msg="spans cannot be sent, and wait in the journal")["cause"] == "HTTP 503"
    assert agent.stop() == 0

    collector.status = 200
    agent.start()
    assert not collector.turn(later["turnId"]).failed
    assert collector.turn(cut).about["error.type"] == "crashed"
    assert [span.failed for span in collector.named("execute_tool")] == [False, True]
    assert len({span.id for span in collector.spans}) == len(collector.spans)


@pytest.mark.slow
def test_once_hangs_under_traceparent_and_sends_all_before_it_ends(agent, collector):
    agent.start("--once", "--prompt", "hello", env={"TRACEPARENT": TRACEPARENT}, ready=False)
    assert agent.wait() == 0
    [root] = collector.named("invoke_agent")
    assert (root.trace, root.parent) == (TRACE_ID, CALLER_SPAN) and len(collector.named("chat")) == 1


@pytest.mark.slow
def test_a_collector_that_hangs_holds_up_neither_turns_nor_the_end(agent, collector):
    collector.status = None
    # Were it waited for, either of these limits would outlast the test's patience.
    agent.start(env={"OTEL_EXPORTER_OTLP_TIMEOUT": "600", "CCW_SHUTDOWN_SECONDS": "600"})
    assert agent.ask("one")["state"] == "complete"
    until(lambda: collector.headers)
    assert agent.ask("two")["state"] == "complete"
    assert agent.stop() == 0
    assert agent.events(msg="spans wait in the journal for the next start")


@pytest.mark.slow
def test_spans_that_are_refused_hold_up_no_later_ones(agent, collector):
    collector.status = 400
    agent.start().ask("one")
    agent.event(msg="the collector refused spans, and they were dropped")
    collector.status = 200
    assert collector.turn(agent.ask("two")["turnId"])


@pytest.mark.parametrize(
    ("hidden", "variables", "words"),
    [
        ("opentelemetry", {}, "needs the otel extra"),
        ("nothing", {"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"),
        ("nothing", {"OTEL_EXPORTER_OTLP_ENDPOINT": "collector:4318"}, "must be an http or https URL"),
    ],
)
def test_what_could_never_work_is_refused_at_the_start(agent, hidden, variables, words):
    program = f"import sys; sys.modules[{hidden!r}] = None; from wrapper.cli import main; main()"
    environ = agent.env | {"CCW_TRACES": "on"} | variables
    done = subprocess.run(
        [sys.executable, "-c", program, "run"], env=environ, cwd=agent.work, capture_output=True, text=True
    )
    assert done.returncode == 2 and words in done.stderr


@pytest.mark.slow
def test_nothing_is_imported_while_traces_are_off(agent):
    environ = agent.env | {"PYTHONPROFILEIMPORTTIME": "1"}
    command = [*CCW, "run", "--once", "--prompt", "hello"]
    done = subprocess.run(command, env=environ, cwd=agent.work, capture_output=True, text=True, check=True)
    assert "wrapper.sinks.stdout" in done.stderr
    assert "opentelemetry" not in done.stderr and "sinks.traces" not in done.stderr
