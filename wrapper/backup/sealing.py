"""Encrypts and authenticates an archive, with AES-256-GCM under a key that HKDF derives for each write."""

import hmac
import os
import struct
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from wrapper.base.errors import CcwError

FORMAT_VERSION = 1
MAGIC = b"ccw-backup"
ID_BYTES = 16
_SALT_BYTES = 32
# The magic, the version, the archive's id, the seq ceiling, the salt, and a proof of the key.
_HEADER = struct.Struct(f">{len(MAGIC)}sH{ID_BYTES}sQ{_SALT_BYTES}s16s")
HEADER_BYTES = _HEADER.size
# Each salt gives a key that is used only once, so the nonce need not vary.
_NONCE = bytes(12)


class Header(NamedTuple):
    """The part of an archive that is not encrypted. It is authenticated with the rest."""

    archive_id: str
    # The writer tells no event with a higher seq until it has written again. Whoever goes on from this
    # archive starts above it, and so no seq is used twice.
    seq_ceiling: int


def new_archive_id() -> str:
    return os.urandom(ID_BYTES).hex()


def seal(secret: str, place: str, header: Header, content: bytes) -> bytes:
    """The `place` is authenticated too, so an archive does not open under another name or number."""
    salt = os.urandom(_SALT_BYTES)
    key, proof = _derive(secret, salt)
    archive_id = bytes.fromhex(header.archive_id)
    head = _HEADER.pack(MAGIC, FORMAT_VERSION, archive_id, header.seq_ceiling, salt, proof)
    return head + AESGCM(key).encrypt(_NONCE, content, head + place.encode())


def read_header(sealed: bytes) -> Header:
    """Nothing vouches for it until `unseal` has passed."""
    if len(sealed) < HEADER_BYTES or not sealed.startswith(MAGIC):
        raise CcwError("the backup is damaged: it does not begin as a backup of ccw does")
    _, version, archive_id, seq_ceiling, _, _ = _HEADER.unpack_from(sealed)
    if version > FORMAT_VERSION:
        raise CcwError(f"the backup was written by a newer ccw, in format {version}; upgrade ccw")
    return Header(archive_id.hex(), seq_ceiling)


def unseal(secret: str, place: str, sealed: bytes) -> tuple[Header, bytes]:
    header = read_header(sealed)
    *_, salt, stated_proof = _HEADER.unpack_from(sealed)
    key, proof = _derive(secret, salt)
    if not hmac.compare_digest(proof, stated_proof):
        raise CcwError("CCW_BACKUP_KEY is not the key that the backup was written with")
    head = sealed[:HEADER_BYTES]
    try:
        return header, AESGCM(key).decrypt(_NONCE, memoryview(sealed)[HEADER_BYTES:], head + place.encode())
    except InvalidTag:
        raise CcwError("the backup is damaged: it was cut, changed or renamed since it was written") from None


def _derive(secret: str, salt: bytes) -> tuple[bytes, bytes]:
    """The key, and a proof of it by which a wrong secret can be told from a damaged archive."""
    material = HKDF(SHA256(), length=48, salt=salt, info=MAGIC).derive(os.fsencode(secret))
    return material[:32], material[32:]
