"""What `ccw start` remembers, refuses and undoes."""

import json
import shutil
import subprocess

import pytest

from tests.support.agent import CCW
from tests.support.commands import git, make_repository
from wrapper.base.errors import CcwError, SettingError
from wrapper.runner import guards, names, setup
from wrapper.store.folder import SessionDir
from wrapper.workspace.user_command import run_command

PASSWORD = "Vq7" + "mZ2xKp9Lw4Tn"


@pytest.fixture
def setups(monkeypatch):
    """The real one adopts orphans and ends every child, which the test's own process must not do."""
    monkeypatch.setattr(setup, "set_up", lambda line, folder, *_: run_command(line, folder, seconds=60))


def leftovers(desk):
    return [
        *desk.state.glob("[!.]*"),
        *desk.state.glob(".*/*"),
        *git(desk.repo, "branch", "-l", "ccw/*").split(),
    ]


def test_guards_from_variables_are_kept_and_credentials_are_not(desk):
    desk.ccw("start", "s", CCW_DAILY_COST_USD="2", CCW_SHIELD="true", CCW_API_TOKEN=PASSWORD)
    assert desk.ccw("start", "s") == "ccw: s keeps CCW_DAILY_COST_USD=2, CCW_SHIELD=true\n"
    assert (desk.settings.daily_cost_usd, desk.settings.shield, desk.settings.api_token) == (2, True, "")
    assert not [file for file in (desk.state / "s").iterdir() if PASSWORD in file.read_text()]


def test_flags_and_arguments_are_kept_until_they_are_given_again(desk):
    desk.ccw("start", "s", "--log-level", "debug", "--notify", "off", "--", "--model", "m", "--continue")
    desk.ccw("start", "s", "--notify", "")
    assert (desk.settings.log_level, desk.settings.notify) == ("debug", "desktop")
    desk.ccw("start", "s", "--")
    assert [launch[2] for launch in desk.launches] == [["--model", "m", "--continue"], ["--model", "m"], []]


def test_the_flags_that_an_earlier_release_stored_still_beat_variables(desk):
    (desk.state / "s").mkdir(parents=True)
    recipe = {"origin": str(desk.repo), "folder": str(desk.repo), "flags": {"max_cost_usd": "1"}}
    (desk.state / "s/start.json").write_text(json.dumps(recipe | {"arguments": []}))
    for _ in range(2):
        desk.ccw("start", "s", CCW_MAX_COST_USD="9")
        assert desk.settings.max_cost_usd == 1


def test_callbacks_that_were_signed_do_not_go_on_unsigned(desk):
    desk.ccw("start", "s", "--callback-url", "http://127.0.0.1:1/", CCW_CALLBACK_SECRET=PASSWORD)
    with pytest.raises(SettingError, match="set CCW_CALLBACK_SECRET again"):
        desk.ccw("start", "s")
    desk.ccw("start", "s", "--callback-url", "http://127.0.0.1:1/")


@pytest.mark.parametrize(("conversation", "fresh", "kept"), [("c", False, 1), ("c", True, 0), ("", False, 0)])
def test_a_run_inherits_guards_when_it_resumes(desk, conversation, fresh, kept):
    where = SessionDir(desk.state, "s")
    where.path.mkdir(parents=True)
    where.write_card({"session_id": conversation})
    guards.save(where, guards.for_run(where, {"shield": "true"}, fresh=False))
    assert len(guards.for_run(where, {}, fresh=fresh).values) == kept


@pytest.mark.parametrize("orders", [["--worktree"], ["--prompt", "Go"], ["--fresh"], ["--", "Go"]])
def test_orders_from_another_repository_are_refused(desk, monkeypatch, orders):
    desk.ccw("start", "fix", "--worktree")
    monkeypatch.chdir(make_repository(desk.root / "other"))
    with pytest.raises(SettingError, match=f"in {desk.repo}, and you are in {desk.root}/other;"):
        desk.ccw("start", "fix", *orders)
    desk.ccw("start", "fix")
    assert desk.folder == desk.state / ".worktrees/fix"


