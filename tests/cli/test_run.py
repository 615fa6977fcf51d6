"""What `ccw run` makes of its flags and of its session's end. No session starts."""

from types import SimpleNamespace

import click
import pytest

from wrapper.base.errors import CcwError, SettingError
from wrapper.cli.commands import run
from wrapper.cli.output import say
from wrapper.protocol.turns import Turn


@pytest.fixture
def session(monkeypatch):
    """Records what it is given, and ends with `status` and `turn`."""
    session = SimpleNamespace(status=0, turn=None, patch_failure=None)

    def supervise(settings, name, claude_args, job, *, detach_key):
        session.given = (name, claude_args, settings.log_format)
        say("an event")
        job.turn, job.patch_failure = session.turn, session.patch_failure
        return session.status

    monkeypatch.setattr(run, "supervise", supervise)
    return session


def exit_status(command, *arguments):
    with pytest.raises(SystemExit) as ended:
        command("run", *arguments)
    return ended.value.code


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("hello", "unexpected argument 'hello'"),
        ("hello -- --verbose", "unexpected argument 'hello'"),
        ("--once", "--once needs --prompt"),
        ("--prompt Go --answer", "--answer needs --once"),
        ("--prompt Go --summary file", "--summary needs --once"),
        ("--prompt Go --patch file", "--patch needs --once"),
        ("--prompt Go --once --allow-secrets", "--allow-secrets needs --patch"),
        ("--prompt Go --once --patch file", "--patch needs a git repository"),
        ("--prompt Go --once --summary missing/file", "--summary: cannot write"),
        ("--prompt Go --once --answer --attach", "--attach needs stdin and stdout"),
        ("--prompt - --attach", "--attach needs stdin and stdout"),
        ("--attach", "--attach needs a terminal"),
        ("--detach-key ctrl-m", "--detach-key must be"),
        ("--timeout 5", "need --prompt"),
        ("--on-approval deny", "need --prompt"),
        ("--prompt Go --timeout 0", "--timeout must be a number of seconds"),
    ],
)
def test_flags_that_make_no_sense_start_nothing(command, session, flags, words):
    with pytest.raises(SettingError, match=words):
        command("run", *flags.split())
    assert not hasattr(session, "given")


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ("{", "not valid JSON"),
        ('{"a": NaN}', "not valid JSON"),
        ("[]", "a JSON object"),
        ('{"type": 1}', "at /type"),
    ],
)
def test_a_wrong_schema_starts_nothing(command, session, tmp_path, schema, words):
    (tmp_path / "schema").write_text(schema)
    with pytest.raises(SettingError, match=f"--output-schema: .*{words}"):
        command("run", "--prompt", "Go", "--output-schema", "schema")


def test_claudes_options_go_after_the_dashes(command, session):
    with pytest.raises(click.UsageError, match="claude's options go after --"):
        command("run", "--model", "big")
    session.status = 3
    assert exit_status(command, "--name", "api", "--", "--model", "big") == 3
    assert session.given == ("api", ("--model", "big"), "")


def test_with_answer_stdout_has_nothing_else(command, session, capfd):
    session.turn = Turn(turn_id="t", state="complete", final_text="Done.")
    assert exit_status(command, "--once", "--prompt", "Go", "--answer") == 0
    assert capfd.readouterr() == ("Done.\n", "an event\n")
    assert session.given[2] == "pretty"


def test_with_answer_a_failed_turn_gives_its_cause(command, session):
    session.turn, session.status = Turn(turn_id="t", state="failed", stop_reason="timeout", error="slow"), 1
    with pytest.raises(CcwError, match=r"\(timeout\): slow"):
        command("run", "--once", "--prompt", "Go", "--answer")


def test_a_patch_that_was_refused_fails_a_turn_that_completed(command, session, capfd):
    session.turn, session.patch_failure = Turn(turn_id="t", state="complete"), CcwError("it holds a secret")
    assert exit_status(command, "--once", "--prompt", "Go") == 1
    assert capfd.readouterr().err == "ccw: it holds a secret\n"
