from unittest.mock import Mock

import pytest

from wrapper.client.errors import Conflict, Gone, Unresponsive
from wrapper.client.transport.retry import retrying

pytestmark = pytest.mark.anyio


async def test_a_call_is_repeated_while_the_session_is_away():
    assert await retrying(Mock(side_effect=[Gone(""), Unresponsive(""), "answer"]), 60) == "answer"


async def test_a_refusal_is_not_repeated():
    with pytest.raises(Conflict):
        await retrying(Mock(side_effect=[Conflict(""), "answer"]), 60)


async def test_with_no_patience_there_is_one_attempt():
    with pytest.raises(Gone):
        await retrying(Mock(side_effect=[Gone(""), "answer"]), 0)
