"""`ccw demo`, with the real claude."""

import json
import signal
import subprocess
import sys

import psutil

from tests.local.support import Background, ccw
from tests.support.agent import running


def test_piped_it_gives_json_with_the_secret_masked_and_leaves_nothing(agent):
    home_before = sorted(agent.home.rglob("*"))
    del agent.env["CCW_STATE_DIR"]
    done = ccw(agent, "demo", env={"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"})
    events = [json.loads(line) for line in done.stdout.splitlines()]
    results = [event for event in events if event.get("stream_type") == "tool_result"]
    assert (done.returncode, done.stderr) == (0, "")
    assert [(result["tool"], result["is_error"]) for result in results] == [
        ("Bash", True),
        ("Read", False),
        ("Edit", False),
        ("Bash", False),
    ]
    assert (
        "token=[REDACTED:DEPLOY_TOKEN]\nAuthorization: Basic [REDACTED:DEPLOY_TOKEN]\n"
        in results[0]["content"]
    )
    assert any(event.get("stream_type") == "thinking" for event in events)
    assert sorted(agent.home.rglob("*")) == home_before
    assert not list((agent.root / "tmp").iterdir())


def test_ctrl_c_leaves_nothing_and_ccws_own_settings_apply(agent):
    agent.env["CCW_LOG_FORMAT"] = "pretty"
    with Background(agent, "demo") as demo:
        demo.prints("starting claude")
        started = psutil.Process(demo.process.pid).children(recursive=True)
        demo.process.send_signal(signal.SIGINT)
        demo.wait()
    assert started
    assert not [process for process in started if running(process.pid)]
    assert not list((agent.root / "tmp").iterdir())


def test_without_a_binary_it_says_what_to_install(agent):
    without_extra = "import sys; sys.modules['claude_agent_sdk'] = None; from wrapper.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", without_extra, "demo", "--claude", "no-such-claude"],
        env=agent.env,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "the demo needs a claude binary" in done.stderr
