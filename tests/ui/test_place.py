"""The reader keeps their place."""

import pytest
from playwright.sync_api import expect

from tests.ui.made import asked, end, said, start, tool_call, turn

# Each heading is much taller once it has been parsed than as it was written.
LONG = "\n".join(f"# Heading {number}" for number in range(200))
NEXT_FRAME = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def heading(page, number):
    return page.get_by_role("heading", name=f"Heading {number}", exact=True)


def read_at(page, locator):
    """Scrolls there, and returns how far down the window it is."""
    locator.evaluate("(node) => node.scrollIntoView({ block: 'center' })")
    page.evaluate(NEXT_FRAME)
    return locator.bounding_box()["y"]


def expect_at(page, locator, y):
    expect(locator).to_be_in_viewport()
    page.evaluate(NEXT_FRAME)
    assert locator.bounding_box()["y"] == pytest.approx(y, abs=2)


def test_the_end_of_a_live_answer_does_not_move_it(page, ui, fake):
    session = fake("app")
    session.emit(start(), asked("Explain."))
    page.goto(ui.link)
    expect(page.locator(".prompt")).to_be_visible()
    session.write_live(LONG)
    y = read_at(page, heading(page, 60))
    session.emit(said(LONG), end(final_text=LONG))
    expect(page.locator(".live")).to_have_count(0)
    expect_at(page, heading(page, 60), y)


def test_a_reload_and_each_view_come_back_deep_inside_an_answer(page, ui, fake):
    later = [event for n in range(30) for event in turn(f"t{n}", asked("More."), said("Short."))]
    fake("app").emit(*turn("t", asked("Explain."), said(LONG), said("That is all.")), *later)
    page.goto(ui.link)
    expect(page.locator(".end").last).to_be_in_viewport()
    page.locator("#timeline").press("Home")
    y = read_at(page, heading(page, 180))
    page.reload()
    expect_at(page, heading(page, 180), y)
    for view in ("Summaries", "Failures", "Changes"):
        page.get_by_role("button", name=view).click()
        expect(heading(page, 180)).to_have_count(0)
        page.get_by_role("button", name="Everything").click()
        expect_at(page, heading(page, 180), y)


def test_a_reload_comes_back_to_a_later_part_of_an_unfolded_result(page, ui, fake):
    output = "".join(f"line {number}\n" for number in range(1000))
    fake("app").emit(*tool_call("1", "Bash", {"command": "make"}, output))
    page.goto(ui.link)
    page.locator(".summary").click()
    page.get_by_role("button", name="Next").click()
    page.locator(".output .body").evaluate("(body) => body.scrollTo(0, 2000)")
    page.evaluate(NEXT_FRAME)
    page.reload()
    expect(page.locator(".pager")).to_contain_text("Part 2 of 4")
    expect(page.locator(".output .body")).to_have_js_property("scrollTop", 2000)


def test_search_steps_through_each_match_in_one_result(page, ui, fake):
    lines = [f"needle {number}" if number in (5, 250, 900) else "hay" for number in range(1000)]
    fake("app").emit(said("A **needle** 0."), *tool_call("1", "Bash", {"command": "make"}, "\n".join(lines)))
    page.goto(ui.link)
    search, here = page.get_by_role("searchbox"), page.locator("mark.here")
    search.fill("needle")
    for place, number in [(4, 900), (3, 250), (2, 5), (1, 0), (4, 900)]:
        expect(page.locator("#search output")).to_have_text(f"{place} of 4")
        page.wait_for_function(
            """(number) => {
              const mark = document.querySelector("mark.here");
              if (!mark) return false;
              const rest = new Range();
              rest.selectNodeContents(mark.closest(".body"));
              rest.setStartAfter(mark);
              return parseInt(rest.toString()) === number;
            }""",
            arg=number,
        )
        expect(here).to_be_in_viewport()
        search.press("Enter")
