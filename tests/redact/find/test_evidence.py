"""Generated words, nearby names and columns. In a layout, @@ stands for the value."""

import base64
import json
import random

import pytest

from tests.redact.support import HEX, masked_as_a_result, noise, numbered, redactor, rows

WORD = noise(24)
UUID = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
DIGITS = noise(32, HEX)


@pytest.mark.parametrize("layout", ["@@", "got '@@' back", "+ echo @@", "/find?x=@@&page=2", "_ @@."])
def test_a_generated_word_is_masked_wherever_it_stands(layout):
    assert masked_as_a_result(layout.replace("@@", WORD)) == layout.replace("@@", "[REDACTED:random]")


@pytest.mark.parametrize(
    "layout",
    [
        *("toolu_01@@", "cus_@@", "PRR_kw@@", '"requestId": "@@"', "nonce=@@", "cursor:\n  @@"),
        *("/tmp/build/@@/log", "index-@@.js", "https://docs.test/d/@@/edit"),
        *('"integrity": "sha512-@@=="', "a.py,sha256=_@@,12", "h1:@@=", "data:image/png;base64,@@"),
    ],
)
def test_an_id_a_path_or_a_hash_is_not(layout):
    assert masked_as_a_result(layout.replace("@@", WORD)) == layout.replace("@@", WORD)


@pytest.mark.parametrize("joint", ["", "\n", "\\n' +\n    '"])
def test_base64_data_stays_whole(joint):
    data = joint.join(rows(base64.b64encode(random.Random(0).randbytes(30_020)).decode(), 76))
    assert masked_as_a_result(data) == data


def test_the_ids_of_an_event_stay_whole():
    event = {
        "session_id": UUID,
        "tool_use_id": WORD,
        "agent_id": DIGITS,
        "content": f"token={UUID}, {DIGITS}",
    }
    masked = json.loads(redactor().mask_lines(json.dumps(event).encode() + b"\n"))
    assert masked == event | {"content": "token=[REDACTED:credential], [REDACTED:credential]"}


@pytest.mark.parametrize("value", [DIGITS, UUID, "CedarOtter2291!", "Cedar-Otter-88", "cedarotter2291"])
@pytest.mark.parametrize(
    "layout",
    [
        "    assert config.db_password is None\nE   AssertionError: assert '@@' is None",
        "[SQL: UPDATE relay SET password=? WHERE id = ?]\n[parameters: ('@@', 1)]",
        "smtp_password\n  Input should be a number [input_value='@@', input_type=str]",
        "+ echo @@\n+ registry login --password-stdin",
        "<td>password</td>\n<td><pre>&#x27;@@&#x27;</pre></td>",
        'Received: "@@"\n\n  1 | test("a", () => {\n> 2 |   expect(dbPassword).toBe(1)',
    ],
)
def test_a_value_near_a_secret_name(layout, value):
    assert masked_as_a_result(layout.replace("@@", value)) == layout.replace("@@", "[REDACTED:password]")


@pytest.mark.parametrize(
    "text",
    [
        f"bad password request_id={UUID}",
        f"commit {noise(40, HEX)}\n\n    Rotate the api_key",
        f"{noise(40, HEX)} Fix the token refresh",
        f"read /var/run/{UUID}/token",
        f"agentId: {DIGITS} (send to '{DIGITS}')\naccess_token is gone",
        "password\n" + "\n" * 8 + DIGITS,
    ],
)
def test_what_is_called_something_else_or_is_too_far(text):
    assert masked_as_a_result(text) == text


def test_hex_that_was_only_near_a_name_is_not_remembered():
    fence = redactor()
    assert DIGITS not in fence.mask(f"api_key\n  got '{DIGITS}'")
    assert fence.mask(DIGITS) == DIGITS


@pytest.mark.parametrize("view", [str, numbered])
@pytest.mark.parametrize(
    ("heading", "row"),
    [
        ("n,name,api_key,plan", '7,"Berg, Anna",@@,free'),
        ("name\tapi_key\tplan", "anna\t@@\tfree"),
        ("| name | api_key |\n|---|---|", "| anna | @@ |"),
        ("NAME  API_KEY                           PLAN", "anna  @@  free"),
        ("<tr><th>name</th><th>api_key</th></tr>", "<tr><td>anna</td><td>@@</td></tr>"),
        ("INSERT INTO a (n, api_key, at) VALUES", "(7, '@@', now()),"),
        ("COPY a (name, api_key) FROM stdin;", "anna\t@@"),
    ],
)
def test_a_column_is_masked_to_the_end_of_its_table(heading, row, view):
    table = [heading, *(row.replace("@@", noise(32, HEX, seed=n)) for n in range(300))]
    expected = [heading, *[row.replace("@@", "[REDACTED:credential]")] * 300]
    assert masked_as_a_result(view("\n".join(table))) == view("\n".join(expected))


@pytest.mark.parametrize("length", [247, 248, 256, 257, 512, 20_000])
def test_a_long_value_is_masked_whole(length):
    assert redactor().mask(f"?token={noise(length)}&page=2 end") == "?token=[REDACTED:credential]&page=2 end"


@pytest.mark.parametrize("value", ["otter2291", "M4ple.Harbor7", "amber-falcon-maple", "Tang0_velvet55"])
@pytest.mark.parametrize(
    "layout", ["name|pass|active\nanna|@@|1", "[(b'x-auth-token', b'@@')]", 'tokens = [\n  "@@",\n]']
)
def test_everyday_words_are_a_password_near_any_secret_name(layout, value):
    assert masked_as_a_result(layout.replace("@@", value)) == layout.replace("@@", "[REDACTED:credential]")


@pytest.mark.parametrize(
    "text",
    [
        f'check(r, "X-Auth-Token", session.Token)\n\tfetch(client, "{UUID}")',
        f'check(r, "X-Auth-Token", session.Token); route("/v2.0/pools/{UUID}")',
        f'{{"api_key": null, "member": "{DIGITS}"}}',
        f'{{"password": null, "audit_ids": ["{WORD}", "{noise(22)}"]}}',
        f"read_secret(vault, '{UUID}')\nassert found == {{'id': '{UUID}'}}",
        "token.Expiry = now.Add( 30*time.Second )",
        "Ask for the password once\n - shop-billing-gateway-notifier",
        "password_hint = 'RedButton2'",
        "['check_password', '-ignore-tls13-downgrade', 'hostmap2', 'WINDOWS-1258']",
        "api.CancelToken = CancelToken$1, withCredentials = _options$withCredentials",
        f'expect(nanoid().parse("{WORD}"))',
    ],
)
def test_the_ids_and_names_in_source_code_stay_whole(text):
    assert masked_as_a_result(text) == text
