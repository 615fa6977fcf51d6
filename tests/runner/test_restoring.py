"""What a start takes from the backup of a name that this machine does not know."""

import concurrent.futures
import os

import pytest

from tests.backup.machines import KEY
from tests.support.commands import git
from wrapper.backup import archive, takeover
from wrapper.backup.archive import Manifest, SavedStart
from wrapper.backup.bucket import Bucket
from wrapper.backup.sealing import Header
from wrapper.base.errors import CcwError, SettingError
from wrapper.config.settings import Settings
from wrapper.runner import restoring
from wrapper.store.folder import SessionDir


@pytest.fixture
def back_up(desk, monkeypatch):
    """Puts a backup named `s` in the store, which it returns."""
    url = (desk.root / "store").as_uri()
    monkeypatch.setenv("CCW_BACKUP_URL", url)
    monkeypatch.setenv("CCW_BACKUP_KEY", KEY)
    # This process has used the store's library, which would therefore hang in a fork of it.
    monkeypatch.setattr(
        concurrent.futures, "ProcessPoolExecutor", lambda *_: concurrent.futures.ThreadPoolExecutor(1)
    )

    def write(start):
        manifest = Manifest(conversation=None, permission_mode="", guards={}, work=None, start=start)
        Bucket(url, "s", KEY).write(1, Header("01" * 16, 0), archive.pack(manifest, []))
        return url

    return write


@pytest.mark.parametrize(("saved_base", "base"), [("release", "release"), ("not-here", "main")])
def test_a_session_that_had_a_worktree_gets_one(desk, back_up, saved_base, base):
    git(desk.repo, "branch", "release")
    back_up(SavedStart(worktree_base=saved_base))
    desk.ccw("start", "s")
    assert desk.folder == desk.state / ".worktrees/s"
    assert SessionDir(desk.state, "s").read_recipe()["base"] == base


def test_a_session_that_had_no_worktree_gets_none(desk, back_up):
    back_up(SavedStart())
    desk.ccw("start", "s")
    assert desk.folder == desk.repo


@pytest.mark.parametrize(
    ("given", "used"), [([], ["--model", "saved"]), (["--"], []), (["--", "--verbose"], ["--verbose"])]
)
def test_claudes_arguments_move_unless_others_are_given(desk, back_up, given, used):
    back_up(SavedStart(arguments=["--model", "saved"]))
    desk.ccw("start", "s", *given)
    assert desk.launches[-1][2] == used


def own_pid(*_):
    return os.getpid()


def test_the_process_that_forks_the_session_never_asks_the_store(tmp_path, monkeypatch):
    monkeypatch.setattr(takeover, "read_saved_start", own_pid)
    settings = Settings(backup_url=tmp_path.as_uri(), backup_key=KEY)
    assert restoring.saved_start(settings, SessionDir(tmp_path, "s")) not in (None, os.getpid())


def test_a_start_without_the_key_says_so(desk, back_up):
    with pytest.raises(SettingError, match="needs CCW_BACKUP_KEY"):
        desk.ccw("start", "s", CCW_BACKUP_KEY="")


@pytest.mark.parametrize("was_known", [False, True])
def test_a_refused_run_leaves_the_state_folder_as_it_was(desk, back_up, was_known):
    settings = Settings(backup_url=back_up(SavedStart()), backup_key=KEY + "x")
    where = SessionDir(desk.state, "s")
    with where.claimed():
        if was_known:
            where.write_card({"folder": str(desk.repo)})
        with pytest.raises(CcwError, match="not the key"):
            restoring.take_over_backup(settings, where, desk.repo, [])
    assert where.path.exists() == was_known
