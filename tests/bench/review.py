"""Getting a turn's change through the command line, the API and the page, against `git diff`."""

import shutil
import subprocess
import sysconfig
from functools import partial
from pathlib import Path

from tests.bench.measure import medians, row, timed
from tests.support.agent import Agent
from tests.support.commands import ccw, git, make_repository
from tests.ui.browsers import CHROMIUMS, QUIET
from tests.ui.support import Ui
from wrapper.scripted.script import call, script

# The agent renames a variable throughout real source, which is that of the installed libraries.
FILE_COUNTS = (1, 20, 1000)
RENAME = "find . -name '*.py' | xargs sed -i 's/\\bname\\b/label/g'"


def run(root, corpus, model):
    root.mkdir()
    for count in FILE_COUNTS:
        agent = Agent(root / str(count), model)
        _fill(agent.work, count)
        agent.start("--verify", "true")
        try:
            turn = agent.ask(script(call("Bash", command=RENAME)))
            assert turn["state"] == "complete", turn
            _compare(agent, count)
        finally:
            agent.close()


def _fill(folder, count):
    make_repository(folder)
    libraries = sorted(Path(sysconfig.get_path("purelib")).rglob("*.py"))
    sources = [path for path in libraries if b" name" in path.read_bytes()]
    for number, source in enumerate(sources[:: len(sources) // count][:count]):
        shutil.copy(source, folder / f"{number}_{source.name}")
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "-m", "Fill")


def _compare(agent, count):
    def git_diff():
        return subprocess.run(["git", "diff"], cwd=agent.work, capture_output=True, check=True).stdout

    def get(path):
        agent.api.get(path).raise_for_status()

    # A library's made-up passwords would have the patch refused.
    ways = {
        "ccw diff": partial(ccw, agent, "diff", agent.name),
        "ccw patch": partial(ccw, agent, "patch", agent.name, "--allow-secrets"),
        "GET /v1/diff": partial(get, "/v1/diff"),
        "GET /v1/patch": partial(get, "/v1/patch?allowSecrets=true"),
    }
    theirs, *ours = medians(*(partial(timed, way) for way in (git_diff, *ways.values())))
    beside = f"git diff {theirs * 1000:.0f} ms, for {len(git_diff()) / 1000:.0f} KB"
    for name, seconds in zip(ways, ours, strict=True):
        row(f"{name}, {count} files", f"{seconds * 1000:.0f} ms", beside)
    if browser := next(filter(None, map(shutil.which, CHROMIUMS)), None):
        seconds = _seconds_to_review(agent, browser)
        row(f"The page's review, {count} files", f"{seconds * 1000:.0f} ms", beside)


def _seconds_to_review(agent, browser):
    from playwright.sync_api import sync_playwright

    def open_review(chromium):
        page = chromium.new_page()
        page.goto(ui.link)
        changes = page.get_by_role("button", name="Changes", exact=True)
        changes.wait_for()

        def until_lines_show():
            changes.click()
            page.wait_for_function("() => document.querySelector('.file .added')")

        seconds = timed(until_lines_show)
        page.close()
        return seconds

    ui = Ui(agent.root, "--no-open", CCW_STATE_DIR=agent.env["CCW_STATE_DIR"], PATH=agent.env["PATH"])
    try:
        with sync_playwright() as playwright:
            chromium = playwright.chromium.launch(executable_path=browser, args=QUIET)
            return medians(partial(open_review, chromium))[0]
    finally:
        ui.stop()
