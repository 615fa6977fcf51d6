"""The page against stand-in sessions: broken streams, missing history, and great sizes."""

import random

import pytest
from playwright.sync_api import expect

from tests.support.agent import until
from tests.ui.made import said, streamed, tool_call
from tests.ui.support import Ui

MAX_NODES = 2500


def nodes(page):
    return page.locator("*").count()


def test_no_event_is_lost_or_doubled_across_broken_streams_and_a_new_server(page, ui, fake, tmp_path):
    session = fake("app")
    texts = [f"line {number}" for number in range(12)]
    rows = page.locator(".row")
    session.cut_after = 450  # in the middle of the third event or so
    session.emit(*map(said, texts[:6]))
    page.goto(ui.link)
    expect(rows).to_have_text(texts[:6])
    assert len([path for _, path, _ in session.requests if "events" in path]) > 2
    session.cut_after = None

    ui.stop()
    expect(page.locator("#link")).to_contain_text("Reconnecting")
    session.emit(*map(said, texts[6:]))
    again = Ui(tmp_path, "--port", str(ui.port))
    try:
        expect(page.locator("#link")).to_contain_text("needs the link")
        page.goto(again.link)
        expect(rows).to_have_text(texts)
        expect(page.locator("#link")).to_be_hidden()
    finally:
        again.stop()


def test_missing_history_is_said(page, ui, fake):
    session = fake("app")
    rows = page.locator(".row")
    session.emit(*map(said, "abcde"))
    session.oldest = 4
    page.goto(ui.link)
    expect(rows).to_have_text(["History is missing: 3 events no longer in the journal.", "d", "e"])

    # The name's state is deleted and used again: first with fewer events than the page has seen, then more.
    for day, texts in enumerate(["xy", "pqrs"], 2):
        with session.changed:
            session.drop_streams()
            session.lines, session.oldest = [], 1
            session.emit(*map(said, texts), time=f"2027-01-0{day}T10:00:00Z")
        expect(rows).to_have_text(["History is missing: the journal was replaced.", *texts])


@pytest.mark.slow
def test_fifty_thousand_events_keep_the_dom_small_and_are_all_searched(page, ui, fake):
    session = fake("app")
    for n in range(12_500):
        call = tool_call(str(n), "Bash", {"command": f"step {n}"}, f"out (#{n})")
        session.emit(said(f"Note {n}. " + "Words. " * (n % 60)), *call, streamed("thinking", text=f"hm {n}"))
    page.goto(ui.link)
    expect(page.get_by_text("hm 12499")).to_be_in_viewport()
    assert nodes(page) < MAX_NODES

    page.keyboard.press("/")
    page.keyboard.type("OUT (#77)")
    expect(page.locator(".current mark")).to_have_text("out (#77)")
    expect(page.locator(".current mark")).to_be_in_viewport()
    expect(page.locator("#search output")).to_have_text("1 of 1")

    # New events are searched too, and do not move what is being read.
    place = page.locator(".current").bounding_box()
    session.emit(said("again: out (#77)"))
    expect(page.locator("#search output")).to_have_text("1 of 2")
    assert page.locator(".current").bounding_box() == place

    page.keyboard.press("Escape")
    page.keyboard.press("Home")
    expect(page.get_by_text("Note 0.")).to_be_in_viewport()
    assert nodes(page) < MAX_NODES
    page.keyboard.press("l")
    expect(page.get_by_text("again:")).to_be_in_viewport()
    session.emit(said("The latest."))
    expect(page.get_by_text("The latest.")).to_be_in_viewport()


def test_huge_events_are_shown_in_parts(page, ui, fake):
    session = fake("app")
    lines = "".join(f"line {n}\n" for n in range(300_000))
    session.emit(
        *tool_call("1", "Write", {"file_path": "big.txt", "content": lines}, "x" * 4_000_000 + "the end"),
        said("word " * 1_000_000),
    )
    page.goto(ui.link)
    expect(page.locator(".answer .pager")).to_contain_text("5,000,000 characters")
    for query in ("line 271828", "the end"):
        page.get_by_role("searchbox").fill(query)
        expect(page.locator("mark", has_text=query)).to_be_in_viewport()
        assert nodes(page) < MAX_NODES
        assert len(page.locator("body").inner_text()) < 50_000


