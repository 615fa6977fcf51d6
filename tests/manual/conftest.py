from pathlib import Path

import pytest

from tests.support.agent import CCW
from tests.support.commands import ccw


@pytest.fixture
def agent(agent):
    """The examples find `ccw` on the PATH, and leave sessions running."""
    agent.env["PATH"] = f"{Path(CCW[0]).parent}:{agent.env['PATH']}"
    yield agent
    ccw(agent, "stop", "--all")
