import base64
import json

import pytest

from wrapper.redact import Redactor, SecretSources


def run(stored, **environ):
    redactor = Redactor(SecretSources(environ))
    return redactor, json.loads(json.dumps(redactor.inherit(stored)))


@pytest.mark.parametrize("secret", ["otter-42", "größe-quilt-77120-mango", "two words 9\nand a second line"])
def test_a_secret_stays_masked_through_runs_that_lack_it(secret):
    _, stored = run({}, SHOP_TOKEN=secret)
    assert secret[:5] not in str(stored) and "SHOP" not in str(stored)
    _, stored = run(stored, OTHER_TOKEN="another-made-up-1")
    later, again = run(stored)
    assert again == stored
    assert later.mask(f"{secret[:4]} and x{secret}") == f"{secret[:4]} and x[REDACTED:secret]"
    assert "[REDACTED" in later.mask(base64.b64encode(secret.encode()).decode())


def test_events_are_masked_and_a_secret_that_is_still_given_keeps_its_name():
    _, stored = run({}, OLD_TOKEN="zebra-quilt-77120", KEPT_TOKEN="mango-plum-31877")
    later, _ = run(stored, KEPT_TOKEN="mango-plum-31877")
    masked = later.mask_lines(b'{"text":"zebra-quilt-77120, mango-plum-31877"}\n')
    assert json.loads(masked) == {"text": "[REDACTED:secret], [REDACTED:KEPT_TOKEN]"}
