import base64
import json

import pytest

from wrapper.redact import Redactor, SecretSources


def run(stored, **environ):
    redactor = Redactor(SecretSources(environ))
    saved = {}
    redactor.inherit(stored, save=lambda prints: saved.update(json.loads(json.dumps(prints))))
    return redactor, saved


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


def test_no_byte_of_a_secret_is_stored_and_nothing_of_a_credential_file(tmp_path):
    (tmp_path / ".netrc").write_text("machine shop.test login anna password Zk4mQ9xT2vLp7Rw1\n")
    (tmp_path / ".env").write_text("DB_PASSWORD=Hn5cY8bE3sUd6Ja0\n")
    redactor = Redactor(SecretSources({"HOME": str(tmp_path)}, folder=tmp_path))
    saved = {}
    redactor.inherit({}, save=saved.update)
    assert len(redactor.known.labels) == 2 and saved["hashes"] == []
    # Whatever came from the secret's bytes alone would be the same under every salt.
    prints = [run({"salt": str(salt)}, SHOP_TOKEN="Zk4mQ9xT2vLp7Rw1")[1]["hashes"][0] for salt in range(4)]
    assert [field[0] for field in zip(*prints, strict=True) if len(set(field)) == 1] == [16, False]


def test_what_version_0_2_stored_is_still_recognised():
    later, _ = run(
        {"salt": "5c9b13bcb0f98925ab994b496a1b8b5f", "hashes": [[176, 17, False, "01fd8ecd482ff80f"]]}
    )
    assert later.mask("It is zebra-quilt-77120.") == "It is [REDACTED:secret]."


def test_a_recognised_password_stays_masked_through_later_runs():
    first, stored = run({})
    first.mask_lines(b'{"content":"password: HollowPine7734"}\n')
    assert "Hollow" not in str(stored)
    _, stored = run(stored)
    later, _ = run(stored)
    assert later.mask_lines(b'{"text":"Try HollowPine7734"}\n') == b'{"text":"Try [REDACTED:password]"}\n'


def test_many_keys_do_not_push_a_password_out():
    first, stored = run({})
    first.mask("password: HollowPine7734")
    first.mask("".join(f"token={n:05}a1b2c3d4e5f6a7b8\n" for n in range(3000)))
    for redactor in (first, run(stored)[0]):
        assert redactor.mask("HollowPine7734") == "[REDACTED:password]"
