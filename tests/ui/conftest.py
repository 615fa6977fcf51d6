import os
import shutil

import pytest

from tests.support.agent import PATIENCE
from tests.ui.support import FakeSession, Ui

IN_FIREFOX = os.environ.get("CCW_TEST_BROWSER") == "firefox"
CHROMIUMS = ("chromium", "chromium-browser", "google-chrome")
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


# Not for the whole run: Playwright keeps an event loop running in this thread, where other tests start one.
@pytest.fixture(scope="module")
def browser():
    names = ("firefox-esr", "firefox") if IN_FIREFOX else CHROMIUMS
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        is_required = IN_FIREFOX or os.environ.get("CI")
        (pytest.fail if is_required else pytest.skip)(f"the page is untested: no {names[0]} on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        if IN_FIREFOX:  # this channel drives an ordinary Firefox, over WebDriver BiDi
            launched = playwright.firefox.launch(executable_path=path, channel="moz-firefox")
        else:
            launched = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield launched
        launched.close()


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


@pytest.fixture
def ui(tmp_path):
    ui = Ui(tmp_path)
    yield ui
    ui.stop()


@pytest.fixture
def fake(tmp_path):
    made = []

    def make(name):
        made.append(FakeSession(tmp_path, name))
        return made[-1]

    yield make
    for session in made:
        session.close()
