"""The shield's round trip, without claude."""

import base64

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wrapper.claude.mod.reports import Reveal
from wrapper.claude.mod.shielding import reveal
from wrapper.config.settings import Settings
from wrapper.feed.masking import redactor_for
from wrapper.redact import shield as module
from wrapper.redact.shield import Shield, Unrestorable

SECRETS = {
    "API_TOKEN": "kq7Zr2mX9vB4nT6wY8cL",
    "OTHER_TOKEN": "kq7Zr2mX9vB4nT6wY8cL-and-5Hd0",
    "DB_PASSWORD": 'p4$$\\1 é"w0rd&x7Q',
    "SIGNING_KEY": "Zt5Wq8Lm2Xc7Vb4Nn9HsPe1Mw6Ck0Ty3Br\nJd3Kf6Gp1Ry0Ue8Io2AaXs9Dl4Vh7Qn5Gu",
}
PARTS = [
    *SECRETS.values(),
    *(base64.b64encode(value.encode()).decode() for value in SECRETS.values()),
    SECRETS["SIGNING_KEY"].replace("\n", "\r\n"),
    *[
        "[REDACTED:API_TOKEN]",
        "[REDACTED:",
        "]",
        "password: ",
        "https://me:",
        "@host/",
        "\n",
        "\r\n",
        " ",
        "世",
    ],
]


@pytest.fixture
def new_shield(tmp_path, monkeypatch):
    for name, value in (SECRETS | {"HOME": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    redactor = redactor_for(Settings(), tmp_path)
    return lambda key=b"key": Shield(redactor, key)


def test_any_edit_of_a_hidden_file_keeps_its_real_values(new_shield):
    texts = st.lists(st.sampled_from(PARTS) | st.text("abX1=", max_size=4), max_size=8).map("".join)

    @settings(max_examples=400, derandomize=True, deadline=None, database=None)
    @given(texts, texts)
    def check(one, other):
        shield = new_shield()
        # claude passes the same text through several hooks.
        shown = [shield.hide(shield.hide(text, is_verbatim=True)) for text in (one, other)]
        assert not [value for value in SECRETS.values() if value in "\0".join(shown)]
        assert shield.restore(f"{shown[1]}\nnew line\n{shown[0]}") == f"{other}\nnew line\n{one}"

    check()


def test_a_placeholder_is_restored_exactly_or_refused(new_shield, monkeypatch):
    shield, token = new_shield(), SECRETS["API_TOKEN"]
    plain, encoded = shield.hide(token), shield.hide(token.encode().hex())
    numbered = shield.hide(SECRETS["SIGNING_KEY"].replace("\n", "\n     2\t"))
    assert new_shield().restore(plain) == token
    assert shield.restore("[REDACTED:an_example]") == "[REDACTED:an_example]"
    refused = [(shield, text) for text in (plain[:-1], plain[:-2] + "]", "[REDACTED:API_TOKEN]", numbered)]
    for asked, text in [*refused, (new_shield(), encoded), (new_shield(b"other"), plain)]:
        with pytest.raises(Unrestorable):
            asked.restore(text)
    monkeypatch.setattr(module, "MAX_REMEMBERED_CHARACTERS", 300)
    shield.hide(token)
    with pytest.raises(Unrestorable):
        shield.restore(encoded)


@pytest.mark.parametrize(
    "remnant", ["[REDACTED]", "<redacted>", "[REDACTED: API_TOKEN]", "REDACTED:API_TOKEN:1a"]
)
def test_what_is_left_of_a_placeholder_never_replaces_a_value(new_shield, tmp_path, remnant):
    shield, file = new_shield(), tmp_path / "app.conf"
    file.write_text(f"key {SECRETS['API_TOKEN']}\n")
    shown = shield.hide(file.read_text(), is_verbatim=True)

    def refused(new):
        calls = {"tool": "Write", "content": new}, {"tool": "Edit", "old_string": shown, "new_string": new}
        return [
            bool(anyio.run(reveal, shield, Reveal(value=c | {"file_path": str(file)})).refusal) for c in calls
        ]

    assert refused(f"key {remnant}\n") == [True, True]
    assert refused(f"{shown}# logs show {remnant}\n") == refused("key $API_TOKEN\n") == [False, False]
