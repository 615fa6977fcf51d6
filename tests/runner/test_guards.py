"""Where a session's check comes from, and that it then stays."""

from tests.support.commands import git
from wrapper.config.remembered import Guards
from wrapper.runner import guards
from wrapper.store.folder import SessionDir


def check_after(desk, before, **flags):
    return guards.with_check(before.updated(flags, {}), desk.repo)


def test_a_flag_comes_before_git_config(desk):
    git(desk.repo, "config", "ccw.verify", "make test")
    assert check_after(desk, Guards()).values == {"verify": "make test"}
    assert check_after(desk, Guards(), verify="make all").values == {"verify": "make all"}


def test_git_config_is_read_again_only_when_a_person_asks(desk):
    began = check_after(desk, Guards())
    git(desk.repo, "config", "ccw.verify", "planted")
    assert check_after(desk, began).values == {"verify": ""}
    assert check_after(desk, began, verify="").values == {"verify": "planted"}


def test_start_says_that_it_ignores_a_check_that_was_set_later(desk):
    desk.ccw("start", "s")
    guards.save(SessionDir(desk.state, "s"), check_after(desk, Guards()))
    git(desk.repo, "config", "ccw.verify", "make test")
    assert "s began without a check; --verify= takes" in desk.ccw("start", "s")


def test_start_keeps_the_check_and_does_not_print_it(desk):
    desk.ccw("start", "s", CCW_VERIFY="TOKEN=abc make test")
    assert desk.ccw("start", "s") == "ccw: s keeps CCW_VERIFY\n"
    assert desk.settings.verify == "TOKEN=abc make test"
