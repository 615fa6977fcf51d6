"""The user's check, with the real claude."""

import json
import signal

import pytest

from tests.support.agent import Agent, running, until
from tests.support.commands import ccw, git, make_repository
from wrapper.scripted.model import ScriptedModel
from wrapper.scripted.script import call, script
from wrapper.workspace import verdicts
from wrapper.workspace.snapshots import album

pytestmark = pytest.mark.claude

SECRET = "plain-" + "words-only-a-variable-shows"
# Each test writes the check that it needs. It lies outside the repository.
CHECK = "sh ../check"
HANGS = "setsid sleep 600 & echo $! > ../child; wait"


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    with ScriptedModel() as model:
        agent = Agent(tmp_path_factory.mktemp("verify"), model)
        make_repository(agent.work)
        git(agent.work, "config", "ccw.verify", CHECK)
        agent.start("--verify-tries", "2", env={"DEPLOY_TOKEN": SECRET, "CCW_CALLBACK_SECRET": "a" * 40})
        yield agent
        agent.close()
        assert not [line for line in agent.lines if "exception" in line]


def bash(command):
    return call("Bash", command=command)


def set_check(agent, text):
    (agent.root / "child").unlink(missing_ok=True)
    (agent.root / "check").write_text(text)


def child_of_check(agent):
    file = agent.root / "child"
    return int(until(lambda: file.exists() and file.read_text().strip(), "the check"))


def runs_of(agent, turn):
    return [
        (end["attempt"], end["passed"]) for end in agent.events(action="verify_end", turn_id=turn["turnId"])
    ]


def verdict_now(agent):
    with album.reading(agent.where) as read:
        return verdicts.verdict_on(read, verdicts.files_now(read, agent.work))


@pytest.fixture(scope="module")
def second_try(checked):
    prints = 'echo "token $DEPLOY_TOKEN, key ${CCW_CALLBACK_SECRET:-none}"'
    set_check(checked, f"{prints}; date +%N > report; test -e right")
    turn = checked.ask(
        script(bash("touch wrong"), {"text": "First."}, bash("touch right"), {"text": "Second."})
    )
    return turn, json.dumps(checked.model.requests[-1]["messages"]), verdict_now(checked)


def test_a_turn_completes_once_the_check_passes(checked, second_try):
    turn = second_try[0]
    output = "token [REDACTED:DEPLOY_TOKEN], key none\n"
    assert (turn["stopReason"], turn["finalText"]) == ("end_turn", "Second.")
    assert turn["verification"] == {"passed": True, "tries": 2, "exitCode": 0, "output": output}
    assert runs_of(checked, turn) == [(1, False), (2, True)]
    end = checked.event(action="turn_end", turn_id=turn["turnId"])
    assert end["verification"] == {"passed": True, "tries": 2, "exit_code": 0, "output": output}


def test_the_model_gets_the_masked_output(second_try):
    assert "token [REDACTED:DEPLOY_TOKEN], key none" in second_try[1] and SECRET not in second_try[1]


def test_what_the_check_writes_is_not_the_agents_change(second_try):
    assert [file["path"] for file in second_try[0]["changes"]] == ["right", "wrong"]


def test_a_pass_holds_until_the_files_change(checked, second_try):
    (checked.work / "edited").touch()
    assert (second_try[2], verdict_now(checked)) == (True, None)


def test_a_turn_that_changes_nothing_is_not_checked(checked):
    set_check(checked, "false")
    turn = checked.ask(script(bash("ls")))
    assert (turn["stopReason"], turn["verification"]) == ("end_turn", None)


def test_send_can_ask_for_a_check_that_never_passes(checked):
    set_check(checked, "head -c 3000000 /dev/urandom; no-such-program")
    done = ccw(checked, "send", "--verify", "agent", "hello")
    assert done.returncode == 1 and "no-such-program: not found" in done.stderr
    assert done.stderr.endswith("the turn failed (unverified): the check exited with status 127\n")


