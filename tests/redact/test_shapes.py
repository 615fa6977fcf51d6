"""Unknown secrets are found by shape, and ordinary text is not."""

import contextlib
import json
import os
import string
from pathlib import Path

import msgspec
import pytest

from tests.redact.support import b64, noise, numbered, pem, redactor
from tests.support.paths import PROJECT
from wrapper.redact.rules.shapes import SHAPES

HEX = string.hexdigits[:16]
UPPER = string.ascii_uppercase + string.digits
JWT = b64('{"alg":"HS256"}') + "." + b64('{"sub":"someone"}').rstrip("=") + "." + noise(43)

TOKENS = {
    "anthropic-key": "sk-ant-" + "oat01-" + noise(95),
    "openrouter-key": "sk-or-v1-" + noise(64, HEX),
    "openai-key": "sk-proj-" + noise(120),
    "groq-key": "gsk_" + noise(52),
    "xai-key": "xai-" + noise(80),
    "perplexity-key": "pplx-" + noise(48),
    "huggingface-token": "hf_" + noise(34, string.ascii_letters),
    "replicate-token": "r8_" + noise(37),
    "langsmith-key": "lsv2_pt_" + noise(32, HEX) + "_" + noise(10, HEX),
    "pinecone-key": "pcsk_" + noise(70),
    "github-token": "ghp_" + noise(36),
    "gitlab-token": "glpat-" + noise(20),
    "atlassian-token": "ATATT3" + noise(180),
    "aws-access-key": "AKIA" + noise(16, UPPER),
    "aws-bedrock-key": "ABSK" + "QmVkcm9ja0FQSUtleS" + noise(100),
    "google-api-key": "AIza" + noise(35),
    "google-oauth-token": "ya29." + noise(120),
    "google-oauth-secret": "GOCSPX-" + noise(28),
    "digitalocean-token": "dop_v1_" + noise(64, HEX),
    "heroku-key": "HRKU-" + noise(60),
    "fly-token": "fm2_" + noise(200),
    "netlify-token": "nfp_" + noise(36),
    "supabase-key": "sbp_" + noise(40, HEX),
    "planetscale-token": "pscale_pw_" + noise(43),
    "databricks-token": "dapi" + noise(32, HEX),
    "vault-token": "hvs." + noise(90),
    "doppler-token": "dp.st.dev." + noise(43),
    "pulumi-token": "pul-" + noise(40, HEX),
    "1password-token": "ops_" + "eyJ" + noise(250),
    "age-key": "AGE-SECRET-KEY-1" + noise(58, UPPER),
    "tailscale-key": "tskey-auth-" + noise(45),
    "npm-token": "npm_" + noise(36),
    "pypi-token": "pypi-AgE" + noise(150),
    "rubygems-key": "rubygems_" + noise(48, HEX),
    "docker-token": "dckr_pat_" + noise(27),
    "slack-token": "xoxb-" + noise(12, string.digits) + "-" + noise(24),
    "stripe-key": "sk_live_" + noise(24),
    "webhook-secret": "whsec_" + noise(32),
    "square-token": "sq0atp-" + noise(22),
    "shopify-token": "shpat_" + noise(32, HEX),
    "sendgrid-key": "SG." + noise(22) + "." + noise(43),
    "brevo-key": "xkeysib-" + noise(64, HEX) + "-" + noise(16),
    "linear-key": "lin_api_" + noise(40),
    "notion-token": "ntn_" + noise(46),
    "figma-token": "figd_" + noise(40),
    "postman-key": "PMAK-" + noise(24, HEX) + "-" + noise(34, HEX),
    "sentry-token": "sntryu_" + noise(64, HEX),
    "grafana-token": "glsa_" + noise(32) + "_" + noise(8, HEX),
    "newrelic-key": "NRAK-" + noise(27, UPPER),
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
    ("telegram-token", "/bot1234567890:@@/getMe", "AA" + noise(33)),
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


def test_every_kind_has_a_case_and_is_documented():
    kinds = {shape.kind for shape in SHAPES}
    assert kinds == {*TOKENS, *(case[0] for case in IN_CONTEXT)}
    manual = (PROJECT / "docs/security.md").read_text()
    assert not [kind for kind in kinds if f"`{kind}`" not in manual]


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
    assert fence.mask(noise(10) + TOKENS["npm-token"]) == "[REDACTED:A_KEY][REDACTED:npm-token]"


@pytest.mark.skipif("CCW_TEST_TRANSCRIPTS" not in os.environ, reason="needs public transcripts")
def test_public_transcripts_have_at_most_one_hit_in_5_mb():
    """Each line is masked as text and as a record, with every field, whether ccw would emit it or not."""
    fence = redactor({f"N{n}_TOKEN": noise(8 + n * 3, seed=n) for n in range(20)})
    paths = list(Path(os.environ["CCW_TEST_TRANSCRIPTS"]).rglob("*.jsonl"))
    assert paths
    for path in paths:
        for line in path.read_text(errors="replace").split("\n"):
            fence.mask(line)
            with contextlib.suppress(ValueError):
                fence.mask_lines(msgspec.json.encode({"input": msgspec.json.decode(line)}) + b"\n")
    print(dict(fence.counts))
    assert fence.counts.total() <= sum(path.stat().st_size for path in paths) / 5e6
