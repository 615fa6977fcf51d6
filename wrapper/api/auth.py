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

    async def check(self, request: Request) -> str:
        """Returns the caller: `token` or `oidc:<sub>`."""
        scheme, _, text = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            token = text.encode("latin-1").strip()
            if self._token and hmac.compare_digest(token, self._token):
                return "token"
            is_jwt = self._settings.oidc_issuer and token.count(b".") == 2
            if is_jwt and (subject := await self._issuer.subject_of(token)):
                return f"oidc:{subject}"
        raise HTTPException(401, "a valid bearer token is needed", {"WWW-Authenticate": "Bearer"})

    @cached_property
    def _issuer(self) -> "Issuer":
        from wrapper.api.oidc import Issuer  # PyJWT and cryptography take 9 MB

        return Issuer(self._settings.oidc_issuer, self._settings.oidc_audience, self._settings.oidc_subjects)
