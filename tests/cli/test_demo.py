"""`ccw demo`, with the real claude."""

import json
import re
import signal
import subprocess
import sys

import psutil

from tests.support.agent import running
from tests.support.commands import Background, ccw
from tests.support.manual import example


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
        ("Edit", False),
    ]
    assert [event["passed"] for event in events if event["action"] == "verify_end"] == [False, True]
    assert (
        "token=[REDACTED:DEPLOY_TOKEN]\nAuthorization: Basic [REDACTED:DEPLOY_TOKEN]\n"
        in results[0]["content"]
    )
    assert any(event.get("stream_type") == "thinking" for event in events)
    assert next(event for event in events if event["action"] == "turn_end")["cost_usd"] > 0.01
    assert sorted(agent.home.rglob("*")) == home_before
    assert not list((agent.root / "tmp").iterdir())


def test_it_shows_what_the_readme_does(agent):
    def without_figures(text):
        return re.sub(r"\d[\d.]* ?m?s\b", "", text).splitlines()

    shown = iter(without_figures(ccw(agent, "demo", "--log-format", "pretty").stdout))
    quoted = without_figures(example("README.md", "ccw", "console"))
    for line in quoted:
        if not line.startswith("$"):
            assert any(line.strip() in printed for printed in shown), line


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
        [sys.executable, "-c", without_extra, "demo"],
        env=agent.env | {"CCW_CLAUDE": "", "PATH": str(agent.work)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "the demo needs a claude binary" in done.stderr


def test_a_chosen_binary_comes_before_the_bundled_one(agent):
    old = agent.work / "claude"
    old.write_text("#!/bin/sh\necho '1.0.0 (Claude Code)'\n")
    old.chmod(0o755)
    assert "1.0.0 is too old" in ccw(agent, "demo", env={"CCW_CLAUDE": str(old)}).stderr
    on_path = {"CCW_CLAUDE": "", "PATH": f"{agent.work}:{agent.env['PATH']}"}
    assert "1.0.0 is too old" in ccw(agent, "demo", "--claude", "claude", env=on_path).stderr
    assert "cannot find the claude binary `gone`" in ccw(agent, "demo", "--claude", "gone").stderr
