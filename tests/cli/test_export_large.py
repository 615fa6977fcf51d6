"""A file that several processes share gives what one process gives."""

import itertools
import json
import random
import subprocess
import sys

import pytest

from tests.bench.corpus import _generated
from tests.cli.test_export import call, line

PASSWORD = "plum-Ferry-7731-gate"
SHARED = """
import os
from wrapper.base import runners
from wrapper.cli import export, main
export.LARGE_BYTES, runners.SLICE_BYTES = 0, 3000
runners.usable_cores = lambda: int(os.environ["CORES"])
main()
"""


def run(path, cores, *arguments):
    command = [sys.executable, "-c", SHARED, "export", path, *arguments]
    done = subprocess.run(command, capture_output=True, cwd=path.parent, env={"CORES": str(cores)})
    return done.returncode, done.stdout.decode(), done.stderr.decode()


@pytest.mark.parametrize("output_format", ["text", "json"])
def test_turns_paths_repeats_and_remembered_secrets(tmp_path, output_format):
    pick, lines = random.Random(1), list(itertools.islice(_generated(), 200))
    for number in range(30):
        for made in (
            line("user", f"It was {PASSWORD} then."),
            line("assistant", [call(file_path=f"/repo/{number}.py")]),
            pick.choice(lines[:20]),
            pick.choice(lines[:20])[:50] + b"\n",
        ):
            lines.insert(pick.randrange(30, len(lines)), made)
    before_the_root = [line("assistant", [call(path=f"early{number}.py")]) for number in range(50)]
    subagent = json.dumps({"type": "session_meta", "payload": {"source": "subagent"}}).encode() + b"\n"
    end = [subagent, *[line("user", "LEAK")] * 100]
    path = tmp_path / "t.jsonl"
    path.write_bytes(b"".join([*before_the_root, line("user", f"password: {PASSWORD}"), *lines, *end]))
    status, out, _ = shared = run(path, 3, "--format", output_format)
    assert shared == run(path, 1, "--format", output_format)
    assert status == 0 and "29.py" in out and "early49.py" in out and out.count("[REDACTED:") == 31
    assert "LEAK" not in out


@pytest.mark.parametrize(
    "data", [b"a,b\n" * 1000, line("user", "Hi " * 1000).decode().encode("utf-16")], ids=["csv", "utf-16"]
)
def test_another_kind_of_file_is_refused_once(tmp_path, data):
    (path := tmp_path / "t.jsonl").write_bytes(data)
    status, out, error = run(path, 2, "--format", "json")
    assert (status, out, error.count("\n")) == (1, "", 1)
