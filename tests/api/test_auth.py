"""The static bearer, and OIDC against an issuer on loopback."""

import base64
import hmac
import json
import time

import anyio
import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from starlette.exceptions import HTTPException
from structlog.testing import capture_logs

from tests.api.support import OVER_TCP, address_of, exchange, head
from tests.support.agent import TOKEN
from wrapper.api import oidc
from wrapper.api.operations import OPERATIONS

RSA = rsa.generate_private_key(65537, 2048)
KEYS = {
    "RS256": RSA,
    "PS384": RSA,
    "ES256": ec.generate_private_key(ec.SECP256R1()),
    "EdDSA": ed25519.Ed25519PrivateKey.generate(),
}
SUBJECTS = ["system:serviceaccount:ci:runner", "repo:acme/a.b[1]:*:main"]
GUARDED = [(method, path) for path in OPERATIONS if path.startswith("/v1") for method in OPERATIONS[path]]


class Provider:
    """An issuer. Each key's id is its algorithm."""

    def __init__(self, receiver):
        self.server, self.url = receiver, f"{receiver.url}/realm"
        self.discovery = {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}
        self.publish(*KEYS)
        receiver.answer = self.answer

    def publish(self, *algorithms):
        self.keys = [
            jwt.get_algorithm_by_name(name).to_jwk(KEYS[name].public_key(), as_dict=True) | {"kid": name}
            for name in algorithms
        ]

    def answer(self, request):
        pages = {
            "/realm/.well-known/openid-configuration": self.discovery,
            "/realm/keys": {"keys": self.keys},
        }
        return 200, {}, json.dumps(pages[request.path]).encode()

    def fetches(self):
        return sum(request.path.endswith("configuration") for request in self.server.requests)

    def claims(self, **changes):
        claims = {"iss": self.url, "aud": "ccw", "sub": SUBJECTS[0], "exp": time.time() + 600} | changes
        return {name: value for name, value in claims.items() if value is not None}

    def token(self, algorithm="RS256", kid=None, key=None, **changes):
        headers = {} if kid == "" else {"kid": kid or algorithm}
        payload = json.dumps(self.claims(**changes)).encode()
        return jwt.api_jws.encode(payload, key or KEYS[algorithm], algorithm, headers).encode()

    def forged(self, header, key=b""):
        signed = b".".join(encoded(json.dumps(part).encode()) for part in (header, self.claims()))
        return signed + b"." + (key and encoded(hmac.digest(key, signed, "sha256")))


def encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=")


@pytest.fixture
def provider(receiver, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    return Provider(receiver)


@pytest.fixture
def issuer(provider):
    return oidc.Issuer(provider.url, "ccw", SUBJECTS)


async def status_of(issuer, token):
    try:
        return 200 if await issuer.subject_of(token) else 401
    except HTTPException as error:
        return error.status_code


def test_every_v1_call_needs_the_token(shared):
    for token in ("", TOKEN[:-1], TOKEN + "x", TOKEN.upper(), "a.b.c"):
        with shared.tcp(token) as client:
            for method, path in GUARDED:
                response = client.request(method, path)
                assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
                assert list(response.json()) == ["error"]
    with shared.tcp("") as client:
        for path in ("/healthz", "/readyz", "/metrics", "/openapi.json"):
            assert client.get(path).status_code == 200
        assert client.head("/v1/events").status_code == 401
        assert client.get("/%761/session").status_code == 401
    for value, status in [
        (f"bearer  {TOKEN}", 200),
        (f"Basic {TOKEN}", 401),
        (TOKEN, 401),
        ("Bearer ü", 401),
    ]:
        assert exchange(address_of(shared), head("GET /v1/session", f"Authorization: {value}"))[0] == status


def test_with_no_auth_configured_tcp_refuses_everyone(agent):
    agent.start(env={"CCW_HTTP_ADDR": "127.0.0.1:0"})
    for value in ("", "Bearer", "Bearer ", "Bearer None", "Bearer a.b.c"):
        assert exchange(address_of(agent), head("GET /v1/session", f"Authorization: {value}"))[0] == 401
    assert agent.session()["state"] == "ready"


def test_oidc_beside_the_static_token(agent, provider):
    accepted = {"CCW_OIDC_AUDIENCE": "ccw", "CCW_OIDC_SUBJECTS": ", ".join(SUBJECTS)}
    agent.start(env=OVER_TCP | accepted | {"CCW_OIDC_ISSUER": provider.url + "/"})

    def status(token):
        with agent.tcp(token) as client:
            return client.get("/v1/session").status_code

    assert (status(TOKEN), provider.fetches()) == (200, 0)
    provider.server.answer = lambda request: (500, {}, b"")
    assert (status(provider.token().decode()), status(TOKEN)) == (503, 200)
    assert agent.event(msg="cannot fetch the OIDC issuer's keys")["cause"] == "HTTP 500"
    provider.server.answer = provider.answer
    assert (status(provider.token().decode()), status(provider.token(aud="other").decode())) == (200, 401)
    assert status(provider.token(sub="system:serviceaccount:other:runner").decode()) == 401
    assert agent.event(subject="system:serviceaccount:other:runner")["level"] == "warning"


@pytest.mark.anyio
async def test_only_a_right_token_is_accepted(provider, issuer):
    shared_key = b"k" * 32
    provider.keys += [
        {"kty": "oct", "kid": "shared", "k": encoded(shared_key).decode()},
        {"kty": "RSA", "kid": "broken", "n": 7, "e": []},
        provider.keys[0] | {"kid": "pinned", "alg": "RS512"},
        provider.keys[0] | {"kid": "encrypts", "use": "enc"},
    ]
    for token in [*map(provider.token, KEYS), provider.token("ES256", ""), provider.token(aud=["x", "ccw"])]:
        assert await issuer.subject_of(token)
    assert await issuer.subject_of(provider.token(sub=(wild := "repo:acme/a.b[1]:ref:x/y:main"))) == wild
    pem = RSA.public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.PKCS1)
    now = time.time()
    wrong_claims = {
        "exp": [now - 60, None, "soon", float("inf"), []],
        "sub": [None, "", 7, [SUBJECTS[0]], SUBJECTS[0] + "2", SUBJECTS[0] + "\n", "repo:acme/aXb1:ref:main"],
        "nbf": [now + 600],
        "aud": ["other", "ccw2", None, 7],
        "iss": [provider.url + "2", provider.url[:-1], None, []],
    }
    wrong = [provider.token(**{name: value}) for name, values in wrong_claims.items() for value in values]
    wrong += [provider.token(kid=kid) for kid in ("ES256", "shared", "broken", "pinned", "encrypts")]
    wrong += [
        provider.token("ES256", key=ec.generate_private_key(ec.SECP256R1())),
        provider.forged({"alg": "none", "kid": "RS256"}),
        provider.forged({"alg": "HS256", "kid": "RS256"}, pem),
        provider.forged({"alg": "HS256", "kid": "shared"}, shared_key),
        provider.forged({"alg": "RS256", "kid": "shared"}, shared_key),
        provider.forged({"alg": ["RS256"]}),
        provider.forged({"alg": "RS256", "kid": {}}),
        encoded(b"[" * 20_000) + b".e30.e30",
        b"\xff.\xff.\xff",
        b"..",
    ]
    assert [token for token in wrong if await issuer.subject_of(token)] == []
    assert provider.fetches() == 1


