"""The quick set. `make check-stories` plays many more."""

import pytest

from tests.stories.check import check


@pytest.mark.claude
@pytest.mark.parametrize("seeds", [range(1, 4), pytest.param(range(4, 17), marks=pytest.mark.slow)], ids=str)
def test_no_story_has_a_wrong_result(tmp_path, seeds):
    verdicts = check(seeds, jobs=6, folder=tmp_path)
    assert len(verdicts) == len(seeds)
    assert not "\n".join(str(verdict) for verdict in verdicts if verdict.faults)
