import pytest

from tests.support.agent import Agent
from wrapper.scripted.model import ScriptedModel


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One running session for a module's tests, each of which leaves it ready."""
    with ScriptedModel() as model:
        agent = Agent(tmp_path_factory.mktemp("shared"), model)
        try:
            yield agent.start(env={"DEPLOY_TOKEN": "made-up-" + "7c1f9a2e64"})
        finally:
            agent.close()
