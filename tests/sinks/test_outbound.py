"""The cause of a failed request, which never quotes a library's message."""

import pytest

from wrapper.base.errors import CcwError
from wrapper.sinks.outbound import cause_of


def caused(error, cause):
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (CcwError("our words"), "our words"),
        (ValueError("a URL"), "ValueError"),
        (caused(ValueError("a URL"), caused(KeyError(), OSError("a URL"))), "ValueError (OSError)"),
        (caused(TimeoutError(), OSError()), "TimeoutError"),
    ],
)
def test_only_the_kinds_are_named(error, cause):
    assert cause_of(error) == cause
