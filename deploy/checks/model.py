"""The real claude through ccw, against a model that follows no script: directly, and behind LiteLLM.

Nobody knows what the model will say, so each result is compared with what the server really sent.
"""

import json
import re
from pathlib import Path

import pytest

from deploy.checks.model_tap import tapping
from tests.doctor.conftest import person  # noqa: F401
from tests.doctor.person import failures
from tests.support.agent import until
from tests.support.fleet import server, web
from wrapper.client.api import Client, data_lines
from wrapper.client.transport.unix import UnixSocket
from wrapper.scripted.scratch import MADE_UP_KEY, bundled_binary

LLAMA = "http://127.0.0.1:8081"
LITELLM = "http://127.0.0.1:4000"
NAME = "smollm2"
CONTEXT_TOKENS = 2048
TURN_SECONDS = 240  # A long prompt is slow on one thread.
TEMPLATE = Path(__file__).with_name("model_template.jinja")
# Every other command is denied.
ARGUMENTS = ("--model", NAME, "--permission-mode", "manual", "--allowedTools", "Bash(echo *)")
QUESTION = "What is the capital of France?"
LONG_TASK = "Write a long story about a lighthouse keeper."


@pytest.fixture(scope="session")
def llama(own_network, cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    command = [cache / "llama/bin/llama-server", "--model", cache / "smollm2.gguf", "--offline"]
    command += ["--port", LLAMA.rpartition(":")[2], "--ctx-size", str(CONTEXT_TOKENS), "--temp", "0"]
    command += ["--threads", "1", "--parallel", "1", "--jinja", "--chat-template-file", TEMPLATE]
    with server(
        command, folder / "log", f"{LLAMA}/health", env={"HOME": str(folder), "OMP_NUM_THREADS": "1"}
    ):
        yield LLAMA


@pytest.fixture(scope="session")
def litellm(llama, cache, tmp_path_factory):
    """It takes the Messages API, and asks llama.cpp through OpenAI's."""
    folder = tmp_path_factory.mktemp("litellm")
    route = {"model": f"hosted_vllm/{NAME}", "api_base": f"{llama}/v1", "api_key": "none"}
    config = {
        "model_list": [{"model_name": NAME, "litellm_params": route}],
        "litellm_settings": {"drop_params": True, "telemetry": False},
        "general_settings": {"master_key": MADE_UP_KEY},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    environ = {
        "HOME": str(folder),
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
        "LITELLM_MODE": "PRODUCTION",  # or else it looks for a .env file
    }
    command = [cache / "litellm/bin/litellm", "--config", folder / "config.yaml", "--telemetry", "False"]
    command += ["--host", "127.0.0.1", "--port", LITELLM.rpartition(":")[2]]
    with server(command, folder / "log", f"{LITELLM}/health/liveliness", env=environ, cwd=folder):
        yield LITELLM


@pytest.fixture(params=["llama", "litellm"])
def model(request):
    """It takes the scripted model's place in the `agent` fixture."""
    with tapping(request.getfixturevalue(request.param)) as tap:
        yield tap
    for exchange in tap.exchanges:  # pytest shows this when the check has failed
        print(
            exchange.status, exchange.stop_reason, exchange.usage, repr(exchange.text or exchange.body[-300:])
        )


def start(agent, tools="", output_tokens=200):
    # The server has one slot, for which a title would compete with the turn.
    variables = {
        "CLAUDE_CODE_DISABLE_TERMINAL_TITLE": "1",
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(output_tokens),
    }
    return agent.start(env=variables, claude=(*ARGUMENTS, "--tools", tools))


def ask(agent, text, **fields):
    """The ended turn, with the exchanges that it caused."""
    before = len(agent.model.exchanges)
    turn_id = agent.submit(text, onApproval="deny", **fields)
    until(lambda: agent.events(action="turn_end", turn_id=turn_id), "the turn's end", TURN_SECONDS)
    turn = agent.result(turn_id)
    return turn, agent.model.exchanges[before:]


def last_answer(exchanges):
    """The last message, after those that ran out of tokens just before it."""
    text = exchanges[-1].text
    for earlier in reversed(exchanges[:-1]):
        if earlier.stop_reason != "max_tokens":
            break
        text = earlier.text + text
    return text.strip()


def assert_true_record(agent, turn, exchanges):
    """Each word and token that the server sent is in the turn once."""
    said = agent.events(turn_id=turn["turnId"], stream_type="text", role="assistant")
    texts = [event["text"] for event in said if not event.get("injected")]
    assert texts == [exchange.text for exchange in exchanges if exchange.text.strip()]
    assert turn["usage"] == {kind: sum(e.usage.get(kind, 0) for e in exchanges) for kind in turn["usage"]}
    assert len(agent.events(turn_id=turn["turnId"], action="turn_end")) == 1
    assert not agent.events(stream_type="raw")


def assert_answers(agent, text=QUESTION, **fields):
    turn, exchanges = ask(agent, text, **fields)
    assert (turn["state"], turn["stopReason"]) == ("complete", "end_turn"), turn["error"]
    assert turn["finalText"] == last_answer(exchanges) != ""
    assert_true_record(agent, turn, exchanges)
    return turn, exchanges


def test_answers(agent):
    start(agent)
    questions = (QUESTION, "And of Italy?", 'Say "é" and "世界".\n\tThen stop.')
    costs = []
    for question in questions:
        turn, exchanges = assert_answers(agent, question)
        assert json.dumps(question)[1:-1] in json.dumps(exchanges[0].request["messages"])
        assert turn["costUsd"] > 0 and turn["unknownPrice"]
        costs.append(turn["costUsd"])
    assert agent.session()["costUsd"] == pytest.approx(sum(costs))
    assert agent.stop() == 0 and not agent.leftovers()


def test_a_tool_call(agent):
    turn, exchanges = assert_answers(start(agent, "Bash"), "Run this shell command: echo lighthouse")
    sent = [json.loads("".join(e.deltas("partial_json"))) for e in exchanges if e.stop_reason == "tool_use"]
    calls = agent.events(turn_id=turn["turnId"], stream_type="tool_use")
    results = agent.events(turn_id=turn["turnId"], stream_type="tool_result")
    assert [call["input"] for call in calls] == sent != []
    assert [result["tool_use_id"] for result in results] == [call["tool_use_id"] for call in calls]
    assert results[0]["content"] == sent[0]["command"].removeprefix("echo ")


def test_live_words(agent):
    start(agent)
    stream = Client(UnixSocket(agent.where)).events(agent.session()["lastSeq"], deltas=True)
    turn_id = agent.submit("Describe the sea in three sentences.")
    pieces, came_early = [], False
    for event in map(json.loads, data_lines(stream)):
        if event.get("action") == "delta":
            pieces.append(event["text"])
            came_early = came_early or not agent.model.exchanges[0].is_over
        if event.get("action") == "turn_end":
            break
    stream.close()
    assert came_early and len(pieces) > 3
    assert "".join(pieces) == "".join(exchange.text for exchange in agent.model.exchanges)
    assert agent.result(turn_id)["finalText"] == "".join(pieces).strip()


def test_an_interrupt(agent, model):
    turn_id = start(agent, output_tokens=1000).submit(LONG_TASK)
    until(lambda: model.exchanges and len(model.exchanges[0].deltas("text")) > 10, "the first words")
    agent.api.post("/v1/interrupt")
    turn = agent.result(turn_id)
    assert (turn["state"], turn["stopReason"]) == ("failed", "interrupted")
    [story] = model.exchanges
    until(lambda: story.is_over, "the request's end")
    assert story.was_hung_up
    for event in agent.events(turn_id=turn_id, stream_type="text", role="assistant"):
        assert story.text.startswith(event["text"])
    until(lambda: not web.get(f"{LLAMA}/slots").json()[0]["is_processing"], "the server to rest")
    assert_answers(agent)


def test_a_cap(agent):
    turn, exchanges = ask(
        start(agent, "Bash"), "Run this shell command: echo lighthouse", maxCostUsd=0.000001
    )
    assert (turn["state"], turn["stopReason"]) == ("failed", "budget")
    assert [exchange.stop_reason for exchange in exchanges] == ["tool_use"]
    assert turn["costUsd"] > 0.000001
    assert_answers(agent, fresh=True)


@pytest.mark.parametrize("compacts", [False, True], ids=["refused", "compacted"])
def test_a_context_overflow(agent, compacts):
    agent.user_settings({"autoCompactEnabled": compacts})
    assert_answers(start(agent, output_tokens=16))
    turn, exchanges = ask(agent, "Count these: " + "apple pear " * CONTEXT_TOKENS)
    assert (turn["state"], turn["stopReason"], turn["finalText"]) == ("failed", "api_error", "")
    assert exchanges[0].status == 400 and re.search("too long|context", turn["error"])
    assert any(exchange.text for exchange in exchanges) == compacts  # a summary, which is no answer
    assert_answers(agent, fresh=True)


@pytest.mark.parametrize(
    ("question", "schema", "is_prose"),
    [
        ("Why is the sky blue? Explain it in plain words.", {"type": "object"}, True),
        # The model answers this one with the schema itself, which is JSON that does not fit.
        ("Write a short poem about the sea.", {"type": "object", "required": ["n"]}, False),
    ],
    ids=["prose", "other_json"],
)
def test_a_rambling_answer_under_a_schema(agent, question, schema, is_prose):
    turn, exchanges = ask(start(agent), question, outputSchema=schema)
    assert ("{" not in last_answer(exchanges)) == is_prose, "the model no longer gives this kind of answer"
    assert (turn["state"], turn["stopReason"], turn["output"]) == ("failed", "invalid_output", None)
    assert turn["finalText"] == last_answer(exchanges) != ""
    assert len([exchange for exchange in exchanges if exchange.stop_reason == "end_turn"]) > 1
    assert_true_record(agent, turn, exchanges)


def test_running_out_of_output_tokens_four_times(agent):
    turn, exchanges = ask(start(agent, output_tokens=8), LONG_TASK)
    assert [exchange.stop_reason for exchange in exchanges] == ["max_tokens"] * 4
    assert (turn["state"], turn["stopReason"]) == ("failed", "api_error")
    assert turn["finalText"] == "".join(exchange.text for exchange in exchanges).strip() != ""
    assert_true_record(agent, turn, exchanges)


def doctor(person, url, key=MADE_UP_KEY, name=NAME):  # noqa: F811
    person.install(f'exec {bundled_binary()} "$@"')
    person.env |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_AUTH_TOKEN": key, "ANTHROPIC_MODEL": name}
    person.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    results = person.doctor(120, "--live")
    print(*results.values(), sep="\n")
    return results


def test_doctor_live(person, model):  # noqa: F811
    results = doctor(person, model.url)
    assert {result["status"] for result in results.values()} == {"ok"}
    assert " ".join(model.exchanges[0].text.split())[:40] in results["answer"]["detail"]
    assert "a guess" in results["cost"]["detail"]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [({"key": "a-wrong-key"}, "refused your login or key"), ({"name": "other"}, "does not offer that model")],
    ids=["key", "model"],
)
def test_doctor_live_names_what_the_gateway_refuses(person, litellm, mistake, cause):  # noqa: F811
    assert cause in failures(doctor(person, litellm, **mistake))["answer"]
