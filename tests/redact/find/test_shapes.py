"""Unknown secrets are found by shape, and ordinary text is not."""

import json
import string

import msgspec
import pytest

from tests.redact.support import b64, noise, numbered, pem, redactor

HEX = string.hexdigits[:16]
UPPER = string.ascii_uppercase + string.digits
JWT = b64('{"alg":"HS256"}') + "." + b64('{"sub":"someone"}').rstrip("=") + "." + noise(43)

TOKENS = {
    "github-token": "ghp_" + noise(36),
    "npm-token": "npm_" + noise(36),
    "jwt": JWT,
    "private-key": pem(),
}
IN_CONTEXT = [
    ("aws-secret-key", "aws_secret_access_key = @@\n", noise(40)),
    ("aws-secret-key", '{"SecretAccessKey": "@@"}', noise(40)),
    ("azure-key", "AccountName=a;AccountKey=@@;", noise(86) + "=="),
    (
        "slack-webhook",
        "https://hooks.slack.com/services/@@",
        f"T{noise(9, UPPER)}/B{noise(9, UPPER)}/{noise(24)}",
    ),
    ("discord-webhook", f"https://discord.com/api/webhooks/{'12' * 9}/@@", noise(68)),
    ("telegram-token", "/bot@@/getMe", "1234567890:AA" + noise(33)),
    ("url-password", "postgres://app:@@@db:5432/x", "hunter2"),
    ("url-password", "amqp://app:@@@queue", "Zk/" + noise(12) + "="),
    ("url-password", "redis://:@@@cache", "p@ss:w%2Frd"),
    ("authorization", "curl -H 'Authorization: Bearer @@' x", noise(12)),
    ("authorization", '{"authorization": "token @@"}', noise(40, HEX)),
    ("authorization", 'headers["Authorization"] = "@@"', noise(30)),
    ("authorization", "Bearer @@", noise(32, HEX)),
    ("authorization", "Proxy-Authorization: Basic @@", b64("me:hunter2")),
    ("authorization", "X-Api-Key: @@", noise(32)),
    ("private-key", "     1\t@@\nnext", numbered(pem())[7:]),
    ("private-key", '{"private_key": "@@\\n"}', json.dumps(pem(label="PRIVATE KEY"))[1:-1]),
    ("private-key", "$ head\n@@\n[cut]", "\n".join(pem().split("\n")[:4])),
    ("private-key", "$ tail\n@@\n", "\n".join(pem().split("\n")[-4:])),
    ("private-key", "@@", pem().replace("\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A\n\n", 1)),
    ("private-key", "@@", pem(label="PGP PRIVATE KEY BLOCK")),
    ("private-key", "@@\n" + pem(1, "CERTIFICATE"), pem()),
]
ORDINARY = [
    f"commit {noise(40, HEX)} sha256:{noise(64, HEX)} 123e4567-e89b-12d3-a456-426614174000",
    f'toolu_01{noise(22)} msg_01{noise(22)} "integrity": "sha512-{noise(86)}=="',
    f"task-{noise(40)} risk-assessment-for-the-whole-quarter-of-the-year npm_config_registry",
    "ghp_" + "x" * 36 + " sk-ant-" + "your-api-key-goes-right-here AKIA" + "IOSFODNN7EXAMPLE",
    'Authorization: Bearer $TOKEN, f"Bearer {token}", Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE',
    "authorization: request.headers.authorization, Authorization = buildAuthHeader(x)",
    "basic functionality and the bearer authentication/authorization scheme",
    "https://user:${PASSWORD}@host postgres://user:password@localhost https://u:***@h ssh://git@host:22/x",
    "http://localhost:3000/@scope/package https://example.com:8080?mail=a@b.c",
    'HEADER = "-----BEGIN PRIVATE KEY-----"\nFOOTER = "-----END PRIVATE KEY-----"',
    pem(label="CERTIFICATE"),
    pem(label="PUBLIC KEY"),
    "sourceMappingURL=data:application/json;base64," + b64('{"version":3,"sources":["a.js"]}'),
]


@pytest.fixture
def fence():
    return redactor()


def check(fence, text, expected):
    assert fence.mask(text) == expected
    assert fence.mask(expected) == expected
    assert (
        fence.mask_lines(msgspec.json.encode({"text": text}) + b"\n")
        == msgspec.json.encode({"text": expected}) + b"\n"
    )


@pytest.mark.parametrize("kind", TOKENS)
def test_tokens(fence, kind):
    for before in ("", "x=", "line\n", "line\\n", '"', "\x1b[1m", "\x01", "%20", "é", "_"):
        check(fence, f'{before}{TOKENS[kind]}"\n', f'{before}[REDACTED:{kind}]"\n')


@pytest.mark.parametrize(("kind", "context", "secret"), IN_CONTEXT, ids=range(len(IN_CONTEXT)))
def test_secrets_known_by_their_context(fence, kind, context, secret):
    check(fence, context.replace("@@", secret, 1), context.replace("@@", f"[REDACTED:{kind}]", 1))


@pytest.mark.parametrize("text", ORDINARY, ids=range(len(ORDINARY)))
def test_ordinary_text(fence, text):
    check(fence, text, text)


def test_a_name_is_better_than_a_kind_and_both_are_counted():
    fence = redactor({"GH_TOKEN": TOKENS["github-token"]})
    assert fence.mask(f"{TOKENS['github-token']} Bearer {JWT}") == "[REDACTED:GH_TOKEN] Bearer [REDACTED:jwt]"
    assert fence.counts == {"known": 1, "jwt": 1}


def test_a_token_glued_to_a_known_secret():
    fence = redactor({"A_KEY": noise(10)})
    assert fence.mask(noise(10) + TOKENS["npm-token"]) == "[REDACTED:A_KEY]"
