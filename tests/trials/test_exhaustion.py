"""A disk that is really full, and inotify that is really used up, each inside a namespace of ccw's own."""

import contextlib
import subprocess
from pathlib import Path

import pytest

from tests.support import agent as support
from tests.support.agent import until
from wrapper.scripted.script import call, script

pytestmark = pytest.mark.slow

PRIVATE = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]


@pytest.fixture
def confined(monkeypatch):
    """Runs a shell command in a private namespace, and then ccw in its place."""
    try:
        subprocess.run([*PRIVATE, "mount -t tmpfs none /mnt"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs user and mount namespaces")
    return lambda first: monkeypatch.setattr(
        support, "CCW", [*PRIVATE, f'{first} && exec "$@"', "-", *support.CCW]
    )


@pytest.mark.parametrize("full_at_start", [True, False])
def test_a_full_state_disk(agent, confined, full_at_start):
    fill = "{ cat /dev/zero > /mnt/filler; true; } 2>/dev/null"
    confined(f"mount -t tmpfs -o size=1m none /mnt && {fill if full_at_start else 'true'}")
    agent.start(env={"CCW_STATE_DIR": "/mnt/state"}, ready=False)
    inside = Path(f"/proc/{agent.process.pid}/root")
    agent.connect(inside / agent.where.socket.relative_to("/"))
    agent.event(state="ready")
    turn = agent.ask(script(call("Bash", command=fill), call("Bash", command="seq 3000"), {"text": "done"}))
    assert turn["finalText"] == "done"
    until(lambda: [line for line in agent.events(level="error") if "cannot write the journal" in line["msg"]])
    (inside / "mnt/filler").unlink()
    assert agent.ask("next")["state"] == "complete"
    agent.event(msg="the journal is being written again")
    assert "2999" in agent.api.get("/v1/transcript").text and agent.stop() == 0


def test_a_full_transcript_disk_marks_each_turn_that_lost_events(agent, confined):
    projects = agent.home / ".claude/projects"
    projects.mkdir(parents=True)
    confined(f"mount -t tmpfs -o size=1m none {projects}")
    agent.start().ask("before")
    filler = Path(f"/proc/{agent.process.pid}/root{projects}/filler")
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(2 << 20))
    during = agent.ask("during")
    filler.unlink()
    agent.ask("after")
    gaps = [(gap["turn_id"], gap["cause"]) for gap in agent.events(action="transcript_gap")]
    assert gaps == [(during["turnId"], "No space left on device")]
    assert (during["finalText"], during["transcriptGap"]) == ("You said: during", "No space left on device")
    marked = [end["turn_id"] for end in agent.events(action="turn_end") if "transcript_gap" in end]
    assert marked == [during["turnId"]]


def test_no_inotify(agent, confined):
    confined("echo 0 > /proc/sys/user/max_inotify_instances")
    turn = agent.start().ask(script(call("Agent", description="d", prompt="look"), *[{"text": "done"}] * 2))
    assert turn["finalText"] == "done" and agent.events(text="You said: look", turn_id=turn["turnId"])
    for fd in Path(f"/proc/{agent.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # closed meanwhile
            assert "inotify" not in fd.readlink().name
