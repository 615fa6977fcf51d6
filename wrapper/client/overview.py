"""What every session is doing, asked of all at once."""

import json
import os
import threading
from typing import Any

from wrapper.base.clock import timestamp
from wrapper.base.errors import CcwError
from wrapper.client.transport import Gone, read_all, request
from wrapper.client.unix import UnixSocket
from wrapper.store.folder import SessionDir
from wrapper.text.display import one_line

PATIENCE_SECONDS = 2.0


def overview(sessions: list[SessionDir]) -> list[dict[str, Any]]:
    """`GET /v1/session` and the open approvals for each, or what is on disk for one that does not answer."""
    rows = [_from_disk(where) for where in sessions]

    def ask(where: SessionDir, row: dict[str, Any]) -> None:
        try:
            view = _get(where, "/v1/session")
            if view["state"] == "waiting":
                view["approvals"] = [
                    {key: one_line(a.get(key, "")) for key in ("id", "tool", "kind", "summary")}
                    for a in _get(where, "/v1/approvals")
                ]
            row |= view
        except Gone:
            pass
        except CcwError:
            row["state"] = "unresponsive"

    threads = [
        threading.Thread(target=ask, args=(where, row), daemon=True)
        for where, row in zip(sessions, rows, strict=True)
        if os.path.exists(where.socket)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return rows


def _get(where: SessionDir, path: str) -> Any:
    # Untyped, because loading msgspec would slow `ls`.
    return json.loads(read_all(request(UnixSocket(where, PATIENCE_SECONDS), "GET", path)))


def _from_disk(where: SessionDir) -> dict[str, Any]:
    try:
        written = max(entry.stat().st_mtime for entry in where.path.iterdir())
    except (OSError, ValueError):  # it is being removed
        written = 0
    card = where.read_card()
    return {
        "name": where.name,
        "folder": str(card.get("working_folder") or card.get("folder", "")),
        "state": "dead",
        "stateSince": timestamp(written),
        "activity": "",
        "usage": None,
        "approvals": [],
    }
