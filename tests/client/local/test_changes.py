"""The diff and the patch of a session that has ended."""

import pytest

from tests.store.support import events_in
from tests.support.commands import make_repository
from tests.support.turns_in_git import Played
from wrapper.base.errors import CcwError
from wrapper.client.local.changes import changes_of, patch_of
from wrapper.config.settings import Settings
from wrapper.protocol.changes import DiffQuery, PatchQuery

# Nothing but a setting says that these are secrets.
THEN, NOW = "kite-string-and-a-tail", "paper-boat-on-a-pond"


@pytest.fixture(scope="module")
def ended(tmp_path_factory):
    root = tmp_path_factory.mktemp("ended")
    played = Played(make_repository(root / "project"), root / "state")
    played.turn("echo plain > first")
    played.turn(f"echo {THEN} {NOW} > second")
    played.where.write_card({"folder": str(played.folder)})
    played.where.write_guards({"values": {"secret_names": "THEN"}})
    return played.where


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    monkeypatch.setenv("THEN", THEN)
    monkeypatch.setenv("NOW", NOW)


def added(text):
    return [line for line in text.splitlines() if line.startswith("+") and not line.startswith("+++")]


def test_the_diff_masks_what_the_session_was_told_to(ended):
    assert added(changes_of(ended, Settings())) == ["+plain", f"+[REDACTED:THEN] {NOW}"]


def test_it_also_masks_what_the_caller_names_now(ended):
    text = changes_of(ended, Settings(secret_names=("NOW",)), DiffQuery("2"))
    assert added(text) == ["+[REDACTED:THEN] [REDACTED:NOW]"]


def test_a_patch_with_a_secret_is_given_only_on_request_and_that_is_logged(ended):
    assert added(patch_of(ended, Settings(), PatchQuery("1")).decode()) == ["+plain"]
    with pytest.raises(CcwError, match="THEN"):
        patch_of(ended, Settings(), PatchQuery("2"))
    assert events_in(ended.journal) == []
    assert THEN.encode() in patch_of(ended, Settings(), PatchQuery("2", allow_secrets=True))
    [note] = events_in(ended.journal)
    assert (note["kind"], note["turn_id"], note["session"]) == ("allow_secrets", "00000002-turn", "played")
