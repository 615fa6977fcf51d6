"""Adding up tokens."""

import sys

import msgspec

from wrapper.protocol.events import Usage
from wrapper.session.turns.token_usage import RECENT_MESSAGES, StoredTotal, Tally, add, growth


def test_each_kind_is_added_to_its_own():
    assert add(Usage(1, 2, 3, 4), Usage(10, 20, 30, 40)) == Usage(11, 22, 33, 44)


def test_growth_is_never_negative():
    assert growth(Usage(5, 5, 5, 5), Usage(4, 5, 6, 9)) == Usage(0, 0, 1, 4)


def test_only_a_messages_last_usage_counts():
    tally = Tally()
    tally.note("a", Usage(1, 1))
    tally.note("b", Usage(10, 10))
    tally.note("a", Usage(1, 7))
    assert tally.total() == Usage(11, 17)


def test_the_message_that_was_noted_longest_ago_is_settled_and_still_counts():
    tally = Tally()
    for name in ["busy", *map(str, range(RECENT_MESSAGES - 1)), "busy", "one more"]:
        tally.note(name, Usage(1))
    assert (tally.settled, tally.total()) == (Usage(1), Usage(RECENT_MESSAGES + 1))
    assert "busy" in tally.recent


def test_a_tally_that_a_release_stored_is_read():
    stored = b'{"settled": {"input_tokens": 1}, "recent": {"m": {"output_tokens": 2}}}'
    assert msgspec.json.decode(stored, type=Tally).total() == Usage(1, 2)


def test_the_stored_total_goes_up_and_down():
    total = StoredTotal({})
    total.add(Usage(5, 6, 7, 8))
    total.subtract(Usage(1, 1, 2, 2))
    assert total.read() == Usage(4, 5, 5, 6)


def test_the_stored_total_stays_within_what_the_journal_takes():
    total = StoredTotal({})
    total.add(Usage(2**70))
    assert total.read() == Usage(sys.maxsize)
