import pytest

from tests.backup.machines import KEY
from wrapper.backup.sealing import HEADER_BYTES, MAGIC, Header, seal, unseal
from wrapper.base.errors import CcwError

HEADER = Header("ab" * 16, 77)
SEALED = seal(KEY, "task/1", HEADER, b"plain words")


def test_it_opens_with_its_key_and_shows_nothing_without():
    assert unseal(KEY, "task/1", SEALED) == (HEADER, b"plain words")
    assert b"plain" not in SEALED


def test_no_two_writes_share_a_key():
    assert seal(KEY, "task/1", HEADER, b"plain words")[HEADER_BYTES:] != SEALED[HEADER_BYTES:]


def test_no_byte_can_change_unnoticed():
    for at in range(len(SEALED)):
        with pytest.raises(CcwError):
            unseal(KEY, "task/1", SEALED[:at] + bytes([SEALED[at] ^ 1]) + SEALED[at + 1 :])


@pytest.mark.parametrize(
    ("key", "place", "sealed", "cause"),
    [
        (KEY + "x", "task/1", SEALED, "CCW_BACKUP_KEY is not the key"),
        (KEY, "other/1", SEALED, "damaged"),
        (KEY, "task/1", SEALED[:-1], "damaged"),
        (KEY, "task/1", b"", "damaged"),
        (KEY, "task/1", MAGIC + b"\0\2" + SEALED[len(MAGIC) + 2 :], "newer ccw, in format 2"),
    ],
    ids=["key", "place", "cut", "empty", "newer"],
)
def test_each_refusal_names_its_cause(key, place, sealed, cause):
    with pytest.raises(CcwError, match=cause):
        unseal(key, place, sealed)
