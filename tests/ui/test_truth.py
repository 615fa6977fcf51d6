"""What the page says has happened."""

from playwright.sync_api import expect

from tests.support import disguises
from tests.transcript import made as records
from tests.ui.made import asked, end, result, said, start, tool_call, turn, use
from wrapper.protocol.events import RETRY_OPENING
from wrapper.text.escaping import neutralise


def test_an_ended_session_shows_all_its_history(page, ui, fake):
    session = fake("app")
    fake("other").close()
    session.emit(start(), said("seen"))
    page.goto(f"{ui.link}")
    expect(page.locator(".answer")).to_have_text(["seen"])
    page.keyboard.press("]")
    expect(page.locator("#doubt")).to_have_text("This may not be all: other has no journal.")
    session.emit(said("missed"), use("1", "Bash", {"command": "make"}))
    session.die()
    expect(page.locator("nav .dead")).to_have_count(2)
    page.keyboard.press("[")
    for _ in range(2):
        expect(page.locator(".answer")).to_have_text(["seen", "missed"])
        expect(page.locator(".call .status")).to_have_text("no result")
        expect(page.locator(".note")).to_have_text("The session ended in the middle of this turn.")
        expect(page.locator("#doubt")).to_be_empty()
        page.reload()


def test_claudes_own_words_are_not_shown_as_a_prompt(page, ui, fake):
    note = "[Request interrupted by user]"
    events = records.parse(records.user("u1", "Build it") + records.user("u2", note))
    fake("app").emit(*(event | {"seq": seq} for seq, event in enumerate(events, 1)))
    page.goto(ui.link)
    expect(page.locator(".aside")).to_contain_text(["Claude Code"])
    expect(page.locator(".aside")).to_contain_text([note])
    expect(page.locator(".prompt")).to_have_count(1)


def test_calls_and_tasks_end_as_they_did(page, ui, fake):
    def errand(key):
        return use(key, "Agent", {"description": "Look", "prompt": "Same words."})

    def shell(key):
        return tool_call(key, "Bash", {"command": key}, "", task={"id": key, "status": "running"})

    session = fake("app")
    statuses = page.locator(".call .status")
    session.emit(start(), errand("1"), errand("2"))
    # The second call's subagent speaks first, and only the results tell.
    session.emit(asked("Same words.", agent_id="B"), asked("Same words.", agent_id="A"))
    session.emit(*(result(key, "", task={"id": agent, "status": "running"}) for key, agent in ("1A", "2B")))
    session.emit(*shell("fails"), *shell("passes"), *shell("serves"))
    page.goto(ui.link)
    expect(page.locator(".agent")).to_have_text(["Subagent · Look (2)", "Subagent · Look"])
    expect(statuses).to_have_text(["in the background"] * 5)

    reports = [{"id": "A", "status": "failed"}, {"id": "fails", "status": "failed"}]
    session.emit(asked("<news>", injected=True, tasks=[*reports, {"id": "passes", "status": "completed"}]))
    session.emit(
        start("queued"),
        end("queued", "cancelled", duration_ms=0),
        end(failure="interrupted", tasks=[{"id": "B", "status": "killed"}]),
    )
    expect(page.locator(".turn, .note, .end")).to_contain_text(["Turn 1", "never ran", "Interrupted"])
    expect(page.locator(".turn")).to_have_count(1)
    expect(statuses).to_have_text(["failed", "stopped", "failed", "", "in the background"])

    session.emit(start("u"), use("3", "Bash", {"command": "slow"}, turn_id="u"))
    session.emit({"action": "session_state", "state": "booting"}, end("u", "crashed"))
    session.emit(result("3", "It was cut off.", True, turn_id=""))
    expect(statuses).to_have_text(["failed", "stopped", "failed", "", "cut off", "failed"])


