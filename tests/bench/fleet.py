"""`--remote` on 100 sessions. One is real, and 99 are light stand-ins for its API, of which one hangs."""

import contextlib
import os
import shutil
import statistics
import threading
import time
from datetime import datetime

import psutil

from tests.bench.measure import cost, medians, row
from tests.support.agent import CCW, TOKEN
from tests.support.fleet import pod
from tests.support.standins import StandIn, standing_in
from tests.ui.browsers import CHROMIUMS, QUIET
from tests.ui.support import Ui
from wrapper.scripted.script import call, script

SESSIONS = 100
# Resolves with the time of the first frame in which the list of sessions holds these words.
SHOWN = """words => { window.shown = new Promise(resolve => {
    const list = document.querySelector("#sessions");
    const observer = new MutationObserver(() => {
        if (!list.textContent.includes(words)) return;
        observer.disconnect();
        requestAnimationFrame(() => resolve(Date.now()));
    });
    observer.observe(list, {subtree: true, childList: true, characterData: true});
}) }"""


def run(root, inputs, model):
    root.mkdir()
    stand_ins = [StandIn(f"agents-{number}") for number in range(1, SESSIONS)]
    with standing_in(*stand_ins), contextlib.closing(pod(root / "pod", model, "127.0.0.1:0")) as real:
        urls = [f"http://{real.event(msg='ccw started')['address']}", *(each.url for each in stand_ins)]
        flags = [f"--remote={url}" for url in urls]
        environ = {"HOME": str(root), "CCW_STATE_DIR": str(root / "state"), "CCW_API_TOKEN": TOKEN}
        for name in ("ls", "cost", "log"):
            one, every = medians(
                *(lambda f=f, n=name: cost([*CCW, n, *f], environ) for f in (flags[:1], flags)), rounds=3
            )
            row(
                f"ccw {name} --remote, 1 and {SESSIONS} sessions",
                f"{one.wall:.2f}, {every.wall:.2f} s",
                f"CPU {one.cpu:.2f}, {every.cpu:.2f} s",
            )
        if not (browser := next(filter(None, map(shutil.which, CHROMIUMS)), None)):
            return row("The page on remote sessions", "skipped", "no chromium on PATH")
        stand_ins.pop().hangs = True
        threading.Thread(target=_keep_talking, args=(stand_ins,), daemon=True).start()
        ui = Ui(root, "--no-open", *flags, CCW_API_TOKEN=TOKEN)
        try:
            return _page(browser, ui, real, stand_ins)
        finally:
            ui.stop()


def _keep_talking(stand_ins):
    while not stand_ins[0].closed:
        time.sleep(1)
        for each in stand_ins:
            each.say("Still at work. " * 20)


def _page(browser, ui, real, stand_ins):
    from playwright.sync_api import sync_playwright

    def of_stand_in(number):
        stand_in, words = stand_ins[number * 5 % len(stand_ins)], f"deploy-{number}-now"
        page.evaluate(SHOWN, words)
        began = time.time()
        stand_in.ask(words)
        took = page.evaluate("window.shown") - began * 1000
        stand_in.go_on()
        time.sleep(0.3)
        return took

    def of_real(number):
        words = f"file-{number}.txt"
        page.evaluate(SHOWN, words)
        turn_id = real.submit(script(call("Write", file_path=str(real.work / words), content="new")))
        shown, asked = page.evaluate("window.shown"), real.event(action="approval_request", turn_id=turn_id)
        real.api.post(f"/v1/approvals/{asked['approval_id']}", json={"decision": "allow"})
        real.result(turn_id)
        return shown - datetime.fromisoformat(asked["time"]).timestamp() * 1000

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser, args=QUIET).new_page()
        page.goto(ui.link)
        page.locator("#sessions a.busy").nth(len(stand_ins) - 1).wait_for()
        for kind, samples in {
            "a stand-in's": [*map(of_stand_in, range(20))],
            "the real one's": [*map(of_real, range(5))],
        }.items():
            row(
                f"The page on {SESSIONS} sessions: {kind} approval",
                f"{statistics.median(samples):.0f} ms",
                f"at most {max(samples):.0f} ms, of {len(samples)}; load {os.getloadavg()[0]:.1f}",
            )
        server = psutil.Process(ui.process.pid)
        row(
            "ccw ui meanwhile",
            f"{server.cpu_percent(6):.0f}% of a core",
            f"{server.memory_info().rss / 1e6:.0f} MB",
        )
