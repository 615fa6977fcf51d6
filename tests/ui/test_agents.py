"""The page with live agents on the real claude."""

import json
import signal
import subprocess

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.agent import GATE, Agent, until
from wrapper.scripted.script import call, script

pytestmark = pytest.mark.slow

ASKS = ("--permission-mode", "manual", "--allowedTools", "Agent")
SECRET = "pl4nted-" + "Zq8xV2mN7rT5wK"


@pytest.fixture
def other(tmp_path, model):
    other = Agent(tmp_path, model, "other")
    yield other
    other.close()


def send(page, text):
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")


def test_the_keyboard_alone_allows_and_denies_for_the_agent_that_waits(page, ui, fake, other):
    names, request = page.locator("nav .name"), page.locator(".approval")
    page.goto(ui.link)
    expect(page.get_by_text("No sessions yet")).to_be_visible()
    fake("agent")
    other.start(claude=ASKS)
    expect(names).to_have_text(["agent", "other"])

    turn = other.submit(script(call("Bash", command="touch yes"), call("Bash", command="touch no")))
    expect(names).to_have_text(["other", "agent"])
    expect(page).to_have_title("(1) other needs you · ccw")
    page.keyboard.press("n")
    expect(request).to_contain_text("touch yes")
    expect(request.get_by_role("button", name="Allow", exact=True)).to_be_enabled()
    for key in ("a", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(request).to_contain_text("touch no")
    expect(request.get_by_role("button", name="Allow", exact=True)).to_be_enabled()
    for key in ("a", "Tab", "Tab", "Tab", *"Not that.", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    assert other.result(turn)["state"] == "complete"
    assert [file.name for file in other.work.iterdir()] == ["yes"]
    expect(page.locator(".call .status")).to_have_text(["allowed", "denied"])
    page.locator(".call .summary").last.press("Enter")
    expect(page.locator(".call .error")).to_contain_text("Not that.")
    expect(page).to_have_title("other · ccw")


def test_always_allow_covers_the_next_call_and_the_header_adds_both_up(page, ui, agent):
    request = page.locator(".approval")
    agent.start(claude=ASKS)
    page.goto(ui.link)
    turn = agent.submit(script(*[call("Bash", command="python3 -c pass")] * 2))
    expect(request.locator(".rule")).to_contain_text("Bash(python3")
    request.get_by_role("button", name="Always allow").click()
    assert agent.result(turn)["state"] == "complete"
    expect(page.locator("#mode, #usage")).to_have_text(["Asks first", "1 turn · 390 tokens"])
    expect(page.locator("#cost")).to_contain_text("$")


def test_a_queued_message_follows_an_interrupt_and_the_history_outlasts_a_restart(page, ui, agent):
    agent.start()
    page.goto(ui.link)
    send(page, script(call("Bash", command="sleep 600")))
    expect(page.locator("#state")).to_have_text("Running Bash")
    expect(page.get_by_label("Message")).to_have_value("")
    send(page, "afterwards")
    expect(page.locator(".outcome")).to_have_text("1 queued")
    page.get_by_role("button", name="Interrupt", exact=True).click()
    expect(page.locator(".end strong")).to_have_text(["Interrupted", "Done"])
    expect(page.locator(".call .status")).to_have_text("interrupted")

    agent.stop(signal.SIGKILL)
    expect(page.locator("#advice")).to_contain_text("ccw start agent")
    agent.start()
    expect(page.get_by_role("button", name="Send", exact=True)).to_be_enabled()
    send(page, "back again")
    expect(page.locator(".end strong")).to_have_text(["Interrupted", "Done", "Done"])
    expect(page.locator(".answer", has_text="You said")).to_contain_text(["afterwards", "back again"])
    expect(page.locator(".prompt")).to_have_count(3)


def test_a_question_and_a_plan(page, ui, agent):
    def question(text, *labels, many=False):
        options = [{"label": label, "description": f"About {label}"} for label in labels]
        return {"question": text, "header": "Pick", "options": options, "multiSelect": many}

    plans = agent.work / "plans"
    agent.user_settings({"plansDirectory": "plans"})
    agent.start(claude=("--permission-mode", "plan"))
    request = page.locator(".approval")
    page.goto(ui.link)
    questions = [question("Colour?", "Red", "Blue"), question("Sizes?", "S", "M", "L", many=True)]
    send(page, script(call("AskUserQuestion", questions=questions)))
    request.get_by_label("About Blue").check()
    request.get_by_role("button", name="Answer").click()
    expect(request.get_by_role("alert")).to_have_text("Each question needs an answer.")
    request.get_by_label("About S").check()
    request.get_by_label("About L").check()
    request.get_by_label("Your own answer").last.fill("XXL")
    page.keyboard.press("Enter")
    answer = agent.event(stream_type="tool_result")["content"]
    assert '"Colour?"="Blue"' in answer and '"Sizes?"="S, L, XXL"' in answer
    expect(page.locator(".call .status")).to_have_text("answered")

    # claude names the plan's file in its instructions to the model.
    told = json.dumps(agent.model.requests[-1]["messages"])
    file = f"{plans}/{told.partition(f'{plans}/')[2].partition('.md')[0]}.md"
    plan = call("Write", file_path=file, content="# The plan\n\nPaint it **blue**.\n")
    turn = agent.submit(script(plan, call("ExitPlanMode"), call("ExitPlanMode")), queue=True)
    expect(request.locator(".prose :is(h1, strong)")).to_have_text(["The plan", "blue"])
    request.get_by_label("What should change?").fill("Two coats.")
    request.get_by_role("button", name="Keep planning").click()
    until(lambda: len(agent.events(action="approval_request")) == 3)
    expect(request.get_by_label("What should change?")).to_have_value("")
    request.get_by_label("What should change?").fill("Mind the floor.")
    request.get_by_role("button", name="Approve plan").click()
    assert agent.result(turn)["state"] == "complete"
    assert "Mind the floor." in json.dumps(agent.model.requests[-1]["messages"])
    refused, approved = agent.events(stream_type="tool_result", tool="ExitPlanMode")
    assert "Two coats." in refused["content"] and not approved["is_error"]


def test_hostile_text_stays_text_in_every_kind_of_row(page, ui, agent):
    hostile = "<img src=x onerror=alert(1)><script>alert(2)</script> [a](javascript:alert(3)) ![b](/c.png)"
    file = str(agent.work / "page.html")
    agent.model.scripts["errand"] = [{"text": f"The key is {SECRET}."}]
    agent.model.scripts["begin"] = [
        {"thinking": hostile, "text": hostile} | call("Write", file_path=file, content=f"one\n{hostile}\n"),
        call("Edit", file_path=file, old_string="one\n<img", new_string="two\n<img"),
        call("Bash", command=f"touch '{hostile[:28]}' # \u202eevil", description=hostile),
        call("Agent", description=hostile[:28], prompt="An errand."),
    ]
    agent.start(env={"DEPLOY_TOKEN": SECRET}, claude=ASKS)
    requested, request = [], page.locator(".approval")
    page.on("request", lambda sent: requested.append((sent.url, sent.resource_type, sent.headers)))
    page.set_viewport_size({"width": 1280, "height": 2000})
    page.goto(ui.link)
    send(page, f"begin {hostile}")

    expect(request.locator(".added")).to_have_text(["one", hostile])
    request.get_by_role("button", name="Allow", exact=True).click()
    expect(request.locator(".line")).to_have_text(["one", "two", "<img"])
    expect(request.locator(".removed")).to_have_text("one")
    request.get_by_role("button", name="Allow", exact=True).click()
    expect(request.locator(".unseen")).to_have_text("U+202E")
    expect(request).to_contain_text(hostile)
    request.get_by_role("button", name="Deny").click()
    expect(page.locator(".end strong")).to_have_text("Done")

    expect(page.locator(".prompt")).to_have_text(f"begin {hostile}")
    expect(page.locator(".answer").first).to_have_text(hostile)
    expect(page.locator(".call .added")).to_have_text(["one", hostile, "two"])
    expect(page.locator(".subagent .agent").first).to_have_text(f"Subagent · {hostile[:28]}")
    expect(page.locator(".subagent .masked")).to_have_text("[REDACTED:DEPLOY_TOKEN]")
    for summary in page.locator(".summary").all():
        if summary.get_attribute("aria-expanded") == "false":
            summary.click()
    assert page.locator("main").locator("img, script, a").count() == 0
    assert SECRET not in page.content()
    for url, kind, headers in requested:
        assert url.startswith(ui.origin) and ui.token not in url and not headers.get("referer")
        assert kind != "image" or url.endswith("icon.svg")


def test_live_words_are_masked_and_go_at_an_interrupt(page, ui, agent):
    agent.start(env={"DEPLOY_TOKEN": SECRET})
    page.goto(ui.link)
    words = f"Slowly, {SECRET} and " + "so on " * 400
    agent.model.scripts["ramble"] = [{"text": words, "pace": 40}]
    send(page, "ramble")
    expect(page.locator(".live .masked")).to_have_text("[REDACTED:DEPLOY_TOKEN]")
    page.get_by_role("button", name="Interrupt", exact=True).click()
    expect(page.locator(".end strong")).to_have_text(["Interrupted"])
    expect(page.locator(".live")).to_have_count(0)

    send(page, "/context")
    expect(page.locator(".end strong")).to_have_text(["Interrupted", "Done"])
    assert agent.events(action="turn_end")[-1]["stop_reason"] == "command"


def test_words_for_a_frozen_session_run_once(page, ui, agent, fake):
    neighbour = fake("neighbour")
    box, pending = page.get_by_label("Message"), page.locator("#pending li")
    agent.start(claude=ASKS)
    page.goto(ui.link)
    expect(page.locator("#state")).to_have_text("Ready")

    # A frozen session takes the request when it thaws, however the page was answered.
    process = psutil.Process(agent.process.pid)
    page.route("**/agent/messages", lambda route: (process.suspend(), route.continue_()), times=1)
    try:
        send(page, "only once")
        expect(pending).to_contain_text("May have arrived")
        send(page, "only once")
        expect(page.locator("#state")).to_have_text("Not answering")
        send(page, "on second thoughts")
        page.locator("nav a", has_text="neighbour").click()
        expect(page.locator("#name")).to_have_text("neighbour")
        send(page, "meanwhile")
        until(lambda: neighbour.actions)
        page.go_back()
        page.reload()
        pending.get_by_role("button", name="Cancel").click()
        expect(box).to_have_value("on second thoughts")
    finally:
        process.resume()
    expect(page.locator(".answer")).to_contain_text("only once")
    expect(pending).to_have_count(0)
    assert len(agent.api.get("/v1/messages").json()["turns"]) == 1


def test_steers_and_queued_words_that_never_run_come_back(page, ui, agent):
    box, pending = page.get_by_label("Message"), page.locator("#pending li")
    agent.start(claude=ASKS)
    page.goto(ui.link)

    # Steers wait behind an approval, and an interrupt drops them.
    send(page, script(call("Bash", command="touch no")))
    expect(page.locator(".approval")).to_be_visible()
    expect(page).to_have_title("(1) agent needs you · ccw")
    expect(page.get_by_role("button", name="Steer")).to_be_enabled()  # a new turn takes no steer at once
    for words in ("go left", "go right"):
        box.fill(words)
        box.press("Control+Enter")
    pending.filter(has_text="go right").get_by_role("button", name="Cancel").click()
    expect(box).to_have_value("go right")
    box.fill("")
    page.get_by_role("button", name="Interrupt", exact=True).click()
    expect(box).to_have_value("go left")
    expect(page.locator("#state")).to_have_text("Interrupted")

    # Anyone's queued message can be cancelled, and one's own comes back when the session stops.
    send(page, script(call("Bash", command="touch no")))
    expect(page.locator(".approval")).to_be_visible()
    foreign = agent.submit("from a script", queue=True)
    send(page, "never ran")
    pending.filter(has_text="from a script").get_by_role("button", name="Cancel").click()
    assert agent.result(foreign)["stopReason"] == "cancelled"
    expect(box).to_have_value("from a script")
    box.fill("")
    agent.stop()
    expect(box).to_have_value("never ran")
    assert not (agent.work / "no").exists()


def status(page, text):
    return page.locator(".call", has_text=text).locator(".status")


def test_edits_and_a_failed_background_command_are_told_as_they_were(page, ui, agent):
    (many := agent.work / "many.txt").write_text("a a\nb\na\n")
    agent.model.scripts["edit"] = [
        call("Read", file_path=str(many)),
        call("Edit", file_path=str(many), old_string="a", new_string="c", replace_all=True),
        call("Edit", file_path=str(many), old_string="missing", new_string="d"),
        call("Write", file_path=str(many), content="c c\n"),
        call("Write", file_path=str(agent.work / "new.txt"), content="1\n2\n"),
        call("Bash", command="echo $((6 * 7)); exit 3", run_in_background=True),
    ]
    agent.start(claude=(*ASKS, "Edit", "Write", "Bash")).ask("edit")
    page.set_viewport_size({"width": 1280, "height": 2000})
    page.goto(ui.link)
    expect(status(page, "exit 3")).to_have_text("failed with exit code 3")
    expect(page.locator(".call .error")).to_contain_text("42")
    edits = page.locator(".call .summary").filter(has_text=".txt").all_inner_texts()[1:]
    assert [" ".join(edit.split()[2:]).split(" 0.")[0] for edit in edits] == [
        "+2 \u22122 3 places",
        "failed",
        "\u22122 overwrote",
        "+2 created",
    ]


def test_work_that_a_kill_cut_off_is_told_as_it_was(page, ui, agent):
    errands = [
        {"name": "Agent", "input": {"description": name, "prompt": "errand"}} for name in ("Ann", "Bob")
    ]
    agent.model.scripts["errand"] = [call("Bash", command="touch asked")]
    agent.model.scripts["wait"] = [{"tools": errands}, call("Bash", command=GATE)]
    subprocess.run(["git", "init", "--quiet", agent.work], check=True)
    agent.start(claude=(*ASKS, "Bash(touch started)", "Bash(sleep:*)", "Bash([:*)"))
    page.set_viewport_size({"width": 1280, "height": 2000})
    page.goto(ui.link)
    agent.submit("wait")
    askers = page.locator(".asker", has_text="Subagent")
    until(lambda: sorted(askers.all_inner_texts()) == ["Subagent · Ann", "Subagent · Bob"])
    expect(status(page, "touch started")).to_be_visible()
    expect(status(page, "touch asked")).to_have_count(2)  # a request comes before its call is on disk
    (agent.work / "new.txt").write_text("1\n2\n")
    agent.stop(signal.SIGKILL)
    page.reload()
    page.get_by_role("button", name="Changes").click()
    expect(page.locator(".file", has_text="new.txt").locator(".added")).to_have_text(["1", "2"])
    page.get_by_role("button", name="Everything").click()
    for is_running in (False, True):
        if is_running:
            agent.start().ask("again")
            expect(page.locator(".answer").last).to_contain_text("again")
        expect(status(page, "touch asked")).to_have_text(["never answered"] * 2)
        expect(page.locator(".call", has_text="touch started")).to_have_count(1)
        expect(page.locator(".call:not(.subagent)", has_text="Agent").locator(".dot.warning")).to_have_count(
            2
        )
        expect(page.locator(".dot.running, .approval")).to_have_count(0)
    assert (
        page.locator(".call").count()
        == len(agent.api.get("/v1/transcript").text.split('"tool_use","tool"')) - 1
    )


def test_a_running_commands_last_lines_give_way_to_its_result(page, ui, agent):
    agent.start()
    turn = agent.submit(script(call("Bash", command=f"seq 20; printf '<b>Go on?'; {GATE}; echo ' yes'")))
    page.goto(ui.link)
    printed = page.locator(".call .printed")
    expect(printed).to_have_text("14 15 16 17 18 19 20 <b>Go on?")
    page.reload()
    expect(printed).to_have_text("14 15 16 17 18 19 20 <b>Go on?")
    (agent.work / "go").touch()
    agent.result(turn)
    expect(printed).to_have_count(0)
    expect(page.locator(".call .output")).to_contain_text("20 <b>Go on? yes")
