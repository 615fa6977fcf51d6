import os
from pathlib import Path

import pytest

from wrapper.base.errors import CcwError, SettingError
from wrapper.store.folder import SessionDir, default_name, make_private


@pytest.mark.parametrize("name", ["", ".hidden", "../up", "a/b", "a b", "x" * 65])
def test_a_name_that_could_leave_the_state_folder_is_refused(name, tmp_path):
    with pytest.raises(SettingError, match="a session name is 1 to 64"):
        SessionDir(tmp_path, name)


@pytest.mark.parametrize(("folder", "name"), [("/src/my shop!", "my-shop"), ("/.config", "config")])
def test_the_default_name_is_the_folders(folder, name):
    assert default_name(Path(folder)) == name


def test_a_name_is_held_by_one_at_a_time(tmp_path):
    where = SessionDir(tmp_path, "shop")
    with where.claimed(), pytest.raises(SettingError, match="already running"):
        where.claim()
    with where.claimed():
        assert where.path.stat().st_mode & 0o777 == 0o700


def test_a_socket_path_that_is_too_long_moves_and_stays_its_own():
    first, second = (SessionDir(Path("/", letter * 100), "shop").socket for letter in "ab")
    assert first.parent == Path(f"/tmp/ccw-{os.getuid()}")
    assert first != second


def test_a_card_is_private_and_a_damaged_one_is_empty(tmp_path):
    where = SessionDir(tmp_path, "shop")
    where.path.mkdir()
    where.write_card({"folder": "/a", "working_folder": "/a/b"})
    [card] = where.path.iterdir()
    assert (where.working_folder(), card.stat().st_mode & 0o777) == ("/a/b", 0o600)
    card.write_text("[1")
    assert where.read_card() == {}


def test_a_link_is_not_taken_for_a_private_folder(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    with pytest.raises(CcwError, match="not a folder of this user's"):
        make_private(tmp_path / "link")
