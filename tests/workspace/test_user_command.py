import threading

import pytest

from tests.support.agent import running
from tests.support.commands import git, make_repository
from wrapper.base.errors import CcwError
from wrapper.workspace.user_command import KEPT_BYTES, Outcome, configured, run_command


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo out; echo err >&2; cat", Outcome(0, "exited with status 0", "out\nerr\n")),
        (r"printf 'caf\351'; exit 3", Outcome(3, "exited with status 3", "caf\ufffd")),
        ("kill -9 $$", Outcome(-9, "was killed by signal 9", "")),
    ],
)
def test_the_outcome_says_how_it_ended_and_what_it_printed(tmp_path, command, expected):
    assert run_command(command, tmp_path, seconds=60) == expected


def test_it_runs_in_the_folder_without_ccws_own_secrets(tmp_path, monkeypatch):
    for name in ("CCW_API_TOKEN", "CCW_CALLBACK_SECRET_FILE", "OTHER"):
        monkeypatch.setenv(name, "set")
    command = "echo $PWD $CCW_API_TOKEN $CCW_CALLBACK_SECRET_FILE $OTHER $MORE"
    outcome = run_command(command, tmp_path, seconds=60, variables={"MORE": "more"})
    assert outcome.unmasked_output == f"{tmp_path} set more\n"


def test_nothing_that_it_started_is_left(tmp_path):
    outcome = run_command("sleep 600 & echo $!; (env -i sleep 600 & echo $!)", tmp_path, seconds=60)
    assert outcome.succeeded
    assert [running(int(pid)) for pid in outcome.unmasked_output.split()] == [False, False]


def test_it_is_stopped_at_its_time_limit(tmp_path):
    outcome = run_command("exec sleep 600 >&- 2>&-", tmp_path, seconds=0.05)
    assert (outcome.exit_code, outcome.ending) == (None, "was stopped after 0s")


def test_it_can_be_stopped(tmp_path):
    stop = threading.Event()
    stop.set()
    assert run_command("yes", tmp_path, seconds=600, stop=stop).ending == "was stopped"


def test_only_the_end_of_a_long_output_is_kept_and_in_whole_lines(tmp_path):
    output = run_command("seq 1000000 1200000", tmp_path, seconds=60).unmasked_output
    assert output.split() == ["…", *map(str, range(1200002 - KEPT_BYTES // 8, 1200001))]


def test_the_output_is_cut_only_after_it_is_masked():
    outcome = Outcome(0, "", "first line\nBEGIN\nkey\nEND\nlast\n")
    assert outcome.masked(lambda text: text.replace("BEGIN\nkey\nEND", "[key]"), 14) == "…\n[key]\nlast\n"


def test_a_folder_that_is_gone_is_named(tmp_path):
    with pytest.raises(CcwError, match=r"cannot run a command in .*gone"):
        run_command("true", tmp_path / "gone", seconds=60)


def test_a_command_never_comes_from_a_tracked_file(tmp_path):
    repo = make_repository(tmp_path / "repo", shared="[ccw]\nsetup = theirs\n")
    git(repo, "worktree", "add", str(tmp_path / "linked"))
    assert configured(repo, "ccw.setup") == ""
    git(repo, "config", "ccw.setup", "mine\nin two lines")
    git(repo, "config", "include.path", "../shared")
    assert git(repo, "config", "ccw.setup") == "theirs"
    assert {configured(folder, "ccw.setup") for folder in (repo, tmp_path / "linked")} == {
        "mine\nin two lines"
    }
