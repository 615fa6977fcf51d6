import shutil

import pytest

from wrapper.base.errors import SettingError
from wrapper.terminal.scratch import Scratch


def test_what_a_cleaner_removes_is_put_back_unless_it_was_dropped(tmp_path):
    scratch = Scratch(str(tmp_path))
    kept, dropped = scratch.keep("mod/a", "text"), scratch.keep("b", "")
    scratch.drop("b")
    shutil.rmtree(scratch.path)
    scratch.restore()
    assert (kept.read_text(), dropped.exists(), scratch.path.stat().st_mode & 0o777) == ("text", False, 0o700)


def test_a_folder_that_someone_else_put_in_its_place_is_not_used(tmp_path):
    scratch = Scratch(str(tmp_path))
    scratch.path.rename(tmp_path / "away")
    scratch.path.mkdir()
    with pytest.raises(FileExistsError):
        scratch.keep("secret", "text")


def test_a_temporary_folder_that_is_missing_is_named(tmp_path):
    with pytest.raises(SettingError, match="set TMPDIR"):
        Scratch(str(tmp_path / "missing"))
