"""The key and the headers of a signed callback."""

import base64
import hmac

import pytest

from wrapper.base.errors import SettingError
from wrapper.sinks.signing import signing_key, webhook_headers


@pytest.mark.parametrize(
    ("secret", "key"),
    [("plain", b"plain"), ("", b""), ("whsec_a2V5cw==", b"keys"), ("whsec_a2V5cw", b"keys")],
)
def test_the_key(secret, key):
    assert signing_key(secret) == key


@pytest.mark.parametrize("secret", ["whsk_a2V5", "whpk_a2V5", "whsec_", "whsec_a2V5!!!!"])
def test_a_key_that_cannot_sign_is_refused(secret):
    with pytest.raises(SettingError):
        signing_key(secret)


def test_the_signature_covers_the_id_the_time_and_the_body():
    unsigned = {"webhook-id": "m", "webhook-timestamp": "17"}
    signature = base64.b64encode(hmac.digest(b"key", b"m.17.{}", "sha256")).decode()
    assert webhook_headers(b"key", "m", 17, b"{}") == unsigned | {"webhook-signature": f"v1,{signature}"}
    assert webhook_headers(b"", "m", 17, b"{}") == unsigned