def test_a_failed_turn_is_no_success_and_the_browser_is_told(page, ui, fake):
    fake("app")
    session = fake("other")
    session.view |= {"turnsCompleted": 0}
    page.add_init_script(
        """window.raised = [];
        window.Notification = class {
          static permission = "default";
          static async requestPermission() { this.permission = "granted"; }
          constructor(title, { body }) { raised.push([title, body]); }
        };"""
    )
    page.goto(ui.link)
    expect(page.locator("nav .activity")).to_have_text(["Ready", "Ready"])
    page.get_by_role("button", name="Notifications").click()
    session.view |= {"turnsCompleted": 1, "lastFailure": "api_error"}
    expect(page).to_have_title("other failed · ccw")
    expect(page.locator("nav .activity")).to_have_text(["Ready", "Failed: API error"])
    session.ask("1", command="ls", more={"summary": "ls"})
    expect(page).to_have_title("(1) other needs you · ccw")
    assert page.evaluate("raised") == [["other: Failed: API error", ""], ["other: Wants to use Bash", "ls"]]


def test_hidden_characters_are_marked_as_in_a_terminal(page, ui, fake):
    session = fake("app")
    session.ask("1", command="mv \u200f1 2; mv \u05d0 3 4\r\necho \\\r\nls")
    page.goto(ui.link)
    expect(page.locator(".approval .unseen")).to_have_text(["U+200F", "U+000D"])
    lefts = page.locator(".request .body").evaluate(
        """(body) => [..."1234"].map((digit) => {
          const node = [...body.childNodes].find((node) => node.data?.includes(digit));
          const range = new Range();
          range.setStart(node, node.data.indexOf(digit));
          range.setEnd(node, node.data.indexOf(digit) + 1);
          return range.getBoundingClientRect().left;
        })"""
    )
    assert lefts == sorted(lefts)

    texts = [f"a{hidden}b" for hidden in disguises.hidden_characters()]
    texts += [*disguises.ORDINARY, *disguises.ONLY_IN_PROSE, *disguises.DISGUISED]
    for exact in (False, True):
        counts = page.evaluate(
            """async ([texts, exact]) => {
              const { splitAtUnseen } = await import("./model/invisible_chars.js");
              return texts.map((text) => splitAtUnseen(text, exact).length >> 1);
            }""",
            [texts, exact],
        )
        assert counts == [neutralise(text, exact=exact).count("\\") for text in texts]


def test_summaries_and_failures_show_only_their_rows(page, ui, fake):
    session = fake("app")
    rows = page.locator(".row")
    edit = {"file_path": "/srv/app/a.py", "old_string": "x", "new_string": "y\nz"}
    work = [
        said("Let me look."),
        *tool_call("1", "Edit", edit, "Done."),
        *tool_call("2", "Edit", edit | {"file_path": "/srv/app/b.py"}, "No match.", is_error=True),
        *tool_call("3", "Edit", edit, "Done."),
    ]
    session.emit(*turn("t", asked("Fix it."), *work, said("Fixed."), final_text="Fixed.", cost_usd=0.25))
    session.emit(*turn("u", asked("Thanks."), said("Welcome.")))
    page.goto(ui.link)
    page.get_by_role("button", name="Summaries").click()
    expect(rows).to_contain_text(["Turn 1", "Fix it.", "b.py", "Fixed.", "Done", "Turn 2"])
    expect(rows).to_have_count(9)
    expect(page.locator(".end").first).to_have_text("a.py+4\u22122Done1 failure$0.251.0s")
    page.get_by_role("button", name="Turn 1").click()
    expect(rows).to_have_count(12)

    page.get_by_role("button", name="Failures").click()
    expect(rows).to_have_count(2)
    expect(page.locator(".call")).to_have_text("Editb.pyfailed")
    page.get_by_role("searchbox").fill("let me")
    expect(page.locator(".current mark")).to_have_text("Let me")


def test_live_words_give_way_to_the_stored_ones(page, ui, fake):
    session = fake("app")
    answers = page.locator(".answer")
    session.emit(start(), said("Before."))
    page.goto(ui.link)
    expect(answers).to_have_text(["Before."])
    session.write_live("One **bold")
    expect(page.locator(".live")).to_have_text("One **bold")
    session.write_live("** block.")
    expect(page.locator(".live strong")).to_have_text("bold")
    session.write_live("The next")
    session.emit(said("One **bold** block."))
    expect(answers).to_have_text(["Before.", "One bold block.", "The next"])
    session.emit(end(failure="api_error"))
    expect(answers).to_have_text(["Before.", "One bold block."])


