"""The file of `ccw run --patch`."""

from unittest.mock import AsyncMock, MagicMock

import pytest

from wrapper.base.errors import CcwError, SettingError
from wrapper.cli.patch_file import PatchFile
from wrapper.protocol.events import Intervention
from wrapper.workspace.patches import Patch


def session_with(patch_or_error):
    return MagicMock(changes=MagicMock(read=AsyncMock(side_effect=[patch_or_error])))


def test_an_earlier_tasks_patch_is_gone_before_the_turn(tmp_path):
    (tmp_path / "fix.patch").write_text("old")
    PatchFile(tmp_path / "fix.patch", allow_secrets=False)
    assert list(tmp_path.iterdir()) == []


def test_a_path_that_cannot_be_written_is_refused_before_the_turn(tmp_path):
    with pytest.raises(SettingError, match=r"^--patch: cannot write .*: No such file or directory$"):
        PatchFile(tmp_path / "none/fix.patch", allow_secrets=False)


@pytest.mark.anyio
@pytest.mark.parametrize("secrets", [[], [".env:1"]])
async def test_the_log_says_when_a_patch_with_secrets_was_written(tmp_path, secrets):
    session = session_with(Patch(b"diff", secrets, "t"))
    await PatchFile(tmp_path / "fix.patch", allow_secrets=True).write(session, "last", "user:ada")
    note = Intervention(level="warning", turn_id="t", kind="allow_secrets", caller="user:ada")
    assert [call.args[0] for call in session.feed.emit.call_args_list] == ([[note]] if secrets else [])
    assert (tmp_path / "fix.patch").read_bytes() == b"diff"


@pytest.mark.anyio
async def test_a_patch_that_is_refused_leaves_no_file(tmp_path):
    file = PatchFile(tmp_path / "fix.patch", allow_secrets=False)
    with pytest.raises(CcwError, match=r"^--patch: it holds a secret$"):
        await file.write(session_with(CcwError("it holds a secret")), "last", "user:ada")
    assert list(tmp_path.iterdir()) == []
