"""The headers of Standard Webhooks, with its symmetric signature."""

import base64
import hmac
import os

from wrapper.base.errors import SettingError

HEADERS = ID, TIMESTAMP, SIGNATURE = "webhook-id", "webhook-timestamp", "webhook-signature"


def signing_key(secret: str) -> bytes:
    """`whsec_` is followed by the key in base64. Any other text is the key itself."""
    if secret.startswith(("whsk_", "whpk_")):
        raise SettingError("CCW_CALLBACK_SECRET is an asymmetric key; give a whsec_ key or plain text")
    if not secret.startswith("whsec_"):
        return os.fsencode(secret)
    encoded = secret.removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise SettingError("CCW_CALLBACK_SECRET starts with whsec_, so the rest must be a key in base64")
    return key


def webhook_headers(key: bytes, message_id: str, now: int, body: bytes) -> dict[str, str]:
    headers = {ID: message_id, TIMESTAMP: str(now)}
    if key:
        digest = hmac.digest(key, f"{message_id}.{now}.".encode() + body, "sha256")
        headers[SIGNATURE] = f"v1,{base64.b64encode(digest).decode()}"
    return headers
