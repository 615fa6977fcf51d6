"""Work on several sessions."""

from unittest.mock import Mock, call

import pytest

from wrapper.base.errors import CcwError
from wrapper.cli.naming import for_each


def test_each_gets_its_turn_and_every_failure_is_told():
    work = Mock(side_effect=[CcwError("first"), None, CcwError("third")])
    with pytest.raises(CcwError) as failure:
        for_each(["a", "b", "c"], work)
    assert work.mock_calls == [call("a"), call("b"), call("c")]
    assert str(failure.value) == "first\nccw: third"