def test_parts_and_diffs_lose_nothing(page, ui):
    rng = random.Random(5)
    pieces = ["a", "b", "", "\n", "\n", "+", "- ", "😀", "a\n" * 200]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(12))) for _ in range(200)]
    page.goto(ui.link)
    pairs = list(zip(texts[::2], texts[1::2], strict=True))
    diffs = page.evaluate(
        """async (pairs) => {
          const { diff } = await import("./model/line_diff.js");
          return pairs.map(([before, after]) => diff(`${before}.`, `${after}.`));
        }""",
        pairs,
    )
    for (before, after), lines in zip(pairs, diffs, strict=True):
        assert "\n".join(line[1:] for line in lines if line[0] != "+") == f"{before}."
        assert "\n".join(line[1:] for line in lines if line[0] != "-") == f"{after}."

    texts += ["x" + "😀" * 13_000, "\n" * 600, "y" * 24_000, "some words " * 3000]
    parts = page.evaluate(
        """async (texts) => {
          const { sectionView } = await import("./widgets/section.js");
          return texts.map((text) => {
            const section = { kind: "code", text };
            sectionView(section);
            return section.starts.map((_, part) => sectionView({ ...section, part }).lastChild.textContent);
          });
        }""",
        texts,
    )
    assert ["".join(shown) for shown in parts] == texts


def test_keys_themes_steering_and_a_narrow_window(page, ui, fake):
    session = fake("app")
    session.view |= {"state": "busy", "activity": "model", "turnId": "t"}
    table = "Sizes:\n\n| a | b |\n|---|---|\n| `1` | 2 |\n\n```\n**kept**\n```\n" + "x" * 500
    session.emit(*tool_call("1", "Bash", {"command": "ls " + "y" * 500}, "listed"), said(table))
    page.set_viewport_size({"width": 360, "height": 900})
    page.goto(ui.link)
    expect(page.locator(".answer :is(th, td, pre)")).to_have_text(["a", "b", "1", "2", "**kept**"])
    for key in ("k", "k", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".output")).to_have_text("listed")
    expect(page.locator(".summary")).to_be_focused()
    assert page.evaluate("[...document.querySelectorAll('body, #timeline')].every(e => e.scrollWidth <= 360)")

    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.keyboard.press("t")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 22, 27)")

    page.get_by_label("Message").fill("go left")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_label("Message")).to_have_value("")
    page.keyboard.press("Escape")
    page.keyboard.press("X")
    until(lambda: sorted(verb for verb, _, _ in session.actions) == ["DELETE", "PUT"])


@pytest.mark.slow
def test_many_sessions_and_tabs_stay_within_the_browsers_connections(page, ui, fake):
    sessions = [fake(f"app-{n}") for n in range(1, 9)]
    for session in sessions:
        session.emit(said(f"I am {session.where.name}."))
    page.goto(ui.link)
    for session in sessions:
        expect(page.locator(".row")).to_have_text([f"I am {session.where.name}."])
        page.keyboard.press("]")

    # Under automation no tab is ever hidden, so this one is told that it is. It must hold no stream open.
    tab, requested = page.context.new_page(), []
    tab.add_init_script("Object.defineProperty(document, 'hidden', { value: true })")
    tab.on("request", lambda sent: requested.append(sent.url))
    tab.goto(ui.origin)
    expect(tab.locator("nav a")).to_have_count(8)
    page.get_by_label("Message").fill("hello")
    page.keyboard.press("Enter")
    until(lambda: any(path == "/v1/messages" for _, path, _ in sessions[0].requests))
    assert not [url for url in requested if url.endswith("/api/sessions") or "/events" in url]

    page.close()  # it was the one that listened for both
    sessions[7].view |= {"state": "waiting", "activity": "dialog"}
    expect(tab).to_have_title("(1) app-8 needs you · ccw")
