"""What ccw assumes of its libraries, and their older releases did not do."""

import json
import os
from types import SimpleNamespace

from wrapper.claude.status import StatusFile


def test_a_half_written_status_file_is_no_news(tmp_path):
    status = StatusFile(tmp_path, SimpleNamespace(pid=os.getpid(), started_at=0))
    whole = json.dumps({"status": "idle", "version": "2.1.358", "statusUpdatedAt": 1})
    for end in range(len(whole)):
        (tmp_path / f"{os.getpid()}.json").write_text(whole[:end])
        assert status.poll() is None
    (tmp_path / f"{os.getpid()}.json").write_text(whole)
    assert status.poll().mode == "rest"
