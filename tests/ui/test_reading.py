"""Markdown, output, search, selections and the reading place."""

from playwright.sync_api import expect

from tests.ui.made import said, tool_call

ANSWER = """\
## Steps

1. Run *this*:

   ```sh
   if true; then
     make
   fi
   ```
2. See [the guide](https://example.com/a_b).

| Test | Means |
|---|--:|
| `a || b` | either |

````md
```py
**kept**
```
````
"""


def test_markdown_is_drawn_and_code_is_copied(page, ui, fake):
    fake("app").emit(said(ANSWER))
    page.goto(ui.link)
    page.evaluate("() => { navigator.clipboard.writeText = async (text) => (window.copied = text) }")
    answer, code = page.locator(".answer"), ["if true; then\n  make\nfi", "```py\n**kept**\n```"]
    expect(answer.locator("h2, ol em, td")).to_have_text(["Steps", "this", "a || b", "either"])
    expect(answer.locator("li").last).to_have_text("See the guide (https://example.com/a_b).")
    expect(answer.locator(".code-keyword")).to_have_text(["if", "then", "fi"])
    assert answer.locator("pre").all_text_contents() == code
    for button, text in zip(answer.get_by_role("button", name="Copy", exact=True).all(), code, strict=True):
        button.click()
        expect(button).to_have_attribute("data-outcome", "Copied")
        assert page.evaluate("copied") == text
    answer.get_by_role("button", name="Copy the answer").click()
    assert page.evaluate("copied") == ANSWER


def test_output_and_lists_are_readable_and_search_finds_what_is_shown(page, ui, fake):
    todos = [{"content": "Read", "status": "completed"}, {"content": "Write", "status": "in_progress"}]
    fake("app").emit(
        *tool_call(
            "1", "Bash", {"command": "test"}, "\x1b[1;31m2 tests\x1b[0m failed\x1b[K \x1b[8;38;2;1;31;1mhere"
        ),
        *tool_call("2", "TodoWrite", {"todos": todos}, "Noted."),
        *tool_call("4", "TaskCreate", {"subject": "Test", "description": "All of it"}, "Task #7 created"),
        *tool_call("5", "TaskUpdate", {"taskId": "7", "status": "completed"}, "Updated"),
        *tool_call("3", "Ask", {"questions": [{"question": "Why?", "options": ["a", "b"]}]}, "Because."),
        said("Now call `load_all(*paths)` **twice**,\nand [stop](x)."),
    )
    page.goto(ui.link)
    search, marks = page.get_by_role("searchbox"), page.locator(".current .section mark")
    expect(page.locator(".gist")).to_contain_text(["1 of 2 done · Write", "☐ Test", "☑ Test"])
    assert page.locator(".todos").inner_text() == "☑ Read\n▶ Write"
    page.locator(".summary").last.click()
    assert (
        page.locator(".fields").inner_text()
        == "questions:\n  - question: Why?\n    options:\n      - a\n      - b"
    )

    search.fill("tests failed")
    expect(marks).to_have_text(["tests", " failed"])
    expect(page.locator(".current .output")).to_have_text("2 tests failed here")
    expect(page.locator(".output :is(.red, .bold)")).to_have_text(["2 tests"])
    search.fill("call load_all(*paths) twice, and stop")
    expect(page.locator(".current code mark")).to_have_text("load_all(*paths)")
    assert "".join(marks.all_text_contents()) == "call load_all(*paths) twice,\nand stop"
    search.press("Escape")
    expect(page.locator("mark, .current")).to_have_count(0)
    expect(search).to_have_value("")


def test_a_long_selection_and_the_reading_place_are_kept(page, ui, fake):
    def row(number):
        return page.get_by_text(f"Note {number}.", exact=True)

    def scroll_to(number):
        while not row(number).count():
            page.locator("#timeline").evaluate(
                "(list) => { list.scrollTop += 1500; return new Promise(requestAnimationFrame); }"
            )
        row(number).scroll_into_view_if_needed()

    session = fake("app")
    fake("other").emit(said("Elsewhere."))
    session.emit(*(said(f"Note {number}.") for number in range(600)))
    page.goto(ui.link)
    expect(row(599)).to_be_in_viewport()
    page.locator("#timeline").press("Home")
    row(1).click(position={"x": 1, "y": 5})
    scroll_to(200)
    row(200).click(modifiers=["Shift"])
    scroll_to(400)
    session.emit(said("Later."))
    assert page.evaluate("getSelection().toString().match(/\\d+/g)") == [str(n) for n in range(1, 201)]

    place = row(400).bounding_box()
    page.keyboard.press("]")
    expect(page.locator(".row")).to_have_text(["Elsewhere."])
    page.keyboard.press("[")
    for _ in range(2):
        expect(row(400)).to_be_in_viewport()
        assert abs(row(400).bounding_box()["y"] - place["y"]) < 2
        page.reload()
