"""Starts the browser that the page is tested in."""

import contextlib
import os
import shutil

import pytest

from tests.support.agent import PATIENCE

IN_FIREFOX = os.environ.get("CCW_TEST_BROWSER") == "firefox"
CHROMIUMS = ("chromium", "chromium-browser", "google-chrome")
# Chromium would draw its own address bar and start a spare process for each window, which doubles its work.
UNUSED_FEATURES = [
    "BackForwardCache",
    "GlobalMediaControls",
    "HttpsUpgrades",
    "InitialWebUI",
    "LensOverlay",
    "MediaRouter",
    "OptimizationHints",
    "PaintHolding",
    "PreloadTopChromeWebUI",
    "RenderDocument",
    "SpareRendererForSitePerProcess",
    "Translate",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxFullPopup",
    "WebUIOmniboxPopup",
    "WebUIReloadButton",
]
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    f"--disable-features={','.join(UNUSED_FEATURES)}",
]


@contextlib.contextmanager
def launched():
    """Playwright keeps an event loop running in this thread meanwhile, so no test can start another."""
    names = ("firefox-esr", "firefox") if IN_FIREFOX else CHROMIUMS
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        is_required = IN_FIREFOX or os.environ.get("CI")
        (pytest.fail if is_required else pytest.skip)(f"the page is untested: no {names[0]} on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        if IN_FIREFOX:  # this channel drives an ordinary Firefox, over WebDriver BiDi
            browser = playwright.firefox.launch(executable_path=path, channel="moz-firefox")
        else:
            browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()
