"""`ccw doctor` as a person runs it: on the real claude, and on binaries that are broken."""

import json
import os
import shutil
import signal

import pytest

from tests.doctor.person import HANGS, NEW_ENOUGH, SAYS_VERSION, failures
from tests.support.agent import running, until
from wrapper.claude.version import OLDEST
from wrapper.doctor.examine import NAMES
from wrapper.scripted.scratch import bundled_binary


@pytest.mark.claude
def test_every_check_passes_on_the_real_claude_and_the_persons_files_stay_as_they_are(person):
    person.install(f'echo "a launcher speaks"; exec {bundled_binary()} "$@"')
    hook = {"type": "command", "command": f"touch {person.root}/home/ran"}
    (person.root / "home/.claude/settings.json").write_text(
        json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}})
    )
    person.env |= {"CCW_LOG_TRANSCRIPT": "false", "ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}
    before = set(person.root.rglob("*"))
    results = person.doctor()
    assert not failures(results)
    assert {result["status"] for result in results.values()} == {"ok"}
    assert (person.process.returncode, person.stderr) == (0, "")
    assert set(person.root.rglob("*")) == before


@pytest.mark.slow
@pytest.mark.claude
def test_a_claude_that_answers_but_writes_no_transcript_is_found_out(person):
    person.install(f'CLAUDE_CODE_SKIP_PROMPT_HISTORY=1 exec {bundled_binary()} "$@"')
    results = person.doctor()
    assert failures(results) == {"prompt": "the turn's text events were []"}
    assert (results["tool"]["status"], results["teardown"]["status"]) == ("skipped", "ok")
    assert person.process.returncode == 1


@pytest.mark.parametrize(
    ("script", "check", "cause"),
    [
        (None, "binary", "cannot find the claude binary"),
        ("echo 'no runtime' >&2; exit 127", "binary", "status 127, output: no runtime"),
        (SAYS_VERSION.format("2.1.99"), "binary", "Claude Code 2.1.99 is too old"),
        (NEW_ENOUGH + "echo 'bad library'; exit 3", "boot", "exited with status 3 (bad library)"),
    ],
    ids=["missing", "broken", "old", "crashing"],
)
def test_a_bad_binary_gives_its_cause(person, script, check, cause):
    if script:
        person.install(script)
    results = person.doctor()
    assert list(failures(results)) == [check] and cause in results[check]["detail"]
    assert {results[name]["status"] for name in NAMES[NAMES.index("prompt") :]} == {"skipped"}
    assert person.process.returncode == 1
    assert person.stderr == f"ccw: the {check} check failed: {results[check]['detail']}\n"


def test_a_hanging_binary_is_given_up_on_and_ended(person):
    person.install(NEW_ENOUGH + HANGS)
    assert list(failures(person.doctor(6))) == ["boot"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
@pytest.mark.parametrize("script", [HANGS, NEW_ENOUGH + HANGS], ids=["version", "boot"])
def test_a_stopped_doctor_leaves_nothing(person, script, number):
    person.install(script)
    doctor = person.start("doctor", "--timeout", "300")
    pid = person.hung_pid()
    doctor.send_signal(number)
    assert "Traceback" not in doctor.communicate()[1] and doctor.returncode != 0
    until(lambda: not running(pid) and not person.traces(), "the clearing up")


def test_settings_are_reported_as_text_that_a_terminal_does_not_obey(person):
    person.install(r"printf '\033]0;title\007'")
    (person.root / "home/.claude/settings.json").write_text('{"disableAllHooks": true}')
    out, err = person.start("doctor").communicate()
    assert (
        out.splitlines()[NAMES.index("settings")].startswith("failed  settings") and "disableAllHooks" in out
    )
    assert r"\x1b]0;title" in out and "\x1b" not in out + err


def test_run_refuses_an_old_release_in_one_line(person):
    person.install(SAYS_VERSION.format("2.1.99") + "exit 1")
    run = person.start("run")
    oldest = ".".join(map(str, OLDEST))
    assert run.communicate()[1] == f"ccw: Claude Code 2.1.99 is too old: ccw needs {oldest} or newer\n"
    assert run.returncode == 2


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("bwrap") or os.environ.get("CI")), reason="needs bubblewrap")
@pytest.mark.claude
def test_every_check_passes_in_the_persons_sandbox(person):
    person.install(f'exec {bundled_binary()} "$@"')
    (person.root / "home/.claude/settings.json").write_text('{"sandbox": {"enabled": true}}')
    results = person.doctor()
    assert not failures(results) and "the sandbox is on" in results["settings"]["detail"]


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"CCW_OIDC_ISSUER": "https://a.invalid", "CCW_OIDC_AUDIENCE": "ccw"}, "CCW_OIDC_SUBJECTS"),
        ({"CCW_CALLBACK_URL": "https://a.invalid", "ALL_PROXY": "socks4://b:secret@c"}, "CCW_CALLBACK_URL"),
    ],
)
def test_the_persons_own_set_up_is_examined(person, variables, named):
    person.env |= variables
    (person.root / "project/.mcp.json").write_text('{"mcpServers": {"tracker": {}}}')
    results = person.doctor()
    assert named in failures(results)["machine"] and "secret" not in json.dumps(results)
    assert results["project"]["status"] == "ok" and "tracker" in results["project"]["detail"]
