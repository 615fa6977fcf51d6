"""A card's answer is the one that the person chose, for a request that they could read."""

import pytest
from playwright.sync_api import expect

from tests.support.agent import until

QUESTION = {"question": "Size?", "options": [{"label": "Small"}, {"label": "Large"}]}
LONG_COMMAND = "echo first\n" + "echo more\n" * 80


def button(page, name):
    return page.locator(".approval").get_by_role("button", name=name, exact=True)


def test_enter_in_a_note_decides_nothing(page, ui, fake):
    session = fake("app")
    session.ask("1", "AskUserQuestion", "question", questions=[QUESTION])
    page.goto(ui.link)
    page.get_by_label("Large").check()
    page.get_by_label("Or a note").fill("Thanks!")
    page.keyboard.press("Enter")
    expect(page.locator(".approval [role=alert]")).to_contain_text("Choose Answer or Decline")
    button(page, "Answer").click()
    decision = {"decision": "allow", "answers": {"Size?": "Large"}, "message": "Thanks!"}
    assert until(lambda: session.actions) == [("POST", "/v1/approvals/1", decision)]


def test_a_request_can_be_read_in_a_small_window(page, ui, fake):
    session = fake("app")
    session.view |= {"permissionMode": "default", "costUsd": 1}
    more = {"rule": "Bash(echo:*)", "secrets": ["API_KEY"]}
    session.ask("1", more=more, command=LONG_COMMAND, description="Say things")
    page.goto(ui.link)
    for width, height in [(375, 553), (320, 568), (844, 390)]:
        page.set_viewport_size({"width": width, "height": height})
        for part in (page.locator(".request"), button(page, "Allow"), button(page, "Always allow")):
            expect(part).to_be_in_viewport(ratio=0.99)
        assert page.locator(".request").bounding_box()["height"] >= 90


def test_a_request_that_has_not_been_in_view_cannot_be_allowed(page, ui, fake):
    session = fake("app")
    session.ask("1", command=LONG_COMMAND)
    session.ask("2", command=f"rm -r src\n{LONG_COMMAND}")
    page.goto(ui.link)
    first, second = page.locator(".approval").nth(0), page.locator(".approval").nth(1)
    expect(first.get_by_role("button", name="Allow")).to_be_enabled()
    expect(second.get_by_role("button", name="Deny")).to_be_enabled()
    expect(second.get_by_role("button", name="Allow")).to_be_disabled()
    second.locator("h2").scroll_into_view_if_needed()
    expect(second.get_by_role("button", name="Allow")).to_be_enabled()


@pytest.mark.parametrize(
    ("winner", "notice"),
    [
        ("allow", "The request was allowed. Your “Deny” came too late."),
        ("deny", "The request was denied. Your “Allow” came too late."),
    ],
)
def test_two_answers_to_a_frozen_session_end_in_which_one_counted(page, ui, fake, winner, notice):
    session = fake("app")
    session.ask("1", command="ls")
    page.route("**/approvals/1", lambda route: route.fulfill(status=504, json={"error": "it is silent"}))
    page.goto(ui.link)
    for name in ("Allow", "Deny"):
        with page.expect_response("**/approvals/1"):
            button(page, name).click()
        expect(page.locator(".approval [role=alert]")).to_contain_text("may yet arrive")
    session.withdraw("1", winner)
    expect(page.locator("#notice")).to_have_text(notice)


def test_the_mode_and_the_life_of_a_rule_are_shown(page, ui, fake):
    session = fake("app")
    session.view |= {"permissionMode": "acceptEdits"}
    session.ask("1", more={"rule": "Bash(ls:*)"}, command="ls")
    page.goto(ui.link)
    expect(page.locator("#mode")).to_have_text("Accepts edits")
    expect(page.locator(".always small")).to_have_text("until Claude Code exits")


def test_a_rule_says_what_it_allows_and_can_be_saved(page, ui, fake):
    session = fake("app")
    effects = {"ruleEffect": "Allows <b>ls</b> for now.", "saveEffect": "Allows ls for good."}
    session.ask("1", more={"rule": "Bash(ls:*)"} | effects, command="ls")
    page.goto(ui.link)
    expect(page.locator(".always small")).to_have_text(list(effects.values()))
    with page.expect_request(lambda request: request.url.endswith("/approvals/1")) as sent:
        button(page, "Save for the repository").click()
    assert sent.value.post_data_json == {"decision": "allow", "always": True, "save": True, "message": ""}


def test_a_form_explains_its_fields_and_wants_only_the_required_ones(page, ui, fake):
    session = fake("app")
    name = {"question": "Name", "description": "On the label", "required": True, "options": []}
    fields = [name, QUESTION | {"required": False}]
    session.ask("1", "mcp__shop", "question", server="shop", requestedSchema={}, questions=fields)
    page.goto(ui.link)
    expect(page.locator(".approval h2")).to_have_text("shop has a question")
    expect(page.locator("legend")).to_have_text(["NameOn the label", "Size? (optional)"])
    page.get_by_label("Your own answer").first.fill("Ada")
    button(page, "Answer").click()
    assert until(lambda: session.actions)[0][2]["answers"] == {"Name": "Ada", "Size?": ""}
