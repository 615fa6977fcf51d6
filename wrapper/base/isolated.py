"""Runs a script in a Python process of its own, for work on input that could exhaust time or memory."""

import os
import subprocess
import sys
from pathlib import Path


def run_isolated(script: Path, job: bytes, seconds: float) -> bytes:
    """Gives it the job on stdin, and returns its stdout. It blocks. Raises OSError and SubprocessError."""
    # Not all of our variables: the agent could read them from that process.
    environ = {name: value for name, value in os.environ.items() if name.startswith(("LD_", "PYTHONHOME"))}
    return subprocess.run(
        [sys.executable, "-S", "-P", str(script)],
        input=job,
        capture_output=True,
        env=environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        timeout=seconds,
        check=True,
        process_group=0,
    ).stdout
