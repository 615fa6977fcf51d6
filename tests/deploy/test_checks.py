"""The checks of what ships are run seldom, so a change to the source can break one unseen."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
# These import a library that only their own target installs.
NEED_MORE = ("temporal", "model_weights")


def test_every_check_can_be_imported():
    checks = [path for path in (ROOT / "deploy/checks").glob("*.py") if path.stem not in NEED_MORE]
    command = [sys.executable, "-m", "pytest", "--collect-only", "--quiet", *checks]
    collected = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert collected.returncode == 0, collected.stdout
