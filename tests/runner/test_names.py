"""One project's command does not take over another's session."""

import contextlib

import pytest

from wrapper.base.errors import SettingError
from wrapper.runner import names
from wrapper.store.folder import SessionDir


@pytest.mark.parametrize(
    ("here", "is_named", "has_orders", "belongs"),
    [
        ("top/app", False, False, True),
        ("top/app/src", False, False, False),
        ("other", True, False, True),
        ("other", True, True, False),
        ("top/app/src", True, True, True),
        ("top", True, True, True),
    ],
)
def test_where_a_session_can_be_started_from(tmp_path, here, is_named, has_orders, belongs):
    recipe = {"origin": str(tmp_path / "top/app"), "folder": str(tmp_path / "top/app")}
    where = SessionDir(tmp_path, "app")
    with contextlib.nullcontext() if belongs else pytest.raises(SettingError, match="belongs to a session"):
        names.check_start(where, recipe, tmp_path / here, is_named=is_named, has_orders=has_orders)


def test_a_run_in_another_folder_of_the_same_name_gets_its_own_session(tmp_path):
    where = SessionDir(tmp_path, "app")
    where.path.mkdir()
    where.write_recipe({"origin": str(where.path), "folder": str(where.path)})
    assert names.for_run(tmp_path, where.path, None).name == "app"
    assert names.for_run(tmp_path, tmp_path / "other/app", None).name.startswith("app-")
    with pytest.raises(SettingError, match="belongs to a session"):
        names.for_run(tmp_path, tmp_path / "other/app", "app")
