"""One signed POST to a receiver."""

import time

import anyio
import structlog

from wrapper.sinks.outbound import Failure, Outbound, cause_of, retry_after_seconds
from wrapper.sinks.signing import signing_key, webhook_headers

ATTEMPT_SECONDS = 15.0

log = structlog.get_logger()


class Webhook:
    def __init__(self, secret: str) -> None:
        self._key = signing_key(secret)
        self._outbound = Outbound()
        self._warn_unsigned = not self._key

    async def post(self, url: str, message_id: str, body: bytes) -> Failure | None:
        if self._warn_unsigned:
            self._warn_unsigned = False
            log.warning("callbacks are not signed until CCW_CALLBACK_SECRET is set")
        headers = webhook_headers(self._key, message_id, int(time.time()), body)
        headers["Content-Type"] = "application/json"
        try:
            client = await self._outbound.client()
            with anyio.fail_after(ATTEMPT_SECONDS):
                # As a stream, so that the answer's body is never read.
                async with client.stream("POST", url, content=body, headers=headers) as response:
                    status = response.status_code
                    retry_after = retry_after_seconds(response.headers.get("retry-after", ""))
        except Exception as error:  # httpx lets many kinds through for odd URLs, and none may end the session
            return Failure(cause_of(error))
        if 200 <= status < 300:
            return None
        return Failure(f"HTTP {status}", final=status == 410, retry_after=retry_after)
