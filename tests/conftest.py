import json

import pytest

from tests.support import netns
from tests.support.agent import Agent
from wrapper.scripted.model import ScriptedModel

ISOLATED = netns.isolate()


def pytest_report_header():
    return f"network: {'loopback only' if ISOLATED else 'not isolated (no namespace could be made)'}"


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def agent(tmp_path, model):
    """Not started yet. No test may make ccw print a traceback."""
    agent = Agent(tmp_path, model)
    yield agent
    agent.close()
    if agent.process:
        for line in agent.lines[-60:]:  # pytest shows this when the test has failed
            print(json.dumps(line)[25:420])
        assert not [line for line in agent.lines if "exception" in line]
        assert "Traceback" not in agent.stderr
