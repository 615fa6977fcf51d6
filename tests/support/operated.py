import json
import sys
from pathlib import Path

import pytest

from tests.api.support import OVER_TCP, assert_clean
from tests.support.agent import Agent
from wrapper.scripted.model import ScriptedModel

SERVER = {"command": sys.executable, "args": [str(Path(__file__).with_name("asking_mcp_server.py"))]}
RULES = {
    "allow": ["Agent", "mcp__my_asker"],
    "deny": ["Bash(curl:*)", "Read(./private.txt)", "WebSearch"],
}


@pytest.fixture(scope="session")
def operated_session(tmp_path_factory):
    with ScriptedModel() as model:
        agent = Agent(tmp_path_factory.mktemp("operated"), model)
        agent.user_settings({"permissions": RULES})
        servers = json.dumps({"mcpServers": {"my.asker": SERVER}})
        try:
            yield agent.start(env=OVER_TCP, claude=("--permission-mode", "manual", "--mcp-config", servers))
        finally:
            agent.close()


@pytest.fixture
def operated(operated_session):
    """One session that asks before most tools. Each test must leave it idle."""
    operated_session.lines[:] = operated_session.events(msg="ccw started")
    yield operated_session
    operated_session.until_session(state="ready")
    assert_clean(operated_session)
