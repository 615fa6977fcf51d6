"""A script's unset variable must not turn a narrow command into a wide one."""

import pytest

from wrapper.base.errors import SettingError
from wrapper.cli.commands.approve import approve
from wrapper.cli.commands.deny import deny
from wrapper.cli.commands.diff import diff
from wrapper.cli.commands.patch import patch
from wrapper.cli.commands.start import start

OPTIONS = [(diff, "--turn"), (patch, "--turn"), (approve, "--id"), (deny, "--id"), (start, "--base")]


@pytest.mark.parametrize(("command", "option"), OPTIONS)
def test_an_empty_option_is_refused(command, option):
    with pytest.raises(SettingError, match=f"^{option} is empty; give it a value, or leave it out$"):
        command.make_context("ccw", ["api", option, ""])


def test_an_empty_name_starts_no_session():
    with pytest.raises(SettingError, match=r"^NAME is empty"):
        start.make_context("ccw", [""])


def test_an_option_can_be_left_out():
    assert diff.make_context("ccw", ["api"]).params["turn"] == ""