def test_a_retry_does_not_double_the_live_words(page, ui, fake):
    session = fake("app")
    session.emit(start(), asked("Count."))
    page.goto(ui.link)
    expect(page.locator(".prompt")).to_be_visible()
    session.write_live("One two")
    session.write_live("", restart=True)
    session.write_live(" three", retry_text="One two three")
    expect(page.locator(".live")).to_have_text(["One two three"])


def test_a_failed_task_shows_its_cause_at_its_call(page, ui, fake):
    errand = {"description": "Look", "prompt": "Look."}
    launch = {"task": {"id": "A", "status": "running"}, "summary": "runs in the background"}
    reports = [
        {"id": "A", "status": "failed", "cause": "API Error: 529"},
        {"id": "B", "status": "failed", "cause": "It failed.", "exit_code": 3, "output": "boom"},
    ]
    fake("app").emit(
        *tool_call("1", "Agent", errand, "Async agent launched successfully.", **launch),
        *tool_call("2", "Bash", {"command": "make"}, "It runs.", task={"id": "B", "status": "running"}),
        asked("<news>", injected=True, tasks=reports),
    )
    page.goto(ui.link)
    expect(page.locator(".call .status")).to_have_text(["failed", "failed with exit code 3"])
    expect(page.locator(".call .error")).to_have_text(["API Error: 529", "It failed. boom"])


def test_an_api_error_and_a_stop_each_take_one_row(page, ui, fake):
    stop = {"is_error": True, "stop_reason": "budget", "summary": "stopped: the turn reached a cost cap"}
    stopped = tool_call("1", "Bash", {"command": "make"}, "The user doesn't want to proceed.", **stop)
    marker = asked("[Request interrupted by user for tool use]", injected=True)
    fake("app").emit(
        *turn("t", said("API Error: 400", injected=True), failure="api_error", error="API Error: 400"),
        *turn("u", *stopped, marker, failure="budget", error="$1 is spent"),
    )
    page.goto(ui.link)
    expect(page.locator(".row:not(.turn)")).to_have_text(
        [
            "Failed: API error1.0sAPI Error: 400",
            "Bashmakestopped at the cost cap",
            "Stopped at the cost cap1.0s$1 is spent",
        ]
    )


def test_a_turn_has_one_cost_with_its_tokens_on_hover_and_a_guess_says_so(page, ui, fake):
    session = fake("app")
    usage = {"input_tokens": 1200, "output_tokens": 30}
    session.emit(*turn("t", cost_usd=0.25, usage=usage), *turn("u", cost_usd=1.25, unknown_price=True))
    session.view |= {"costUsd": 1.5, "contextPercent": 42, "unknownPrice": True}
    page.goto(ui.link)
    expect(page.locator(".spent")).to_have_text(["$0.25", "~$1.25"])
    expect(page.locator(".spent").first).to_have_attribute("title", "1.2k input · 30 output")
    expect(page.locator("#cost, #context")).to_have_text(["~$1.50", "~42% of context"])


def test_each_run_of_the_check_is_a_row(page, ui, fake):
    def run(key, passed, text):
        ids = {"turn_id": "t", "tool_use_id": key, "attempt": 1}
        ended = {"passed": passed, "text": text, "duration_ms": 5, "msg": "the check ended"}
        return [
            {"action": "verify_start", "command": "make test", **ids},
            {"action": "verify_end", **ids, **ended},
        ]

    fake("app").emit(start(), *run("1", False, "1 failed"), *run("2", True, "ok"), run("3", True, "")[0])
    page.goto(ui.link)
    expect(page.locator(".call")).to_contain_text(["make test"] * 3)
    expect(page.locator(".call .status")).to_have_text(["failed", "", "running"])


def test_what_ccw_sends_back_after_a_failed_check_is_no_prompt(page, ui, fake):
    fake("app").emit(*turn("t", asked("Fix it"), said("Done."), asked(f"{RETRY_OPENING} It exited with 1.")))
    page.goto(ui.link)
    page.get_by_role("button", name="The failure goes back to the model").click()
    expect(page.locator(".aside .details")).to_contain_text("It exited with 1.")
    expect(page.locator(".prompt")).to_have_text(["Fix it"])
