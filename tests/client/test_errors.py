"""The error that each status becomes."""

import pytest

from wrapper.client import errors

REFUSALS = {
    400: errors.BadRequest,
    401: errors.Unauthorized,
    403: errors.Unauthorized,
    404: errors.NotFound,
    409: errors.Conflict,
    413: errors.BadRequest,
    500: errors.Refused,
}


@pytest.mark.parametrize("status", REFUSALS)
def test_a_refusal_keeps_its_status_and_message(status):
    error = errors.error_for(status, "why")
    assert (type(error), error.status, str(error)) == (REFUSALS[status], status, "why")


@pytest.mark.parametrize("status", [408, 429, 502, 503, 504])
def test_a_passing_fault_can_be_tried_again(status):
    assert type(errors.error_for(status, "why")) is errors.Unavailable
