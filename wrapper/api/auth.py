"""Bearer authentication for `/v1` over TCP."""

import hmac
import os
from functools import cached_property
from typing import TYPE_CHECKING

from starlette.exceptions import HTTPException
from starlette.requests import Request

from wrapper.config.settings import Settings

if TYPE_CHECKING:
    from wrapper.api.oidc import Issuer


class Auth:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._token = os.fsencode(settings.api_token)

    async def check(self, request: Request) -> None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if not (scheme.lower() == "bearer" and await self._accepts(token.encode("latin-1").strip())):
            raise HTTPException(401, "a valid bearer token is needed", {"WWW-Authenticate": "Bearer"})

    async def _accepts(self, token: bytes) -> bool:
        if self._token and hmac.compare_digest(token, self._token):
            return True
        return (
            bool(self._settings.oidc_issuer) and token.count(b".") == 2 and await self._issuer.accepts(token)
        )

    @cached_property
    def _issuer(self) -> "Issuer":
        from wrapper.api.oidc import Issuer  # PyJWT and cryptography take 9 MB

        return Issuer(self._settings.oidc_issuer, self._settings.oidc_audience)
