"""What `ccw patch` asks for, and what it keeps from a terminal."""

from unittest.mock import Mock, call

import pytest
from click.testing import CliRunner

from wrapper.base.errors import SettingError
from wrapper.cli.commands import patch
from wrapper.protocol.changes import PatchQuery


@pytest.fixture(autouse=True)
def without_a_session(monkeypatch):
    for name in ("choose", "write", "os"):
        monkeypatch.setattr(patch, name, Mock())
    monkeypatch.setattr(patch, "patch_of", Mock(return_value=b"+a\r\n"))


@pytest.mark.parametrize(
    ("arguments", "query"),
    [([], PatchQuery("", False)), (["--turn", "2", "--allow-secrets"], PatchQuery("2", True))],
)
def test_the_flags_become_the_query_and_the_bytes_stay_as_they_are(arguments, query):
    CliRunner().invoke(patch.patch, arguments)
    assert patch.patch_of.call_args.args[2] == query
    assert patch.choose.call_args.kwargs == {"may_have_ended": True}
    assert patch.write.mock_calls == [call(b"+a\r\n")]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_control_characters_go_only_to_a_file(is_terminal):
    patch.os.isatty.return_value = is_terminal
    patch.patch_of.return_value = b"+\x1b[2J\n"
    result = CliRunner().invoke(patch.patch, [])
    assert isinstance(result.exception, SettingError) is is_terminal
    assert patch.write.called is not is_terminal
