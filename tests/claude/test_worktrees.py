from pathlib import Path

import pytest

from wrapper.claude.worktrees import OwnWorktree, is_own_lock, made_from

MADE = Path("/repo/.claude/worktrees/fix")


@pytest.mark.parametrize("working_in", [MADE, MADE / "src/deep"])
def test_claudes_worktree_is_known_from_any_folder_in_it(working_in):
    assert made_from(Path("/repo/src"), working_in) == OwnWorktree(MADE, Path("/repo"), "worktree-fix")


@pytest.mark.parametrize(
    ("launched_in", "working_in"),
    [(MADE / "src", MADE), (Path("/repo"), MADE.parent), (Path("/repo"), Path("/repo/worktrees/fix"))],
)
def test_one_that_it_was_launched_in_and_any_other_folder_are_not_its_own(launched_in, working_in):
    assert made_from(launched_in, working_in) is None


def test_a_persons_lock_is_not_taken_for_claudes():
    reasons = ["claude session fix (pid 7)", "", "keep for claude"]
    assert list(map(is_own_lock, reasons)) == [True, False, False]
