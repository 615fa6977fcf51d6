"""What every session is doing, asked of all at once."""

import contextlib
import functools
import json
import os
import threading
from pathlib import Path
from typing import Any

from wrapper.base.checkouts import checkout_of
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
WORK_SECONDS = 1.5  # how long a session may look at files that have only just changed


def overview(sessions: list[SessionDir], *, is_polled: bool = False) -> list[dict[str, Any]]:
    """`GET /v1/session` and the open approvals for each, or what is on disk for one that does not answer.

    One who polls does not wait long for `work`, and must call `work_on_disk` for a session that has ended.
    """
    path = "/v1/session" if is_polled else f"/v1/session?wait={WORK_SECONDS}"
    rows: dict[SessionDir, dict[str, Any]] = {}

    def ask(where: SessionDir) -> None:
        try:
            view = {"approvals": [], "costUsd": None, "work": None} | _get(where, path)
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
    found = {where: rows.get(where) or _from_disk(where) for where in sessions}
    # A session that was started before an upgrade does not tell.
    untold = [where for where, row in found.items() if row["work"] is None and not is_polled]
    for where, work in zip(untold, work_on_disk(untold), strict=True):
        found[where]["work"] = work
    return list(found.values())


def work_on_disk(sessions: list[SessionDir]) -> list[dict[str, Any] | None]:
    if not any(checkout_of(Path(where.working_folder() or "/")) for where in sessions):
        return [None] * len(sessions)  # These imports would slow `ls`.
    from concurrent.futures import ThreadPoolExecutor

    from wrapper.client.local.ended_work import work_now

    with ThreadPoolExecutor() as pool:
        return list(pool.map(work_now, sessions))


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
        "work": None,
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
