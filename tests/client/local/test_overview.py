"""Each session's row, from the session itself or else from its folder."""

import pytest

from tests.client.support import view
from tests.store.support import writing
from wrapper.client.errors import Gone, Unresponsive
from wrapper.client.local import overview as module
from wrapper.client.local.overview import overview
from wrapper.protocol.bodies import OpenApproval
from wrapper.protocol.events import Usage
from wrapper.store.folder import SessionDir
from wrapper.store.turn_rows import TurnRow


@pytest.fixture
def where(tmp_path, session, monkeypatch):
    monkeypatch.setattr(module, "UnixSocket", lambda *_: session)
    where = SessionDir(tmp_path, "api")
    with where.claimed():
        where.write_card({"folder": "/first", "working_folder": "/later"})
        where.socket.touch()
    yield where
    where.socket.unlink()


def test_only_a_waiting_session_is_asked_for_its_requests(where, session):
    session.on("GET /v1/session", view(state="busy"), view(state="waiting"))
    session.on("GET /v1/approvals", [OpenApproval("a", "t", "Bash", {"command": "x"}, summary="two\nlines")])
    assert overview([where])[0]["approvals"] == []
    [request] = overview([where], is_polled=True)[0]["approvals"]
    assert request == {"id": "a", "tool": "Bash", "kind": "tool", "summary": "two lines"}
    assert session.calls("") == ["GET /v1/session?wait=1.5", "GET /v1/session", "GET /v1/approvals"]


@pytest.mark.parametrize(
    ("error", "state", "failure"),
    [(Gone("killed"), "dead", "crashed"), (Unresponsive("hung"), "unresponsive", "")],
)
def test_one_that_does_not_answer_is_read_from_disk_with_its_open_turn(where, session, error, state, failure):
    with writing(where.journal) as journal:
        journal.put_turn(TurnRow(1, "t", body=b'{"turnId":"t","state":"running"}'))
        journal.add_cost("big", Usage(1, 2, 3, 4), 0.5, unknown_price=True)
    session.on("GET /v1/session", error)
    [row] = overview([where])
    assert (row["state"], row["lastFailure"], row["folder"]) == (state, failure, "/later")
    assert (row["costUsd"], row["unknownPrice"], list(row["usage"].values())) == (0.5, True, [1, 2, 3, 4])
