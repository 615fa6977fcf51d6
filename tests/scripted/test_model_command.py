"""`ccw model`, as an orchestrator's CI uses it."""

import socket
import subprocess

import pytest

from tests.support.agent import CCW
from wrapper.base.errors import SettingError
from wrapper.scripted.script import next_reply, read_scripts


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
