import random

import pytest

from wrapper.base.backoff import Backoff


@pytest.mark.parametrize(("pick", "pauses"), [(max, [1, 2, 4, 5, 5]), (min, [0.8, 1.6, 3.2, 4, 4])])
def test_pauses_double_up_to_the_longest_less_some_jitter(monkeypatch, pick, pauses):
    monkeypatch.setattr(random, "uniform", pick)
    backoff = Backoff(1, 5)
    assert [backoff.after_failure() for _ in pauses] == pauses
    assert backoff.failures == 5


def test_a_pause_that_was_asked_for_outranks_the_longest_once():
    backoff = Backoff(1, 5)
    assert backoff.after_failure(at_least=60) == 60
    assert 1.6 <= backoff.after_failure() <= 2
