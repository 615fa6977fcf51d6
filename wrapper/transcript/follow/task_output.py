"""The end of what a background command printed, from the file that claude keeps for it.

A notification names the file, and anyone can type what looks like one. So the path must end as claude's own
do, with the session's and the task's ids, and the file must be no link.
"""

import os
import stat

from wrapper.protocol.events import Text
from wrapper.transcript.records.outcomes import output_files_in

MAX_BYTES = 256 * 1024


def output_of(task_id: str, notification: Text) -> str:
    """Empty when there is none to be had."""
    ending = f"/{notification.session_id}/tasks/{task_id}.output"
    for path in output_files_in(notification.text):
        if path.endswith(ending):
            try:
                return _read_end(path)
            except (OSError, ValueError):
                return ""
    return ""


def _read_end(path: str) -> str:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            return ""
        start = max(status.st_size - MAX_BYTES, 0)
        return os.pread(descriptor, MAX_BYTES, start).decode(errors="replace")
    finally:
        os.close(descriptor)
