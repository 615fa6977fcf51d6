"""What callers may take. Each listener counts on its own, so a crowd at one leaves the others alone.

The bounds of a field or a query, such as `wait`, are in protocol/bodies.py. The queue's are in
session/intake.py.
"""

import resource

from starlette.exceptions import HTTPException

MAX_HEAD_BYTES = 64 * 1024
HEAD_SECONDS = 10.0  # for a connection's first head, and for the rest of a body that was refused
# Until the next head is complete. Proxies drop an idle connection after 60 seconds, and should be first.
IDLE_SECONDS = 75
MAX_BODY_BYTES = 2 * 1024 * 1024
BODY_SECONDS = 30.0
MAX_UPLOADS = 8  # bodies that may be larger than that, for their attachments

# There are three listeners, and the last quarter of the descriptors is for the session itself.
_DESCRIPTORS = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
MAX_CONNECTIONS = _DESCRIPTORS // 4 if 0 < _DESCRIPTORS < 2048 else 512
# Streams and waits leave room for the probes and for short calls, such as an interrupt.
MAX_HELD = MAX_CONNECTIONS * 7 // 8


class Slots:
    """Lets so many in at once, and refuses the rest without making them wait."""

    def __init__(self, count: int, refusal: str) -> None:
        self._free = count
        self._refusal = refusal

    def __enter__(self) -> None:
        if not self._free:
            raise HTTPException(503, self._refusal, {"Retry-After": "1"})
        self._free -= 1

    def __exit__(self, *_: object) -> None:
        self._free += 1
