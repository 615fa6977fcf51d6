"""Secrets that resemble something harmless."""

import base64

from tests.redact.support import noise, redactor


def test_encoded_json_that_starts_as_a_source_map_does_is_searched():
    state = f'{{"version":3,"serial":1,"token":"ghp_{noise(36)}"}}'
    encoded = base64.b64encode(state.encode()).decode()
    assert encoded[40:80] not in redactor().mask(f"state: {encoded}")


def test_a_password_in_a_url_may_end_in_a_secret_word():
    masked = redactor().mask("postgres://app:billing_secret@db.test/x")
    assert masked == "postgres://app:[REDACTED:url-password]@db.test/x"
