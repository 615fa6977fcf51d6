"""Comments on the lines of a change."""

from playwright.sync_api import expect

from tests.support.agent import until
from tests.ui.reviewing import HUNKS, changed, review, set_diff


def comment(page, line, text):
    page.locator(".line", has_text=line).first.locator(".numbers").click()
    page.keyboard.type(text)


def end_turn(session, *files):
    set_diff(session, *files)
    session.view |= {"turnsCompleted": session.view.get("turnsCompleted", 0) + 1}


def sent(page, session):
    page.get_by_role("button", name="Send comments").click()
    [(_, _, message)] = until(lambda: session.actions)
    return message["text"]


def test_comments_go_as_one_message_and_leave_the_draft_and_the_place(page, ui, fake):
    session = fake("app")
    review(page, ui, session, *(changed(f"m{number:02}.py", HUNKS) for number in range(30)))
    page.get_by_label("Message").fill("A draft")
    comment(page, "cost", "Why cost?\nSay.")
    comment(page, "def total", "")
    comment(page, "price", "Keep this.")
    expect(page.locator("#comments span")).to_have_text("2 comments")
    assert sent(page, session) == "m00.py:10: Why cost?\nSay.\n\nm00.py, removed line 10: Keep this."
    expect(page.locator(".comment")).to_have_count(0)
    expect(page.get_by_label("Message")).to_have_value("A draft")
    expect(page.locator(".file", has_text="m00.py")).to_be_in_viewport()


def test_a_comment_follows_its_line_through_a_turn_and_a_reload(page, ui, fake):
    session = fake("app")
    review(page, ui, session, changed("a.py", HUNKS))
    comment(page, "cost", "Why")
    twin = "@@ -9,0 +9,3 @@\n+def other():\n+    return cost + 1\n+\n"
    end_turn(session, changed("a.py", twin + HUNKS.replace("+9", "+12")))
    expect(page.get_by_label("Comment on a.py:13")).to_be_focused()
    page.keyboard.type(" not?")
    page.reload()
    expect(page.locator(".removed + .added + .comment textarea")).to_have_value("Why not?")
    assert sent(page, session) == "a.py:13: Why not?"


def test_a_comment_outlasts_its_line_and_its_file_until_it_is_deleted(page, ui, fake):
    session = fake("app")
    review(page, ui, session, changed("a.py", HUNKS))
    comment(page, "cost", "Why?")
    end_turn(session, changed("a.py", HUNKS.replace("cost", "fee")))
    expect(page.locator(".file .stray")).to_have_text("a.py:10 is not in this diff. It was: return cost + 1")
    end_turn(session)
    expect(page.locator(".overview .stray textarea")).to_have_value("Why?")
    page.get_by_label("Delete the comment").click()
    expect(page.locator(".stray")).to_have_count(0)
    expect(page.locator("#comments")).to_be_hidden()


def test_comments_stay_when_their_session_is_not_running(page, ui, fake):
    session = fake("app")
    review(page, ui, session, changed("a.py", HUNKS))
    comment(page, "cost", "Why?")
    session.close()
    expect(page.locator("#state")).to_have_text("Not running")
    page.get_by_role("button", name="Send comments").click()
    expect(page.locator("#notice")).to_have_text("Not sent: app is not running.")
    expect(page.locator(".comment textarea")).to_have_value("Why?")
