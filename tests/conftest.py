import json
import os
import shutil
import signal
import threading

import pytest

from tests.support import netns
from tests.support.agent import Agent
from tests.support.commands import Tmux
from wrapper.redact.find.recogniser import Recogniser
from wrapper.redact.known import credential_files
from wrapper.scripted.model import ScriptedModel

ISOLATED = netns.isolate()
# Under `&` SIGINT is ignored, under nohup SIGHUP is, and the commands of the tests would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

# Fixtures that the tests of several packages use.
pytest_plugins = ["tests.support.following", "tests.support.operated", "tests.support.served"]

# A test that uses one of these runs the real claude. Any other that does so needs the mark by hand.
CLAUDES_FIXTURES = {"model", "shared", "shared_session", "operated_session"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if CLAUDES_FIXTURES.intersection(item.fixturenames):
            item.add_marker("claude")
        if "browser" in item.fixturenames:
            item.add_marker("browser")


def pytest_report_header():
    return f"network: {'loopback only' if ISOLATED else 'not isolated (no namespace could be made)'}"


@pytest.fixture(scope="session", autouse=True)
def no_real_credentials(tmp_path_factory):
    """ccw learns secrets from the home folder and from files that variables name, so tests get neither."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name in ("CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME") or credential_files.is_named_by(name):
                patch.delenv(name)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture
def anyio_backend():
    return "asyncio"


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


@pytest.fixture
def tmux(agent):
    if not shutil.which("tmux"):
        if os.environ.get("CI"):
            pytest.fail("tmux is needed, and CI skips nothing")
        pytest.skip("tmux is not installed")
    terminal = Tmux(agent)
    yield terminal
    terminal.close()


@pytest.fixture
def searches(monkeypatch):
    """The thread of each search of a large text."""
    threads, spans = [], Recogniser.spans

    def noting(self, text, call=None):
        if len(text) > 50_000:
            threads.append(threading.current_thread())
        return spans(self, text, call)

    monkeypatch.setattr(Recogniser, "spans", noting)
    return threads
