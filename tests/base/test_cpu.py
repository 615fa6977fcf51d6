import os
import shutil
import subprocess
import sys

import pytest


@pytest.mark.skipif(
    os.uname().machine != "x86_64" or not (shutil.which("qemu-x86_64") or os.environ.get("CI")),
    reason="needs qemu-user on x86-64",
)
def test_an_old_cpu_gets_one_clear_line(tmp_path):
    (tmp_path / "session.jsonl").write_text("{}\n")
    command = ["qemu-x86_64", "-cpu", "qemu64", sys.executable, "-m", "wrapper", "tail", "session.jsonl"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert done.returncode == 2 and "SSE4.2" in line
