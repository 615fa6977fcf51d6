import os
import shutil
import subprocess
import sys

import pytest

from tests.support.agent import TOKEN
from wrapper.scripted.script import call, script

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

SIGNING_KEY = "test-signing-" + "b81d07c2"
SECRETS = {"CCW_API_TOKEN": TOKEN, "CCW_CALLBACK_SECRET": SIGNING_KEY}
# Stands for `ccw`: prints the secrets that it would use, then PID 1's name and the environments on view.
PROGRAM = """
import os
from wrapper.config.conceal import conceal
from wrapper.config.settings import read_settings
conceal()
print(*read_settings(os.environ, {}).own_secrets().values(), flush=True)
os.system("cat /proc/1/comm /proc/[0-9]*/environ; env")
"""


def test_a_tool_finds_the_secrets_in_no_environment(agent):
    agent.start(env=SECRETS | {"CCW_HTTP_ADDR": "127.0.0.1:0"})
    # Into a file, since the events would mask them.
    look = f"{{ env; cat /proc/{agent.claude_pid()}/environ /proc/{agent.process.pid}/environ; }} > seen"
    agent.ask(script(call("Bash", command=look)))
    seen = (agent.work / "seen").read_text()
    assert "ANTHROPIC_BASE_URL=" in seen
    assert TOKEN not in seen and SIGNING_KEY not in seen
    with agent.tcp() as client:
        assert client.get("/v1/session").status_code == 200


@pytest.mark.parametrize("name", ["CCW_API_TOKEN", "CCW_CALLBACK_SECRET_FILE"])
def test_with_a_secret_the_memory_is_closed_to_debuggers(name):
    program = (
        "import ctypes, wrapper.config.conceal as c; c.conceal(); "
        "print(ctypes.CDLL(None).prctl(3, 0, 0, 0, 0))"
    )
    dumpable = [subprocess.check_output([sys.executable, "-c", program], env=e) for e in ({}, {name: "x"})]
    assert dumpable == [b"1\n", b"0\n"]


@pytest.mark.parametrize("with_tini", [True, False])
@pytest.mark.parametrize("token", [TOKEN, TOKEN * 5000], ids=["short", "longer than a pipe"])
def test_pid_1_does_not_hold_the_secrets(tmp_path, with_tini, token):
    as_pid_1 = [shutil.which("unshare") or "false", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*as_pid_1, "true"], capture_output=True).returncode:
        pytest.skip("no PID namespace can be made")
    for tool in ("cat", "env"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    if with_tini:
        # Like tini, it stays, with the environment that it was given.
        (tmp_path / "tini").write_text('#!/bin/sh\nshift; "$@"; exit\n')
        (tmp_path / "tini").chmod(0o755)
    environ = SECRETS | {"CCW_API_TOKEN": token, "PATH": os.fspath(tmp_path)}
    output = subprocess.check_output(
        [*as_pid_1, sys.executable, "-c", PROGRAM, "run"], env=environ, text=True
    )
    used, pid_1, seen = output.split("\n", 2)
    assert used == f"{token} {SIGNING_KEY}"
    assert (pid_1 == "tini") == with_tini
    assert f"PATH={tmp_path}\0" in seen
    assert TOKEN not in seen and SIGNING_KEY not in seen
