"""ccw must find the settings that the real claude finds, and rank them alike."""

import json
import subprocess

import pytest

from tests.support.agent import hook
from wrapper.claude.settings import ClaudeSettings

REPOSITORY = """git init -q && git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first
git worktree add -q ../linked"""


@pytest.mark.parametrize("start", ["work/sub", "linked/sub"])
def test_the_variables_are_those_that_claude_gives_its_tools(agent, start):
    subprocess.run(REPOSITORY, shell=True, check=True, cwd=agent.work, env=agent.env)
    for place in ("home", "work", "work/sub", "linked", "linked/sub"):
        (agent.root / place / ".claude").mkdir(parents=True, exist_ok=True)
        for name in ("settings", "settings.local"):
            own = f"FROM_{place}_{name}".replace("/", "_").replace(".", "_")
            values = {"env": {own: "1", "FROM_STRONGEST": own}}
            (agent.root / place / f".claude/{name}.json").write_text(json.dumps(values))
    agent.work = agent.root / start
    given = hook("SessionStart", "env | grep ^FROM_ > seen") | {"env": {"FROM_ARGUMENTS": "1"}}
    agent.start(env={"CCW_UNATTENDED": "true"}, claude=["--settings", json.dumps(given)])
    agent.ask("Hello.")
    seen = dict(line.split("=") for line in (agent.work / "seen").read_text().split())
    assert dict(ClaudeSettings(agent.env, agent.work, given).variables()) == seen
    assert seen["FROM_STRONGEST"] == "FROM_work_settings_local"
