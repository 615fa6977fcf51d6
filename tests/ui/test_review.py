"""The Changes view."""

import msgspec
from playwright.sync_api import expect

from tests.support.agent import until
from tests.ui.made import turn
from wrapper.protocol.changes import Commit, Diff, FileDiff

HUNKS = "@@ -9,2 +9,2 @@\n def total():\n-    return price + 1\n+    return cost + 1\n"


def changed(path, hunks="", status="modified", **fields):
    return FileDiff(path=path, status=status, added=0, removed=0, hunks=hunks, **fields)


def review(page, ui, session, *files, **fields):
    set_diff(session, *files, **fields)
    page.goto(ui.link)
    page.get_by_role("button", name="Changes").click()


def set_diff(session, *files, **fields):
    session.answers["/v1/diff"] = msgspec.json.encode(Diff(files=list(files), **fields)).decode()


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


def test_comments_on_lines_go_as_one_message(page, ui, fake):
    session = fake("app")
    review(page, ui, session, changed("a.py", HUNKS))
    expect(page.locator(".code-keyword")).to_have_count(3)
    for kind, comment in [("added", "Why cost?"), ("removed", "Keep this.")]:
        page.locator(f".{kind} .numbers").click()
        page.keyboard.type(comment)
    page.keyboard.press("Enter")
    [(_, _, message)] = until(lambda: session.actions)
    assert message["text"] == "a.py:10: Why cost?\n\na.py, removed line 10: Keep this."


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
