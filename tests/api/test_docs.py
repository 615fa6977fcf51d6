"""The API against its manual, of this release and of the first."""

import subprocess
import sys

from tests.api.support import address_of
from tests.support.agent import PATIENCE, TOKEN
from tests.support.paths import PROJECT
from wrapper.api.operations import OPERATIONS
from wrapper.scripted.script import call, script

PAGE = (PROJECT / "docs/api.md").read_text()


def test_the_first_releases_orchestrator_runs_unchanged(shared):
    program = (PROJECT / "testdata/orchestrator-0.1.0.py").read_text()
    prompts = [
        script(call("Write", file_path=str(shared.work / "made.txt"), content="made"), {"text": "Written."}),
        script(call("Read", file_path=str(shared.root / "outside.txt")), {"text": "Not\u2028allowed."}),
        script({"error": 400, "text": "no such luck"}),
        "never sent",
    ]
    (shared.root / "outside.txt").write_text("private")
    environ = {
        "CCW_URL": "http://{}:{}".format(*address_of(shared)),
        "CCW_API_TOKEN": TOKEN,
        "PYTHONUTF8": "1",
    }
    done = subprocess.run(
        [sys.executable, "-c", program, *prompts],
        env=environ,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
    )
    assert done.stdout == "tool: Write\nresult: Written.\ntool: Read\nresult: Not\u2028allowed.\n", (
        done.stderr
    )
    assert done.returncode == 1 and done.stderr.startswith("failed (api_error)")
    assert (shared.work / "made.txt").read_text() == "made"
    assert shared.event(action="approval_result", tool="Read")["decision"] == "deny"


def test_every_call_is_on_the_page():
    calls = [f"`{method} {path}`" for path, methods in OPERATIONS.items() for method in methods]
    assert [call for call in calls if call not in PAGE] == []
