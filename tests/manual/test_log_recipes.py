"""The recipes in docs/deploy.md, run as written on a real session's output."""

import json
import shutil
import subprocess

import pytest

from tests.support.manual import example
from wrapper.scripted.script import call, script


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_the_log_recipes(agent):
    long = 'Ünï "quoted" ' * 200 + "end"
    agent.start("--max-event-bytes", "900")
    agent.ask(script(call("Bash", command="exit 3"), {"text": long}))
    agent.ask(script({"error": 400}))
    agent.stop()
    assert agent.events(part=3)
    log = agent.root / "log"
    log.write_text("".join(json.dumps(line) + "\n" for line in agent.lines) + "ccw: a line from stderr\n")

    function, recipes = example("docs/deploy.md", "Reading the log", "sh").split("\n\n", 1)
    shell = f"kubectl() {{ cat {log}; }}\n{function}\n"
    talk, commands, failures, ends, notes = (
        subprocess.check_output(["bash", "-o", "pipefail", "-c", shell + recipe], text=True).splitlines()
        for recipe in recipes.splitlines()[1::2]
    )
    assert f"assistant: {long}" in talk
    assert commands == ["exit 3"]
    assert [json.loads(line)["tool"] for line in failures] == ["Bash"]
    assert [json.loads(line)["state"] for line in ends] == ["complete", "failed"]
    assert all(json.loads(line)["level"] != "info" for line in notes)
