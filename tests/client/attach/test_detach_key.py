import pytest

from wrapper.client.attach.attached_terminal import key_pattern


@pytest.mark.parametrize("keys", [b"\x1d", b"\x1b[93;5u", b"\x1b[93;69:1u", b"\x1b[27;5;93~"])
def test_each_terminals_spelling_of_the_key_detaches(keys):
    assert key_pattern("]").search(b"typed" + keys).start() == 5


@pytest.mark.parametrize("keys", [b"]", b"\x1c", b"\x1b[93;3u", b"\x1b[93;5:3u"])
def test_another_key_or_its_release_does_not(keys):
    assert not key_pattern("]").search(keys)