def test_send_can_do_without_the_check(checked):
    set_check(checked, "false")
    assert ccw(checked, "send", "--no-verify", "agent", script(bash("touch unchecked"))).returncode == 0


def test_a_check_that_signals_its_group_does_not_end_the_session(checked):
    set_check(checked, "test -e ../signalled || { touch ../signalled; kill 0; }")
    assert runs_of(checked, checked.ask("hello", verify=True)) == [(1, False), (2, True)]


def test_an_interrupt_ends_the_check_and_its_children(checked):
    set_check(checked, HANGS)
    turn_id = checked.submit("hello", verify=True)
    child = child_of_check(checked)
    assert checked.session()["activity"] == "verifying"
    checked.api.post("/v1/interrupt")
    turn = checked.result(turn_id)
    assert (turn["stopReason"], running(child)) == ("interrupted", False)
    assert turn["verification"] == {"passed": False, "tries": 1, "exitCode": None, "output": ""}


def test_a_steer_that_leads_to_more_work_begins_the_check_again(checked):
    set_check(checked, f"test -e steered && exit; {HANGS}")
    turn_id = checked.submit(script(bash("touch begun")))
    child_of_check(checked)
    checked.api.post("/v1/steer", json={"text": script(bash("touch steered"))})
    turn = checked.result(turn_id)
    assert (turn["stopReason"], runs_of(checked, turn)) == ("end_turn", [(1, False), (1, True)])
    assert [file["path"] for file in turn["changes"]] == ["begun", "steered"]


@pytest.mark.slow
@pytest.mark.parametrize(("number", "reason"), [(signal.SIGTERM, "shutdown"), (signal.SIGKILL, "crashed")])
def test_a_stop_leaves_no_check_running_and_a_restart_keeps_the_command(checked, number, reason):
    set_check(checked, HANGS)
    git(checked.work, "config", "ccw.verify", "true")
    turn_id = checked.submit("hello", verify=True)
    child = child_of_check(checked)
    checked.stop(number)
    until(lambda: not running(child), "the check's child to end")
    checked.start()
    assert checked.api.get(f"/v1/messages/{turn_id}").json()["stopReason"] == reason
    set_check(checked, "exit 7")
    verification = checked.ask("hello", verify=True)["verification"]
    assert (verification["exitCode"], verification["tries"]) == (7, 2)


@pytest.mark.slow
def test_once_always_checks_and_the_rationale_policy_lets_none_of_it_out(agent):
    check = "echo The walrus is missing here; sleep 600"
    flags = ["--verify", check, "--verify-tries=2", "--verify-seconds=0.3", "--stream-policy=rationale"]
    done = ccw(agent, "run", "--once", "--prompt", script({"text": "No."}, {"text": "No."}), *flags)
    (end,) = [event for event in map(json.loads, done.stdout.splitlines()) if event["action"] == "turn_end"]
    assert (done.returncode, end["stop_reason"]) == (1, "unverified")
    assert end["verification"] == {"passed": False, "tries": 2, "output": ""}
    assert "walrus" not in done.stdout and "walrus" in json.dumps(agent.model.requests[-1])


def test_under_the_shield_and_with_no_transcript_only_the_model_gets_the_output(agent):
    (agent.work / "named").write_text("narwhal")
    check = 'echo "$DEPLOY_TOKEN @named"; test -e right'
    flags = ["--once", "--verify", check, "--shield", "--log-transcript=false"]
    prompt = script({"text": "First."}, bash("touch right"))
    agent.start("--prompt", prompt, *flags, env={"DEPLOY_TOKEN": SECRET}, ready=False)
    assert agent.wait() == 0
    assert [end["text"] for end in agent.events(action="verify_end")] == ["", ""]
    seen = json.dumps(agent.model.requests[-1]["messages"])
    assert "[REDACTED:DEPLOY_TOKEN:" in seen and SECRET not in seen and "narwhal" not in seen


def test_a_session_without_a_check_refuses_to_verify(operated):
    response = operated.api.post("/v1/messages", json={"text": "hello", "verify": True})
    assert (response.status_code, "CCW_VERIFY" in response.text) == (400, True)
