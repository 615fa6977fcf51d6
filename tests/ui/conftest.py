import inspect

import pytest

from tests.support.agent import PATIENCE, remove_at_once
from tests.ui.browsers import launched
from tests.ui.support import FakeSession, Ui


@pytest.fixture(scope="package")
def browser():
    with launched() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Not at any address yet. No test may cause a script error or a breach of the content security policy."""
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    context.set_default_timeout(PATIENCE * 1000)
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("console", lambda said: "Content Security Policy" in said.text and errors.append(said.text))
    yield context.new_page()
    context.close()
    assert not errors


@pytest.fixture(scope="package")
def shared_ui(tmp_path_factory):
    ui = Ui(tmp_path_factory.mktemp("ui"))
    yield ui
    ui.stop()


@pytest.fixture
def ui(request, tmp_path):
    """With no sessions. A test with real agents, or that asks for `tmp_path`, gets its own server there."""
    if "tmp_path" in inspect.signature(request.function).parameters or "model" in request.fixturenames:
        own = Ui(tmp_path)
        yield own
        own.stop()
        return
    shared = request.getfixturevalue("shared_ui")
    yield shared
    if (shared.root / "state").exists():
        remove_at_once(shared.root / "state")
    assert shared.http.get("/api/link").status_code == 200


@pytest.fixture
def fake(ui):
    made = []

    def make(name):
        made.append(FakeSession(ui.root, name))
        return made[-1]

    yield make
    for session in made:
        session.close()
