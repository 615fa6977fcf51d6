"""The Changes view."""

from playwright.sync_api import expect

from tests.support.agent import until
from tests.ui.made import turn
from tests.ui.reviewing import HUNKS, changed, review, set_diff
from wrapper.protocol.changes import Commit


def test_lines_have_numbers_colours_and_marks_on_changed_words(page, ui, fake):
    review(page, ui, fake("app"), changed("a.py", HUNKS))
    expect(page.locator(".code-keyword")).to_have_text(["def", "return", "return"])
    expect(page.locator(".changed")).to_have_text(["price", "cost"])
    numbers = page.locator(".numbers").evaluate_all("(all) => all.map(({ dataset }) => ({ ...dataset }))")
    assert [(each["before"], each["after"]) for each in numbers[1:]] == [("9", "9"), ("10", ""), ("", "10")]


def test_the_overview_has_the_base_and_commits_and_calls_each_file_what_it_is(page, ui, fake):
    files = {
        "created, binary": changed("a.png", status="added", binary=True),
        "too large to show": changed("b.csv", large=True),
        "created, link": changed("c", status="added", new_mode="120000"),
        "mode 100644 → 100755": changed("d.sh", old_mode="100644", new_mode="100755"),
        "line endings changed, uncommitted": changed("e", "@@ -1 +1 @@\n-a\r\n+a\n", uncommitted=True),
    }
    commits = [Commit("1234567890", "Fix it")]
    review(page, ui, fake("app"), *files.values(), base="main", commits=commits, added=3, removed=1)
    expect(page.locator(".totals")).to_have_text("5 files changed · +3 \u22121 · compared with main")
    expect(page.locator(".commits")).to_have_text("1234567 Fix it")
    expect(page.locator(".contents .fate")).to_have_text(list(files))


def test_the_parts_of_a_long_file_hold_each_line_once(page, ui, fake):
    lines = [*(f"line {number}" if number % 7 else "" for number in range(700)), "x" * 30_000, "end"]
    hunks = "@@ -0,0 +1,702 @@\n" + "".join(f"+{line}\n" for line in lines)
    review(page, ui, fake("app"), changed("a.txt", hunks))
    page.locator(".file .summary").click()
    shown = page.locator(".added").all_text_contents()
    while page.locator(".pager.unfinished").count():
        page.get_by_role("button", name="Next").click()
        shown += page.locator(".added").all_text_contents()
    assert shown[:700] == lines[:700]
    assert "".join(shown[700:]) == "".join(lines[700:])


def test_the_place_and_the_folds_outlast_a_turn_that_adds_files(page, ui, fake):
    session = fake("app")
    files = [changed(f"m{number:03}.py", HUNKS) for number in range(1000)]
    review(page, ui, session, *files)
    first = page.locator(".file .summary", has_text="m000.py")
    first.click()
    page.locator(".contents button", has_text="m500.py").click()
    summary = page.locator(".file .summary", has_text="m501.py")
    summary.click()
    place = summary.bounding_box()
    set_diff(
        session, changed("a.py", HUNKS), *files[:501], changed("m501.py", status="deleted"), *files[502:]
    )
    session.view |= {"turnsCompleted": 1}
    for _ in range(2):
        expect(summary).to_contain_text("deleted")
        expect(summary).to_have_attribute("aria-expanded", "false")
        assert abs(summary.bounding_box()["y"] - place["y"]) < 2
        page.reload()
    expect(summary).to_be_visible()
    page.locator("#timeline").press("Home")
    expect(first).to_have_attribute("aria-expanded", "false")


def test_a_turn_lists_its_real_changes_and_can_be_reviewed_alone(page, ui, fake):
    session = fake("app")
    session.emit(
        *turn("first-turn", changes=[{"path": "old.py", "status": "deleted", "added": 0, "removed": 4}])
    )
    review(page, ui, session)
    page.get_by_label("Turns to show").select_option(label="Turn 1")
    until(lambda: any("turn=first-turn" in path for _, path, _ in session.requests))
    page.get_by_role("button", name="Everything").click()
    expect(page.locator(".files")).to_have_text("old.py\u22124deleted")


def test_it_can_show_what_came_since_the_last_look_and_says_when_it_may_be_old(page, ui, fake):
    session = fake("app")
    session.emit(*turn("one"))
    review(page, ui, session)
    expect(page.locator("option")).to_have_text(["All turns", "Turn 1"])
    page.get_by_role("button", name="Everything").click()
    session.emit(*turn("two"))
    session.run_turn("three")
    expect(page.locator(".end")).to_have_count(2)
    page.get_by_role("button", name="Changes").click()
    page.get_by_label("Turns to show").select_option(label="Since you last looked")
    until(lambda: any("turn=two.." in path for _, path, _ in session.requests))
    expect(page.locator(".controls")).to_contain_text("may be out of date")


def test_the_overview_has_the_last_result_of_the_check(page, ui, fake):
    session = fake("app")
    session.emit(*turn("t", failure="unverified", verification={"passed": False}), *turn("u"))
    review(page, ui, session)
    expect(page.locator(".verdict")).to_have_text("Turn 1 failed its check.")


def test_the_overview_says_whether_the_files_as_they_are_now_can_be_merged(page, ui, fake):
    session = fake("app")
    session.emit(*turn("t", verification={"passed": True}))
    work = {"base": "main", "commits": 1, "uncommitted": 0, "conflicts": [], "verified": True}
    session.view |= {"work": work}
    review(page, ui, session)
    standing = page.locator(".standing li")
    expect(standing).to_have_text(["The check passed on these files.", "No conflicts with main."])

    set_diff(session, changed("a.py", HUNKS))
    session.view |= {"work": work | {"uncommitted": 1, "conflicts": ["a.py", "b.py"], "verified": None}}
    expect(standing).to_have_text(
        [
            "The check has not run on the files as they are now. Turn 1 passed it.",
            "Conflicts with main in a.py b.py",
            "1 file not committed yet.",
        ]
    )
    expect(page.locator(".totals")).to_contain_text("1 file changed")


def test_a_turn_that_ends_during_the_first_look_can_be_seen_as_new(page, ui, fake):
    session = fake("app")
    session.emit(*turn("one"))
    review(page, ui, session)
    expect(page.locator("option")).to_have_text(["All turns", "Turn 1"])
    session.emit(*turn("two"))
    expect(page.locator("option")).to_have_text(["All turns", "Since you last looked", "Turn 2", "Turn 1"])


def test_a_files_name_stays_in_view_and_folding_it_there_skips_nothing(page, ui, fake):
    hunks = "@@ -0,0 +1,200 @@\n" + "".join(f"+line {number}\n" for number in range(200))
    review(page, ui, fake("app"), *(changed(f"{name}.txt", hunks) for name in "abc"))
    heading = page.locator(".file .summary", has_text="a.txt")
    heading.wait_for()
    page.locator("#timeline").evaluate("(list) => list.scrollTo(0, 3000)")
    expect(page.locator(".added", has_text="line 160").first).to_be_in_viewport()
    expect(heading).to_be_in_viewport()
    heading.click()
    expect(page.locator(".file .summary", has_text="b.txt")).to_be_in_viewport()
    expect(heading).to_be_in_viewport()
