"""`make check-install`: ccw as a user installs it, with none of the development tools."""

import subprocess
import zipfile

import pytest

from wrapper.cli.group import COMMANDS
from wrapper.scripted.script import call, script

ROUTES = ("wheel", "git")


def test_the_wheel_holds_every_file_of_the_package(cache):
    [wheel] = (cache / "install").glob("*.whl")
    tracked = subprocess.check_output(["git", "ls-files", "wrapper"], cwd=cache / "install/source", text=True)
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == set(tracked.splitlines())


@pytest.mark.parametrize("route", ROUTES)
def test_a_turn(cache, agent, monkeypatch, route):
    monkeypatch.setattr("tests.support.agent.CCW", [cache / "install" / route / "bin/ccw"])
    prompt = script(call("Bash", command="echo $DEPLOY_TOKEN"), {"text": "Installed."})
    agent.start("--prompt", prompt, "--once", env={"DEPLOY_TOKEN": "made-up-" + "6a1f83d0"}, ready=False)
    assert agent.wait() == 0, agent.stderr
    assert agent.event(stream_type="tool_result")["content"] == "[REDACTED:DEPLOY_TOKEN]"
    assert agent.event(action="turn_end")["final_text"] == "Installed."


@pytest.mark.parametrize("route", ROUTES)
def test_every_command_loads(cache, tmp_path, route):
    usage = subprocess.check_output(
        [cache / "install" / route / "bin/ccw", "--help"], cwd=tmp_path, text=True
    )
    assert all(f"\n  {command} " in usage for command in COMMANDS)
