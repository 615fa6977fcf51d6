"""What a later `ccw start` changes of what was remembered."""

import pytest

from wrapper.base.errors import SettingError
from wrapper.runner import recipes
from wrapper.store.folder import SessionDir


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ({"log_level": None}, {"log_level": "info"}),
        ({"log_level": "debug"}, {"log_level": "debug"}),
        ({"log_level": "", "state_dir": "/state"}, {}),
    ],
)
def test_a_flag_replaces_and_an_empty_one_forgets(flags, kept):
    assert recipes.updated({"flags": {"log_level": "info"}}, flags, None)["flags"] == kept


@pytest.mark.parametrize(("given", "kept"), [(None, ["--old"]), ([], []), (["--continue", "-d"], ["-d"])])
def test_claudes_arguments_are_replaced_whole(given, kept):
    assert recipes.updated({"arguments": ["--old"]}, {}, given)["arguments"] == kept


def test_a_worktree_keeps_its_base(tmp_path):
    where = SessionDir(tmp_path, "box")
    recipe = {"branch": "b", "base": "main"}
    recipes.plan_worktree(where, recipe, "")
    recipes.plan_worktree(where, recipe, "main")
    with pytest.raises(SettingError, match="--base needs a new name"):
        recipes.plan_worktree(where, recipe, "other")
