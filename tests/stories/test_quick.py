"""The quick set. `make check-stories` plays many more."""

import pytest

from tests.stories.check import check


@pytest.mark.claude
def test_no_story_has_a_wrong_result(tmp_path):
    verdicts = check(range(1, 17), jobs=6, folder=tmp_path)
    assert len(verdicts) == 16
    assert not "\n".join(str(verdict) for verdict in verdicts if verdict.faults)
