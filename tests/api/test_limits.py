"""The count of callers that are let in at once."""

import pytest
from starlette.exceptions import HTTPException

from wrapper.api.limits import Slots


def test_one_too_many_is_refused_and_each_slot_comes_back():
    slots = Slots(2, "full")
    for _ in range(2):
        with slots, slots, pytest.raises(HTTPException) as refused, slots:
            pass
        error = refused.value
        assert (error.status_code, error.detail, error.headers) == (503, "full", {"Retry-After": "1"})
