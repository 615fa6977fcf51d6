"""What keeps other sites, other ports and other users of this machine out."""

import hmac
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, so that `ssh -L` works. It is the name that a DNS rebinding attack cannot have.
LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """Every path needs the token, except `public` ones: the page's own files, which hold no data."""

    def __init__(self, app: ASGIApp, token: str, public: set[str]) -> None:
        self._app = app
        self._authorization = f"Bearer {token}".encode()
        self._public = public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        app = self._refusal(scope["path"], Headers(scope=scope)) or self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, path: str, headers: Headers) -> JSONResponse | None:
        host = headers.get("host", "")
        if not LOOPBACK_HOST.fullmatch(host):
            return JSONResponse({"error": "this page is served as 127.0.0.1 or localhost only"}, 403)
        if headers.get("origin") not in (None, f"http://{host}"):
            return JSONResponse({"error": "requests from other origins are refused"}, 403)
        given = headers.get("authorization", "").encode("latin-1")
        if path not in self._public and not hmac.compare_digest(given, self._authorization):
            return JSONResponse({"error": "open the link that ccw ui printed"}, 401)
        return None
