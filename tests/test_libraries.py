"""What ccw assumes of its libraries, and their older releases did not do."""

import json
import os
from types import SimpleNamespace

from wrapper.claude.home import Home
from wrapper.claude.status import StatusFile


def test_a_half_written_status_file_is_no_news(tmp_path):
    home = Home({"CLAUDE_CONFIG_DIR": str(tmp_path)})
    home.sessions.mkdir()
    status = StatusFile(home, SimpleNamespace(pid=os.getpid(), started_at=0))
    whole = json.dumps({"status": "idle", "version": "2.1.358", "statusUpdatedAt": 1})
    for end in range(len(whole)):
        home.status_file(os.getpid()).write_text(whole[:end])
        assert status.poll() is None
    home.status_file(os.getpid()).write_text(whole)
    assert status.poll().mode == "rest"
