import os
import shutil

import pytest

from tests.local.support import Tmux
from tests.support.agent import Agent
from wrapper.scripted.model import ScriptedModel


@pytest.fixture
def tmux(agent):
    if not shutil.which("tmux"):
        if os.environ.get("CI"):
            pytest.fail("tmux is needed, and CI skips nothing")
        pytest.skip("tmux is not installed")
    terminal = Tmux(agent)
    yield terminal
    terminal.close()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One running session for a module's tests, each of which leaves it ready."""
    with ScriptedModel() as model:
        agent = Agent(tmp_path_factory.mktemp("shared"), model)
        try:
            yield agent.start(env={"DEPLOY_TOKEN": "made-up-" + "7c1f9a2e64"})
        finally:
            agent.close()
