"""A real session's traces in a real Phoenix. It leaves a screenshot in build/."""

from pathlib import Path

from tests.support.agent import until
from tests.support.fleet import SECRET, busy_turn, server, web
from tests.ui.conftest import browser  # noqa: F401

PHOENIX = "http://127.0.0.1:6006"
SCREENSHOT = Path(__file__).parents[2] / "build/trace.png"


def test_phoenix_understands_a_turn(own_network, cache, tmp_path, agent, browser):  # noqa: F811
    environ = {
        "HOME": str(tmp_path),
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_TELEMETRY_ENABLED": "false",
        "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
        "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    }
    command = [cache / "phoenix/bin/phoenix", "serve"]
    with server(command, tmp_path / "phoenix.log", f"{PHOENIX}/healthz", env=environ):
        agent.start(
            env={"CCW_TRACES": "content", "OTEL_EXPORTER_OTLP_ENDPOINT": PHOENIX, "DEPLOY_TOKEN": SECRET}
        )
        turn = busy_turn(agent, pause=0.5)

        def whole_trace():
            spans = web.get(f"{PHOENIX}/v1/projects/default/spans").json().get("data", [])
            return any(not span["parent_id"] for span in spans) and spans

        spans = until(whole_trace, "the trace")
        assert {(span["name"].split()[0], span["span_kind"]) for span in spans} == {
            ("invoke_agent", "AGENT"),
            ("chat", "LLM"),
            ("execute_tool", "TOOL"),
            ("await_approval", "UNKNOWN"),
        }
        counted = [
            span["attributes"]["llm.token_count.total"] for span in spans if span["span_kind"] == "LLM"
        ]
        assert sum(counted) == sum(turn["usage"].values())
        assert SECRET not in str(spans) and "[REDACTED:DEPLOY_TOKEN]" in str(spans)

        page = browser.new_page(viewport={"width": 1500, "height": 950})
        page.goto(f"{PHOENIX}/redirects/traces/{spans[0]['context']['trace_id']}")
        page.get_by_text("await_approval Write").first.wait_for(timeout=60_000)
        page.get_by_text("All is done.").last.wait_for()
        page.screenshot(path=SCREENSHOT)
