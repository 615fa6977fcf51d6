"""What inotify reports, and what happens where it cannot."""

import errno
import sys
from types import SimpleNamespace

import pytest

if sys.platform != "linux":
    pytest.skip("inotify is Linux's", allow_module_level=True)

from asyncinotify import Inotify, Mask

from wrapper.base.inotify_notices import InotifyNotices

FALLBACK_SECONDS = 7


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "watched").mkdir()
    (tmp_path / "watched/file").touch()
    return tmp_path / "watched"


@pytest.fixture
def notices(folder):
    notices = InotifyNotices(FALLBACK_SECONDS)
    notices.place({folder})
    assert notices.take() == {folder}
    yield notices
    notices.close()


@pytest.mark.parametrize(
    ("change", "names"),
    [
        pytest.param(lambda file: file.write_text("x"), ["file"], id="written"),
        pytest.param(lambda file: file.chmod(0o700), ["file"], id="mode"),
        pytest.param(lambda file: file.unlink(), ["file"], id="deleted"),
        pytest.param(lambda file: file.rename(file.with_name("new")), ["file", "new"], id="renamed"),
        pytest.param(lambda file: file.with_name("new").symlink_to(file), ["new"], id="created"),
        pytest.param(lambda file: file.read_text(), [], id="only read"),
    ],
)
def test_each_change_is_reported_once(notices, folder, change, names):
    change(folder / "file")
    assert notices.take() == {folder / name for name in names}
    assert notices.take() == set()


def test_it_polls_only_while_a_watch_is_refused(notices, folder, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "too many watches")

    with monkeypatch.context() as patch:
        patch.setattr(Inotify, "add_watch", refuse)
        notices.place({folder})
        assert (notices.poll_seconds, notices.take()) == (FALLBACK_SECONDS, None)
    notices.place({folder})
    assert (notices.poll_seconds, notices.take()) == (None, {folder})


def test_two_paths_to_one_folder_are_both_told_and_either_can_go(notices, folder):
    link = folder.with_name("link")
    link.symlink_to(folder)
    for watched in ({folder, link}, {link}):
        notices.place(watched)
        notices.take()
        (folder / "file").write_text("x")
        assert notices.take() == {path / "file" for path in watched}


def test_a_folder_that_is_replaced_is_followed_by_its_name(notices, folder):
    moved = folder.rename(folder.with_name("moved"))
    folder.mkdir()
    assert notices.take() == {folder}
    (moved / "file").write_text("x")
    (folder / "new").touch()
    assert notices.take() == {folder / "new"}


def test_when_the_kernel_has_dropped_notices_anything_may_have_changed(notices, folder, monkeypatch):
    monkeypatch.setattr(Inotify, "__iter__", lambda _: iter([SimpleNamespace(mask=Mask.Q_OVERFLOW)]))
    assert notices.take() == {folder}
