import contextlib
import fcntl

import pytest

from wrapper.base.errors import CcwError
from wrapper.client.local.sessions import choose
from wrapper.config.settings import Settings
from wrapper.store.folder import SessionDir, make_private


@pytest.fixture
def among(tmp_path):
    """Makes sessions of these names. Those that start with `up` run, and the others were killed."""

    def among(*names):
        for name in names:
            where = SessionDir(tmp_path, name)
            make_private(where.path)
            make_private(where.socket.parent)
            where.socket.touch()
            held.callback(where.socket.unlink)
            lock = held.enter_context((where.path / "lock").open("wb"))
            if name.startswith("up"):
                fcntl.flock(lock, fcntl.LOCK_EX)
        return Settings(state_dir=tmp_path)

    with contextlib.ExitStack() as held:
        yield among


def test_a_name_chooses_even_a_session_that_has_ended(among):
    assert choose(among("old", "up"), "old").name == "old"


def test_no_name_chooses_the_only_one_that_runs(among):
    assert choose(among("old", "up"), None, may_have_ended=True).name == "up"


def test_the_only_one_may_have_ended(among):
    assert choose(among("old"), None, may_have_ended=True).name == "old"


@pytest.mark.parametrize(
    ("names", "name", "words"),
    [
        (["old"], None, "no session is running; start one"),
        (["up1", "up2"], None, "name one of up1, up2"),
        (["old", "up"], "typo", "no session named 'typo'; running: up; ended: old"),
    ],
)
def test_nothing_is_guessed(among, names, name, words):
    with pytest.raises(CcwError, match=words):
        choose(among(*names), name)


def test_a_removed_name_says_what_is_left_of_it(among, tmp_path):
    (tmp_path / ".removed/api").mkdir(parents=True)
    (tmp_path / ".removed/api/1.log.sqlite").touch()
    with pytest.raises(CcwError, match=r"^api was removed, so only `ccw log` and `ccw cost` know it$"):
        choose(among("up"), "api")
