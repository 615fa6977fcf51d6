"""The mark by which a run knows its own processes."""

import pytest

from wrapper.terminal.marks import has_path_mark, path_mark


@pytest.mark.parametrize(("run", "is_marked"), [("run12", True), ("run1", False), ("run123", False)])
def test_only_a_whole_entry_of_path_is_the_mark(run, is_marked):
    assert has_path_mark({"PATH": f"/bin:{path_mark('run12')}:/usr/bin"}, run) is is_marked
