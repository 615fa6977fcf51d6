import pytest

from tests.api.support import OVER_TCP, Receiver, assert_clean
from tests.support.agent import Agent
from wrapper.scripted.model import ScriptedModel


@pytest.fixture(scope="session")
def shared_session(tmp_path_factory):
    with ScriptedModel() as model:
        agent = Agent(tmp_path_factory.mktemp("api"), model)
        try:
            yield agent.start(env=OVER_TCP)
        finally:
            agent.close()


@pytest.fixture
def shared(shared_session):
    """One session for all the tests that do not end it. Each must leave it idle, and no traceback."""
    yield shared_session
    shared_session.until_session(state="ready")
    assert_clean(shared_session)


@pytest.fixture
def tcp(shared):
    with shared.tcp() as client:
        yield client


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running
