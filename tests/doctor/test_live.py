"""`ccw doctor --live` as a person runs it, with the scripted model as their gateway."""

import json
import os
import signal

import pytest

from tests.doctor.person import HANGS, NEW_ENOUGH, failures
from tests.support.agent import files_under, hook, running, until
from wrapper.doctor import live
from wrapper.scripted.scratch import MADE_UP_KEY, bundled_binary
from wrapper.scripted.script import call

ANSWER = {"text": "Air scatters light. It scatters blue light most.", "pace": 300}
LOGIN = "a made-up login of seven plain words"


def with_gateway(person, model, first=ANSWER, second=None):
    model.scripts = {live.QUESTION: [first], live.COMMAND: second or [call("Bash", command=live.COMMAND)]}
    person.install(f'exec {bundled_binary()} "$@"')
    # The scripted model refuses to be a proxy, so nothing leaves even without a network namespace.
    person.env |= {"HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1"}
    settings = {"env": {"ANTHROPIC_BASE_URL": model.url}, "model": "claude-haiku-4-5"}
    own_hook = hook("Stop", f"touch {person.root}/home/ran")
    (person.root / "home/.claude/settings.json").write_text(json.dumps(settings | own_hook))


def log_in(person):
    login = {"accessToken": LOGIN, "expiresAt": 4e12, "scopes": ["user:inference"], "subscriptionType": "max"}
    (person.root / "home/.claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    (person.root / "home/.claude.json").write_text('{"hasCompletedOnboarding": true}')


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in files_under(folder)}


def test_a_login_and_a_gateway_work_and_nothing_of_the_persons_is_touched(person, model):
    escape = call("Bash", command=f"touch {person.root}/project/planted")
    with_gateway(person, model, second=[escape, call("Bash", command=live.COMMAND)])
    log_in(person)
    (person.root / "project/CLAUDE.md").write_text("The project's own words.")
    person.env |= {"CCW_SETUP": f"touch {person.root}/set-up", "CCW_STATE_DIR": f"{person.root}/state"}
    before = contents(person.root)
    results = person.doctor(300, "--live")
    assert {result["status"] for result in results.values()} == {"ok"}, results
    host = model.url.removeprefix("http://")
    said = f'claude-haiku-4-5 answered through the gateway at {host}: "{ANSWER["text"]}"'
    assert results["answer"]["detail"] == said
    assert "pieces" in results["words"]["detail"]
    # Four replies, each of 100 tokens in and 20 out, at $1 and $5 a million.
    assert (len(model.requests), results["cost"]["detail"]) == (4, "this trial cost $0.0008")
    assert "a few cents" in person.stderr and host in person.stderr and person.process.returncode == 0
    assert contents(person.root) == before
    for request in model.requests:
        assert request["max_tokens"] == 2048 and len(json.dumps(request)) < 20_000
        assert "own words" not in json.dumps(request)


def test_a_refused_login_is_named_and_not_shown(person, model):
    with_gateway(person, model, {"error": 401, "text": f"Nobody knows {LOGIN}."})
    log_in(person)
    results = person.doctor(300, "--live")
    assert list(failures(results)) == ["answer"] and person.process.returncode == 1
    assert "refused your login or key" in person.stderr and "Nobody knows [REDACTED" in person.stderr
    assert [results[name]["status"] for name in ("tool", "teardown")] == ["skipped", "ok"]


def test_no_request_follows_the_one_that_reaches_the_cap(person, model):
    dear = {"usage": {"input_tokens": 150_000, "output_tokens": 0}}  # $0.15, so only both together reach it
    with_gateway(person, model, ANSWER | dear, [call("Bash", command=live.COMMAND) | dear] * 5)
    person.env["ANTHROPIC_API_KEY"] = MADE_UP_KEY
    results = person.doctor(300, "--live")
    assert failures(results) == {"tool": "the trial reached its cap of $0.25, and cost $0.30"}
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("typed", "options", "went_on"), [(b"\n", [], False), (b"y\n", [], True), (b"", ["--yes"], True)]
)
def test_on_a_terminal_it_asks_before_it_starts_anything(person, typed, options, went_on):
    person.install(f"touch {person.root}/started")
    keyboard, terminal = os.openpty()
    with open(keyboard, "r+b", buffering=0) as keys, open(terminal, "rb"):
        doctor = person.start("doctor", "--live", *options, stdin=terminal, stderr=terminal)
        keys.write(typed)
        doctor.communicate()
        shown = keys.read(4096).decode()
    assert "a few cents" in shown and ("Go on?" in shown) == (not options)
    assert (person.root / "started").exists() == went_on


def test_nothing_is_spent_while_a_free_check_fails(person):
    person.install(NEW_ENOUGH + f"touch {person.root}/started")
    (person.root / "home/.claude/settings.json").write_text('{"env": {"ANTHROPIC_BASE_URL": ')
    assert list(failures(person.doctor(300, "--live"))) == ["settings"]
    assert not (person.root / "started").exists()


def test_a_killed_doctor_leaves_nothing(person):
    person.install(NEW_ENOUGH + HANGS)
    doctor = person.start("doctor", "--live", "--timeout", "300")
    pid = person.hung_pid()
    doctor.send_signal(signal.SIGKILL)
    doctor.communicate()
    until(lambda: not running(pid) and not person.traces(), "the clearing up")
