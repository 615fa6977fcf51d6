import os

import pytest

from tests.support.agent import Agent
from wrapper.cli.group import ccw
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


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def command(state, tmp_path, monkeypatch, capfd):
    """Runs a command in this process, in an empty folder. Returns its output, or raises its error."""
    for name in [name for name in os.environ if name.startswith("CCW_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CCW_STATE_DIR", str(state))
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        ccw.main(arguments, "ccw", standalone_mode=False)
        return capfd.readouterr()

    return run
