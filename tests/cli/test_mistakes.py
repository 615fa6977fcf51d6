"""Ordinary mistakes end in a line that names the cause, and never in a traceback."""

import json
import os
import shlex
import subprocess

import pytest

from tests.support.agent import CCW, PATIENCE
from tests.support.commands import ccw

RECORD = json.dumps({"type": "user", "message": {"role": "user", "content": "Hello."}})
PRINTERS = ["ls", "send -q agent hi", "interrupt", "watch", "tail -", "export -", "ui --no-open", "model"]


def finish(agent, command, **options):
    return subprocess.run(
        command, env=agent.env, input=RECORD, stderr=subprocess.PIPE, text=True, timeout=PATIENCE, **options
    )


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("command", [*PRINTERS, "doctor --claude none"])
def test_a_full_disk(shared, command):
    with open("/dev/full", "wb") as full:
        done = finish(shared, [*CCW, *command.split()], stdout=full)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert "No space left on device" in done.stderr


@pytest.mark.parametrize("command", ["ls", "watch", "ui --no-open"])
def test_a_closed_pipe_is_quiet(shared, command):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        assert finish(shared, [*CCW, *command.split()], stdout=pipe).stderr == ""


@pytest.mark.parametrize("command", ["run", "tail -", "export -", "doctor"])
def test_a_deleted_folder(agent, command):
    leave = 'mkdir gone && cd gone && rmdir ../gone && exec "$@"'
    done = finish(agent, ["sh", "-c", leave, "sh", *CCW, *command.split()], cwd=agent.work)
    assert (done.returncode, done.stderr) == (
        2,
        "ccw: the current folder has been deleted; change to another\n",
    )


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["api"], "unexpected argument 'api': use --prompt or --name"),
        (["api", "--", "--model", "sonnet"], "unexpected argument 'api'"),
        (["--model", "sonnet"], "claude's options go after --"),
    ],
)
def test_run_gives_claude_only_what_follows_the_dashes(agent, arguments, advice):
    refused = ccw(agent, "run", *arguments)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert advice in refused.stderr


def test_the_scripted_model_wins_over_a_cloud_provider_in_the_environment(agent):
    agent.env |= {
        "CLAUDE_CODE_USE_BEDROCK": "1",
        "CLAUDE_CODE_SKIP_BEDROCK_AUTH": "1",
        "ANTHROPIC_BEDROCK_BASE_URL": agent.env["ANTHROPIC_BASE_URL"],
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    command = shlex.join(CCW)
    recipe = f"""eval "$({command} model &)"; trap 'kill $CCW_MODEL_PID' EXIT
        echo "$CLAUDE_CODE_USE_BEDROCK"; {command} run --prompt hi --once"""
    switch, *events = finish(
        agent, ["sh", "-c", recipe], cwd=agent.work, stdout=subprocess.PIPE
    ).stdout.splitlines()
    assert switch == ""
    assert [e["final_text"] for e in map(json.loads, events) if e["action"] == "turn_end"] == ["You said: hi"]