@pytest.mark.anyio
async def test_a_new_key_works_at_once_and_a_withdrawn_one_stops(provider, issuer, monkeypatch):
    provider.publish("RS256")
    assert await issuer.subject_of(provider.token("RS256"))
    provider.publish("RS256", "ES256")
    assert await issuer.subject_of(provider.token("ES256"))
    provider.publish("ES256")
    monkeypatch.setattr(oidc, "FRESH_SECONDS", 0)
    assert not await issuer.subject_of(provider.token("RS256"))


@pytest.mark.anyio
async def test_unknown_key_ids_cause_no_storm(provider, issuer):
    statuses = []

    async def ask(token):
        statuses.append(await status_of(issuer, token))

    async with anyio.create_task_group() as tasks:
        for _ in range(50):
            tasks.start_soon(ask, provider.token("ES256"))
    assert (statuses, provider.fetches()) == ([200] * 50, 1)
    assert {await status_of(issuer, provider.token("ES256", f"key-{n}")) for n in range(500)} == {401}
    assert provider.fetches() == oidc.MAX_FETCHES


@pytest.mark.anyio
async def test_known_keys_outlive_a_hanging_issuer_for_a_while(provider, issuer, monkeypatch):
    assert await issuer.subject_of(provider.token())
    provider.server.answer = lambda request: None
    monkeypatch.setattr(oidc, "FETCH_SECONDS", 0.05)
    monkeypatch.setattr(oidc, "FRESH_SECONDS", 0)
    with capture_logs() as logs:
        assert [await status_of(issuer, provider.token(kid=kid)) for kid in ("RS256", "new")] == [200, 503]
        monkeypatch.setattr(oidc, "STALE_SECONDS", 0)
        assert await status_of(issuer, provider.token()) == 503
    assert [entry["cause"] for entry in logs] == ["TimeoutError"]


@pytest.mark.anyio
@pytest.mark.parametrize("fault", ["other issuer", "too large", "not json", "redirect"])
async def test_a_faulty_issuer_admits_nobody(provider, issuer, fault):
    if fault == "other issuer":
        provider.discovery["issuer"] += "-other"
    elif fault == "too large":
        provider.discovery["padding"] = "x" * oidc.MAX_DOCUMENT_BYTES
    else:
        provider.server.answer = lambda request: (
            200 if fault == "not json" else 302,
            {"Location": "/"},
            b"<",
        )
    with capture_logs():
        assert await status_of(issuer, provider.token(iss=provider.discovery["issuer"])) == 503
    assert len(provider.server.requests) == 1
