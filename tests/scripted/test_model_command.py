"""`ccw model`, as an orchestrator's CI uses it."""

import json
import shlex
import socket
import subprocess

import pytest

from tests.support.agent import CCW, running, until
from wrapper.base.errors import SettingError
from wrapper.scripted.scratch import bundled_binary
from wrapper.scripted.script import call, next_reply, read_scripts

RECIPE = """
eval "$(ccw model scripts.json &)"
trap 'kill $CCW_MODEL_PID' EXIT
echo $CCW_MODEL_PID > pid
ccw run --prompt "Please run the tests." --once -- --permission-mode default --allowedTools Bash
"""


@pytest.mark.claude
def test_the_documented_recipe_runs_a_scripted_turn(tmp_path):
    scripts = {"run the tests": [call("Bash", command="echo 3 passed"), {"text": "All green."}]}
    (tmp_path / "scripts.json").write_text(json.dumps(scripts), encoding="utf-8-sig")
    (tmp_path / "home").mkdir()
    env = {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path), "PATH": "/usr/bin:/bin"}
    done = subprocess.run(
        ["sh", "-ec", RECIPE.replace("ccw ", f"{shlex.join(CCW)} ")],
        env=env | {"CCW_CLAUDE": bundled_binary()},
        cwd=tmp_path,
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert [e["content"] for e in events if e.get("stream_type") == "tool_result"] == ["3 passed"]
    assert [e["final_text"] for e in events if e["action"] == "turn_end"] == ["All green."]
    until(lambda: not running(int((tmp_path / "pid").read_text())), "the model's end")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": [}', "not valid JSON: Expecting value: line 1 column 8"),
        ("[]", "must be a JSON object"),
        ('{"a": {"text": "x"}}', 'the script for "a": Expected `array`'),
        ('{"a": [{}, {"txt": "x"}]}', "unknown field `txt` - at `$[1]`"),
        ('{"a": [{"text": 1}]}', "got `int` - at `$[0].text`"),
        ('{"a": [{"tools": [{"name": "Bash"}]}]}', "`input` - at `$[0].tools[0]`"),
        ('{"a": [{"delay": NaN}]}', "`$[0].delay`"),
        ('{"a": [{"error": 200}]}', "`$[0].error`"),
    ],
)
def test_a_bad_script_is_named(tmp_path, text, cause):
    (tmp_path / "scripts.json").write_text(text)
    with pytest.raises(SettingError) as refused:
        read_scripts(tmp_path / "scripts.json")
    assert cause in str(refused.value)


def test_a_bad_script_in_a_prompt_fails_at_once_and_is_not_retried():
    reply = next_reply([{"role": "user", "content": '@script [{"tools": 1}]'}], {})
    assert reply["error"] == 400 and "`$[0].tools`" in reply["text"]


def test_a_missing_file_and_a_busy_port_get_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, cause in (
            ([str(tmp_path / "none.json")], "No such file"),
            (["--port", str(taken.getsockname()[1])], "already in use"),
        ):
            done = subprocess.run([*CCW, "model", *arguments], env={}, capture_output=True, text=True)
            assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
            assert cause in done.stderr
