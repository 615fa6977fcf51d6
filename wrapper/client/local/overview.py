"""What every session is doing, asked of all at once."""

import contextlib
import functools
import json
import os
import threading
from pathlib import Path
from typing import Any

from wrapper.base.clock import END_OF_TIME, timestamp
from wrapper.base.errors import CcwError
from wrapper.client.errors import Gone
from wrapper.client.transport.interface import read_all, request
from wrapper.client.transport.unix import UnixSocket
from wrapper.config.settings import Settings
from wrapper.store.costs import added, costs_between
from wrapper.store.folder import SessionDir
from wrapper.store.history import TOKEN_KINDS, History
from wrapper.text.display import one_line
from wrapper.workspace.branch import branch_of

PATIENCE_SECONDS = 2.0


def overview(sessions: list[SessionDir]) -> list[dict[str, Any]]:
    """`GET /v1/session` and the open approvals for each, or what is on disk for one that does not answer."""
    rows: dict[SessionDir, dict[str, Any]] = {}

    def ask(where: SessionDir) -> None:
        try:
            view = {"approvals": [], "costUsd": None} | _get(where, "/v1/session")
            if view["state"] == "waiting":
                view["approvals"] = in_brief(_get(where, "/v1/approvals"))
            rows[where] = view
        except Gone:
            rows[where] = _from_disk(where)
        except CcwError:
            rows[where] = _from_disk(where) | {"state": "unresponsive", "lastFailure": ""}

    listening = [where for where in sessions if os.path.exists(where.socket)]
    threads = [threading.Thread(target=ask, args=(where,), daemon=True) for where in listening]
    for thread in threads:
        thread.start()
    rows.update({where: _from_disk(where) for where in sessions if where not in listening})
    for thread in threads:
        thread.join()
    return [rows.get(where) or _from_disk(where) for where in sessions]


def blank_row(name: str, folder: str, state: str, since: float) -> dict[str, Any]:
    """The fields that every session's row has, for one that does not describe itself."""
    return {
        "name": name,
        "folder": folder,
        "state": state,
        "stateSince": timestamp(since),
        "activity": "",
        "usage": None,
        "approvals": [],
        "branch": branch_of(folder),
        "costUsd": None,
        "unknownPrice": False,
    }


def in_brief(approvals: list[dict[str, Any]]) -> list[dict[str, str]]:
    return [{key: one_line(a.get(key, "")) for key in ("id", "tool", "kind", "summary")} for a in approvals]


def _get(where: SessionDir, path: str) -> Any:
    # Untyped, because loading msgspec would slow `ls`.
    return json.loads(read_all(request(UnixSocket(where, PATIENCE_SECONDS), "GET", path)))


def _from_disk(where: SessionDir) -> dict[str, Any]:
    try:
        written = max(entry.stat().st_mtime for entry in list(os.scandir(where.path)))
    except (OSError, ValueError):  # it is being removed
        written = 0
    row = blank_row(where.name, where.working_folder(), "dead", written) | {"lastFailure": ""}
    return row | _totals(where.journal, written)


@functools.lru_cache(1024)  # the page asks twice a second
def _totals(journal: Path, _written: float) -> dict[str, Any]:
    with contextlib.suppress(CcwError), contextlib.closing(History(journal, Settings())) as history:
        counters = history.counters
        usage = {kind: counters.get(kind, 0) for kind in TOKEN_KINDS}
        if (was_cut_short := history.has_open_turn()) and (spent := costs_between(history, "", END_OF_TIME)):
            # The counters lack that turn.
            usage = dict(zip(TOKEN_KINDS, added(spent).counts[1:], strict=True))
        return {
            "usage": usage if any(usage.values()) else None,
            "costUsd": history.cost_usd,
            "unknownPrice": history.has_unknown_price,
            "lastSeq": history.last_seq,
            "turnsCompleted": counters.get("turns_ended", 0),
            # The next start will give a turn that a kill left open this ending.
            "lastFailure": "crashed" if was_cut_short else history.last_failure(),
        }
    return {}
