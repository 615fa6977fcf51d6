"""An action hits only what the person meant."""

from playwright.sync_api import expect

from tests.support.agent import remove_at_once, until
from tests.ui.made import asked, end, start, turn
from tests.ui.support import Ui

# Presses each Allow button in the very moment that it appears, which a test's own mouse is too slow for.
PRESS_AT_ONCE = """() => new MutationObserver((changes) => {
  for (const { addedNodes } of changes) for (const card of addedNodes) {
    const button = card.querySelector(".primary");
    button.dispatchEvent(new PointerEvent("pointerdown", { bubbles: true }));
    button.dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 1 }));
  }
}).observe(document.querySelector("#approvals"), { childList: true })"""


def allow_in(page, text):
    return page.locator(".approval", has_text=text).get_by_role("button", name="Allow", exact=True)


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_cards_hold_still_and_take_no_click_at_once(page, ui, fake):
    session = fake("app")
    session.ask("first", command="ls")
    page.goto(ui.link)
    expect(allow_in(page, "ls")).to_be_enabled()
    spot = centre(allow_in(page, "ls"))
    page.mouse.move(*spot)
    page.evaluate(PRESS_AT_ONCE)
    session.ask("second", command="rm -r src")
    session.ask("third", command="rm -r docs")
    expect(allow_in(page, "docs")).to_be_enabled()
    assert centre(allow_in(page, "ls")) == spot and session.actions == []

    # The next card takes the place of an answered one, but not the rest of its double click.
    page.mouse.dblclick(*spot)
    expect(page.locator(".approval")).to_have_count(2)
    expect(allow_in(page, "src")).to_be_enabled()
    assert centre(allow_in(page, "src")) == spot

    # One that is answered elsewhere keeps its place while the pointer is there.
    session.withdraw("second")
    expect(page.locator(".approval.closed")).to_contain_text("has closed")
    page.mouse.click(*spot)
    page.mouse.move(0, 0)
    expect(page.locator(".approval")).to_have_count(1)
    assert [path for _, path, _ in session.actions] == ["/v1/approvals/first"]


def test_the_list_of_sessions_holds_still_under_the_pointer(page, ui, fake):
    fake("a")
    later = fake("b")
    page.goto(ui.link)
    link = page.locator("nav a[href$='=a']")
    link.hover()
    place = link.bounding_box()
    later.ask("1", command="ls", more={"summary": "ls"})
    expect(page.locator("#tally")).to_have_text("1 needs you")
    assert link.bounding_box() == place
    page.mouse.move(600, 300)
    expect(page.locator("nav .name")).to_have_text(["b", "a"])


def test_typing_stays_text_when_its_card_closes(page, ui, fake):
    session, other = fake("app"), fake("other")
    other.run_turn("t")
    session.ask("1", command="ls")
    words, box = "n] mX and more", page.get_by_label("Message")
    page.goto(ui.link)
    page.get_by_label("Reason for denying").fill("Use ")
    session.withdraw("1")
    expect(page.locator(".approval")).to_contain_text("has closed")
    page.keyboard.type(f"{words}\n")
    box.click()
    expect(box).to_have_value(f"Use {words}")
    expect(page.locator(".approval")).to_have_count(0)
    assert session.actions == other.actions == []


def test_typing_stays_text_when_its_session_goes(page, ui, fake):
    session, other = fake("app"), fake("other")
    other.run_turn("t")
    words, box = "n] mX and more", page.get_by_label("Message")
    page.goto(ui.link)
    box.click()
    session.die()
    expect(page.locator("#state")).to_have_text("Not running")
    page.keyboard.type(f"{words}\n")
    expect(page.locator("#notice")).to_have_text("Not sent: app is not running.")
    remove_at_once(session.where.path)
    expect(page.locator("#advice")).to_contain_text("removed")
    page.keyboard.type(f"{words}\n")
    expect(box).to_have_value(words * 2)

    # With no field in focus, prose still sets off nothing.
    page.keyboard.press("Escape")
    page.keyboard.type(f"so {words}\n")
    expect(page.locator("#name")).to_have_text("app")
    assert session.actions == other.actions == []


def test_a_restart_takes_back_the_notice_that_nothing_runs(page, ui, fake):
    session = fake("app")
    page.goto(ui.link)
    expect(page.locator("#state")).to_have_text("Ready")
    session.die()
    expect(page.locator("#state")).to_have_text("Not running")
    page.get_by_label("Message").fill("Go on")
    page.get_by_label("Message").press("Enter")
    expect(page.locator("#notice")).to_have_text("Not sent: app is not running.")
    fake("app")
    expect(page.locator("#notice")).to_have_text("")
    expect(page.get_by_label("Message")).to_have_value("Go on")


def test_one_gesture_is_one_action_on_the_turn_that_was_shown(page, ui, fake):
    session = fake("app")
    session.run_turn("one")
    page.goto(ui.link)
    page.get_by_label("Message").fill("go left")
    page.get_by_role("button", name="Steer").dblclick()
    expect(page.locator("#pending li")).to_contain_text("not read yet")
    session.emit(start("one"), asked("begin", turn_id="one"), asked("go left", turn_id="one"))
    expect(page.locator("#pending li")).to_have_count(0)

    page.keyboard.press("Escape")
    page.keyboard.down("X")
    until(lambda: len(session.actions) == 2)
    session.view |= {"turnId": "two", "activity": "compacting"}
    expect(page.locator("#state")).to_have_text("Compacting")
    expect(page.get_by_role("button", name="Interrupt")).to_be_enabled()
    for _ in range(3):
        page.keyboard.down("X")  # still held
    page.keyboard.up("X")
    page.get_by_label("Message").fill("last")
    page.keyboard.press("Enter")
    until(lambda: session.actions[-1][0] == "POST")
    assert [(verb, path.partition("/steers")[0]) for verb, path, _ in session.actions] == [
        ("PUT", "/v1/messages/one"),
        ("DELETE", "/v1/messages/one"),
        ("POST", "/v1/messages"),
    ]