@pytest.mark.parametrize("place", ["api", "api/sub", "."])
def test_orders_from_the_same_project_are_taken(desk, monkeypatch, place):
    desk.ccw("start", "fix")
    (desk.repo / "sub").mkdir()
    monkeypatch.chdir(desk.root / place)
    desk.ccw("start", "fix", "--prompt", "Go")
    assert desk.folder == desk.repo


def test_a_run_in_another_folder_of_that_name_gets_a_session_of_its_own(desk):
    desk.ccw("start")
    other = desk.root / "other/api"
    second = names.for_run(desk.state, other, None)
    assert second.name.startswith("api-") and names.for_run(desk.state, desk.repo, None).name == "api"
    with pytest.raises(SettingError, match="belongs to a session in"):
        names.for_run(desk.state, other, "api")
    second.path.mkdir()
    desk.ccw("rm", "api")
    assert names.for_run(desk.state, other, None).name == second.name


def test_a_failing_hook_leaves_nothing(desk):
    (desk.repo / ".git/hooks/post-checkout").write_text("#!/bin/sh\ntouch made; echo no luck; exit 1\n")
    (desk.repo / ".git/hooks/post-checkout").chmod(0o700)
    with pytest.raises(CcwError, match="no luck"):
        desk.ccw("start", "s", "--worktree")
    assert leftovers(desk) == []


def test_a_worktree_that_fails_leaves_a_known_session_as_it_was(desk):
    desk.ccw("start", "s")
    (desk.repo / ".git/hooks/post-checkout").symlink_to(shutil.which("false"))
    with pytest.raises(CcwError):
        desk.ccw("start", "s", "--worktree", "--shield")
    desk.ccw("start", "s")
    assert (desk.folder, desk.settings.shield, leftovers(desk)) == (desk.repo, False, [desk.state / "s"])


def test_the_repositorys_set_up_runs_once_for_each_checkout(desk, setups):
    git(desk.repo, "config", "ccw.setup", f"pwd >> {desk.root}/ran")
    desk.ccw("start", "plain")
    for _ in range(2):
        desk.ccw("start", "s", "--worktree")
    shutil.rmtree(desk.folder)
    desk.ccw("start", "s")
    assert (desk.root / "ran").read_text().split() == [str(desk.folder)] * 2


def test_a_set_up_that_is_given_runs_at_that_start(desk, setups):
    desk.ccw("start", "s", "--setup", "echo flag >> built")
    desk.ccw("start", "s")
    desk.ccw("start", "s", CCW_SETUP="echo variable >> built")
    assert (desk.repo / "built").read_text() == "flag\nvariable\n"


@pytest.mark.parametrize("command", [["start", "--worktree"], ["run"]])
def test_a_set_up_that_fails_is_shown_masked_and_leaves_nothing(desk, command):
    line = "touch new; printf 'DB_PASSWORD=%s%s\\n' Vq7 mZ2xKp9Lw4Tn > .env; cut -d= -f2 .env; exit 4"
    done = subprocess.run([*CCW, *command, "--setup", line], capture_output=True, text=True)
    assert done.stderr.splitlines()[-2:] == [
        "ccw: | [REDACTED:DB_PASSWORD]",
        "ccw: the set-up command exited with status 4",
    ]
    assert (done.returncode, leftovers(desk)) == (1, [])


def test_the_help_puts_the_few_usual_options_first(desk):
    first_group = desk.ccw("start", "--help").partition("Checks and limits:")[0]
    options = [line.split()[0] for line in first_group.splitlines() if line.startswith("  --")]
    assert {"--prompt", "--worktree", "--base", "--fresh"} <= set(options) and len(options) < 8
    assert "\n  [NAME]" not in first_group
