"""Bearer authentication for `/v1` over TCP."""

import hmac

from starlette.exceptions import HTTPException
from starlette.requests import Request

from wrapper.config import Settings


class Auth:
    def __init__(self, settings: Settings) -> None:
        self._token = settings.api_token.encode()

    async def check(self, request: Request) -> None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        given = token.strip().encode("latin-1")
        if not (scheme.lower() == "bearer" and self._token and hmac.compare_digest(given, self._token)):
            raise HTTPException(401, "a valid bearer token is needed", {"WWW-Authenticate": "Bearer"})
