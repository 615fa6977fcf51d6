import os
import subprocess

import pytest

from wrapper.base import checkouts
from wrapper.base.clock import END_OF_TIME, timestamp
from wrapper.base.errors import CcwError, SettingError, one_error
from wrapper.base.isolated import run_isolated
from wrapper.base.stdio import write_all


def test_a_time_is_in_utc_to_the_millisecond():
    assert timestamp(86_400.25) == "1970-01-02T00:00:00.250Z"
    assert timestamp(0) == "1970-01-01T00:00:00.000Z" < timestamp() < END_OF_TIME


def test_errors_have_their_exit_status_and_a_line_each():
    assert (CcwError.exit_status, SettingError.exit_status) == (1, 2)
    assert str(one_error(["a", "b"])) == "a\nccw: b"


def test_a_short_write_is_continued(monkeypatch):
    written = []
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", lambda fd, data: written.append((fd, bytes(data[:2]))) or len(data[:2]))
        write_all(b"hello")
    assert written == [(1, b"he"), (1, b"ll"), (1, b"o")]


def test_an_isolated_script_gets_its_job_and_none_of_our_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "kept")
    (tmp_path / "job.py").write_text("import os; print(input(), os.environ.get('SHOP_TOKEN'))")
    assert run_isolated(tmp_path / "job.py", b"job\n", 60) == b"job None\n"


def test_an_isolated_script_is_ended_at_its_limit(tmp_path):
    (tmp_path / "job.py").write_text("import time; time.sleep(600)")
    with pytest.raises(subprocess.TimeoutExpired):
        run_isolated(tmp_path / "job.py", b"", 0.01)


@pytest.fixture
def repository(tmp_path):
    """`main`, and its linked worktree `side`, as git lays them out."""
    private = tmp_path / "main/.git/worktrees/side"
    private.mkdir(parents=True)
    (private / "commondir").write_text("../..\n")
    (private / "gitdir").write_text(f"{tmp_path}/side/.git\n")
    (tmp_path / "side/src").mkdir(parents=True)
    (tmp_path / "side/.git").write_text(f"gitdir: {private}\n")
    return tmp_path


def test_a_worktree_leads_to_its_main_checkout(repository):
    assert checkouts.checkout_of(repository / "side/src") == repository / "side"
    assert checkouts.private_folder(repository / "side") == repository / "main/.git/worktrees/side"
    assert checkouts.main_checkout(repository / "side/src") == repository / "main"


def test_a_main_checkout_leads_to_its_worktrees(repository):
    shared = checkouts.shared_folder(repository / "main")
    assert (shared, list(checkouts.linked_worktrees(shared))) == (
        repository / "main/.git",
        [repository / "side"],
    )