def test_words_that_come_back_wait_beside_a_box_that_is_in_use(page, ui, fake):
    session = fake("app")
    page.goto(ui.link)
    page.get_by_label("Message").fill("last")
    page.keyboard.press("Enter")
    until(lambda: session.actions)
    page.get_by_label("Message").fill("a new thought")
    session.emit(start("accepted"), end("accepted", "not_delivered"))
    expect(page.locator("#pending li")).to_contain_text("before Claude read")
    expect(page.get_by_label("Message")).to_have_value("a new thought")
    page.get_by_role("button", name="Edit").click()
    expect(page.get_by_label("Message")).to_have_value("a new thought\n\nlast")


def test_forms_and_drafts_outlast_a_switch_and_a_reload(page, ui, fake):
    session = fake("app")
    fake("other")
    question = {
        "question": "Sizes?",
        "multiSelect": True,
        "options": [{"label": "Small"}, {"label": "Large"}],
    }
    session.ask("1", "AskUserQuestion", "question", questions=[question])
    page.goto(ui.link)
    page.get_by_label("Large").check()
    page.get_by_label("Your own answer").fill("Huge")
    page.get_by_label("Or a note").fill("In blue.")
    page.get_by_label("Message").fill("a draft")
    for name in ("other", "app"):
        page.locator(f"nav a[href$='={name}']").click()
        expect(page.locator("#name")).to_have_text(name)
    expect(page.get_by_label("Large")).to_be_checked()
    page.reload()
    expect(page.get_by_label("Message")).to_have_value("a draft")
    page.get_by_role("button", name="Answer").click()
    expect(page.locator(".approval, #pending li")).to_have_count(0)
    decision = {"decision": "allow", "answers": {"Sizes?": "Large, Huge"}, "message": "In blue."}
    assert session.actions == [("POST", "/v1/approvals/1", decision)]


def test_an_old_link_breaks_only_its_own_tab(page, ui, fake, tmp_path):
    session = fake("app")
    ui.stop()
    again = Ui(tmp_path, "--port", str(ui.port))
    try:
        page.goto(again.link)
        expect(page.locator("#name")).to_have_text("app")
        old = page.context.new_page()
        old.goto(ui.link)
        expect(old.locator("#link")).to_contain_text("needs the link")
        page.bring_to_front()
        page.reload()
        page.get_by_label("Message").fill("hello")
        page.keyboard.press("Enter")
        until(lambda: session.actions)
        expect(page.locator("#link")).to_be_hidden()
        expect(old.locator("#link")).to_be_visible()
    finally:
        again.stop()


def test_a_card_shows_that_more_follows(page, ui, fake):
    session = fake("app")
    more, area = page.locator(".request + .more"), page.locator(".request")
    page.set_viewport_size({"width": 375, "height": 667})
    session.ask("1", command=f"echo {'word ' * 2500}; rm -r src")
    page.goto(ui.link)
    expect(more).to_be_in_viewport(ratio=1)
    for part in (allow_in(page, "echo"), page.locator(".approval h2")):
        expect(part).to_be_in_viewport(ratio=1)
    area.evaluate("(area) => area.scrollTo(0, 1e6)")
    while "rm -r src" not in area.inner_text():  # the end of one part is not the end
        more.click()
    area.evaluate("(area) => area.scrollTo(0, 1e6)")
    expect(more).to_be_hidden()


def test_a_card_shows_what_is_at_stake(page, ui, fake):
    session = fake("app")
    page.goto(ui.link)
    stakes = {"overwrites": True, "secrets": ["API_KEY"], "rule": "Edit(src/**)"}
    session.ask("2", "Write", more=stakes, file_path="src/a.py", content="new\n")
    expect(page.locator(".approval .warning")).to_contain_text(["overwrites", "API_KEY"])
    expect(page.locator(".always .rule")).to_have_text("Edit(src/**)")
    expect(page.locator(".approval .added")).to_have_count(0)
    page.get_by_role("button", name="Always allow").click()
    assert until(lambda: session.actions)[0][2] == {"decision": "allow", "always": True, "message": ""}


def test_a_cancel_that_comes_as_its_message_starts_says_so(page, ui, fake):
    session = fake("app")
    session.run_turn("t")
    started = {"turnId": "accepted", "state": "running", "startedAt": "2027-01-01T10:00:00Z"}
    page.route("**/messages/accepted", lambda route: route.fulfill(status=202, json=started))
    page.goto(ui.link)
    page.get_by_label("Message").fill("deploy it")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Cancel").click()
    notice = "Too late to cancel: that message had just started, and is being interrupted."
    expect(page.locator("#notice")).to_have_text(notice)
    session.emit(*turn("accepted", asked("deploy it"), failure="interrupted"))
    expect(page.locator("#pending li")).to_have_count(0)
    expect(page.get_by_label("Message")).to_have_value("")
