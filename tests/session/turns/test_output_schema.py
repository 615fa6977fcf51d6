"""A validator that gives no verdict."""

import subprocess
from unittest.mock import Mock

import pytest

from wrapper.session.turns import output_schema


@pytest.mark.parametrize(
    ("outcome", "problem"),
    [
        (OSError(12, "no memory"), "the validator cannot be run: no memory"),
        (subprocess.TimeoutExpired("validator", 1), "checking it takes too much time or memory"),
        (b"", "checking it takes too much time or memory"),
    ],
)
def test_the_answer_fails_and_no_other_is_asked_for(monkeypatch, outcome, problem):
    monkeypatch.setattr(output_schema, "run_isolated", Mock(side_effect=[outcome]))
    assert output_schema.examine("{}", "1") == output_schema.Validation(problem, is_hopeless=True)
