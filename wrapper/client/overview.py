"""What every session is doing, asked of all at once."""

import os
import threading
from datetime import UTC, datetime
from typing import Any

from wrapper.base.errors import CcwError
from wrapper.client.api import Client, Gone
from wrapper.store.folder import SessionDir
from wrapper.text.display import gist, one_line

PATIENCE_SECONDS = 2.0


def overview(sessions: list[SessionDir]) -> list[dict[str, Any]]:
    """`GET /v1/session` and the open approvals for each, or what is on disk for one that does not answer."""
    rows = [_from_disk(where) for where in sessions]

    def ask(where: SessionDir, row: dict[str, Any]) -> None:
        client = Client(where, PATIENCE_SECONDS)
        try:
            view = client.describe()
            if view["state"] == "waiting":
                view["approvals"] = [
                    {"id": a["id"], "tool": a["tool"], "summary": one_line(gist(a["input"])[:500])}
                    for a in client.call("GET", "/v1/approvals")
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


def _from_disk(where: SessionDir) -> dict[str, Any]:
    try:
        written = max(entry.stat().st_mtime for entry in where.path.iterdir())
    except (OSError, ValueError):  # it is being removed
        written = 0
    last = datetime.fromtimestamp(written, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return {
        "name": where.name,
        "folder": str(where.read_card().get("folder", "")),
        "state": "dead",
        "stateSince": last,
        "activity": "",
        "usage": None,
        "approvals": [],
    }
