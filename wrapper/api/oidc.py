"""Checks JWTs against the keys that an OpenID Connect issuer publishes."""

import itertools
import math
import re
import time
from collections import deque
from collections.abc import Sequence
from typing import Any, TypeVar

import anyio
import jwt
import msgspec
import structlog
from starlette.exceptions import HTTPException

from wrapper.api import limits
from wrapper.sinks.outbound import Outbound, cause_of

T = TypeVar("T")
Jwk = dict[str, Any]

# No HMAC: the keys are public, so anyone could sign with them.
ALGORITHMS = (*(family + bits for family in ("RS", "PS", "ES") for bits in ("256", "384", "512")), "EdDSA")
CLOCK_SKEW_SECONDS = 10
FRESH_SECONDS = 300.0
STALE_SECONDS = 24 * 3600.0  # how long keys outlive an issuer that is down
MAX_FETCHES, FETCH_WINDOW_SECONDS = 3, 30.0  # anyone can send a key id that we do not know
FETCH_SECONDS = 5.0
MAX_DOCUMENT_BYTES = 1024 * 1024

log = structlog.get_logger()


class _Discovery(msgspec.Struct):
    issuer: str
    jwks_uri: str


class _KeySet(msgspec.Struct):
    keys: list[Jwk]


class _Unusable(Exception):
    """Its message quotes nothing, so it can be logged."""


class Issuer:
    def __init__(self, url: str, audience: str, subjects: Sequence[str]) -> None:
        self._url = url.rstrip("/")
        self._name = url  # as its tokens spell it, once discovery has told us
        self._audience = audience
        self._subjects = re.compile("|".join(re.escape(s).replace(r"\*", ".*") for s in subjects))
        self._strangers = itertools.count(1)
        self._outbound = Outbound()
        self._keys: list[Jwk] = []
        self._keys_at = -math.inf
        self._fetches = deque([-math.inf] * MAX_FETCHES, MAX_FETCHES)  # when the last ones ended
        self._fetching = anyio.Lock()
        self._waiting = limits.Slots(limits.MAX_CONNECTIONS // 4, "too many calls wait for the OIDC issuer")
        self._down = False

    async def subject_of(self, token: bytes) -> str:
        """Empty for a refused token. Raises a 503 when only the issuer could tell, and it is down."""
        try:
            header = jwt.get_unverified_header(token)
        except (jwt.PyJWTError, RecursionError):
            return ""
        if header.get("alg") not in ALGORITHMS:
            return ""
        due = time.monotonic() - self._keys_at > FRESH_SECONDS and not self._fetching.locked()
        if due or not self._keys_for(header):
            await self._refresh()
        keys = self._keys_for(header)
        if self._down and not keys:
            raise HTTPException(503, "the OIDC issuer's keys cannot be fetched", {"Retry-After": "10"})
        subject = next(filter(None, (self._signed_subject(token, key, header["alg"]) for key in keys)), "")
        if subject and not self._subjects.fullmatch(subject):
            if (count := next(self._strangers)).bit_count() == 1:  # the 1st, 2nd, 4th...: never a flood
                log.warning(
                    "a token's subject is not in CCW_OIDC_SUBJECTS", subject=subject[:255], count=count
                )
            return ""
        return subject

    def _keys_for(self, header: dict[str, Any]) -> list[Jwk]:
        if time.monotonic() - self._keys_at > STALE_SECONDS:
            return []
        return [key for key in self._keys if header.get("kid") in (None, key.get("kid"))]

    def _signed_subject(self, token: bytes, key: Jwk, algorithm: str) -> str:
        if key.get("alg", algorithm) != algorithm or key.get("use", "sig") != "sig":
            return ""
        try:
            claims = jwt.decode(
                token,
                jwt.PyJWK(key, algorithm),
                [algorithm],
                options={"require": ["exp", "iss", "aud", "sub"]},
                audience=self._audience,
                issuer=self._name,
                leeway=CLOCK_SKEW_SECONDS,
            )
        except (jwt.PyJWTError, ValueError, TypeError, OverflowError):  # a malformed key or claim too
            return ""
        return str(claims["sub"])  # PyJWT has checked that it is a string

    async def _refresh(self) -> None:
        asked = time.monotonic()
        with self._waiting:
            async with self._fetching:
                if self._fetches[-1] >= asked or asked - self._fetches[0] < FETCH_WINDOW_SECONDS:
                    return
                try:
                    await self._fetch()
                    self._down = False
                except Exception as error:  # whatever the issuer does, the session goes on
                    if not self._down:
                        cause = str(error) if isinstance(error, _Unusable) else cause_of(error)
                        log.error("cannot fetch the OIDC issuer's keys", cause=cause)
                    self._down = True
                self._fetches.append(time.monotonic())

    async def _fetch(self) -> None:
        with anyio.fail_after(FETCH_SECONDS):
            found = await self._get(f"{self._url}/.well-known/openid-configuration", _Discovery)
            if found.issuer.rstrip("/") != self._url:
                raise _Unusable("discovery names an issuer other than CCW_OIDC_ISSUER")
            if self._url.lower().startswith("https:") and not found.jwks_uri.startswith("https:"):
                raise _Unusable("discovery names keys that are not served over https")
            self._keys = (await self._get(found.jwks_uri, _KeySet)).keys
        self._name, self._keys_at = found.issuer, time.monotonic()

    async def _get(self, url: str, shape: type[T]) -> T:
        body = bytearray()
        async with (await self._outbound.client()).stream("GET", url) as response:
            if response.status_code != 200:
                raise _Unusable(f"HTTP {response.status_code}")
            async for piece in response.aiter_raw():
                body += piece
                if len(body) > MAX_DOCUMENT_BYTES:
                    raise _Unusable(f"a document is over {MAX_DOCUMENT_BYTES} bytes")
        return msgspec.json.decode(body, type=shape)
