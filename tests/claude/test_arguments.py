import pytest

from wrapper.base.errors import SettingError
from wrapper.claude import arguments


@pytest.mark.parametrize(
    "option",
    "-p --print --bare --safe-mode --max-budget-usd --max-turns --json-schema --bg --background".split(),  # noqa: SIM905
)
@pytest.mark.parametrize("value", ["", "=1"])
def test_an_option_that_cannot_work_is_refused_by_name(option, value):
    with pytest.raises(SettingError, match=f"claude's {option} cannot be used"):
        arguments.check(["--model", "x", option + value])


@pytest.mark.parametrize(
    ("given", "values", "others"),
    [
        ("-a 1 prompt", ["1"], "prompt"),
        ("-a=1=2 prompt", ["1=2"], "prompt"),
        ("-a -b 1", [""], "-b 1"),
        ("-a 1 -ab -a 2", ["1", "2"], "-ab"),
    ],
)
def test_an_option_is_taken_with_its_value(given, values, others):
    assert arguments.take(given.split(), ["-a"]) == (values, others.split())


def test_a_list_runs_to_the_next_option():
    assert arguments.listed_after("-a", ["0", "-a", "1", "2", "-b", "3", "-a=4", "5"]) == ["1", "2", "4"]


@pytest.mark.parametrize(
    "choice",
    [
        "-r x",
        "--resume x",
        "--session-id x",
        "--from-pr 1",
        "--teleport",
        "-c",
        "--continue",
        "--fork-session",
    ],
)
def test_every_choice_of_a_conversation_can_be_dropped(choice):
    assert arguments.without_conversation([*choice.split(), "-w", "tree"]) == ["-w", "tree"]


def test_a_resume_makes_no_new_worktree():
    assert arguments.for_resuming(["-c", "-w", "a", "--worktree=b", "--model", "x"]) == ["--model", "x"]


def test_a_prompt_is_dropped_however_claude_has_trimmed_it():
    assert arguments.without_prompt(["--model", "x", " Fix it\n"], "Fix it ") == ["--model", "x"]
