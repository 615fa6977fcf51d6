"""A value without quotes is masked to its end, and no text is read over and over to find that end."""

import pytest

from tests.redact.support import noise, redactor
from wrapper.redact import reading


@pytest.mark.parametrize("length", [247, 248, 256, 257, 512, 20_000])
def test_a_long_value_is_masked_whole(length):
    assert redactor().mask(f"?token={noise(length)}&page=2 end") == "?token=[REDACTED:credential]&page=2 end"


@pytest.mark.parametrize("unit", ["auth=(aB3", f"token={noise(300)}&", "key=cache-entry-aB3xQ9"])
def test_twice_the_text_is_twice_the_reading(unit, monkeypatch):
    def bytes_read(count, bare_end=reading._bare_end):
        read = []

        def counting(text, at, limit):
            read.append(min(limit, len(text)) - at)
            return bare_end(text, at, limit)

        monkeypatch.setattr(reading, "_bare_end", counting)
        redactor().mask(unit * count)
        return sum(read)

    assert 0 < bytes_read(600) < 2.3 * bytes_read(300)
