"""The client for the requests that ccw makes itself. Most sessions make none, and never load it."""

import time
from email.utils import mktime_tz, parsedate_tz
from typing import TYPE_CHECKING, NamedTuple

import anyio.to_thread

from wrapper import __version__
from wrapper.base.errors import CcwError

if TYPE_CHECKING:
    import httpx

LONGEST_RETRY_AFTER_SECONDS = 3600  # a receiver's slip must not stop deliveries for good


class Failure(NamedTuple):
    cause: str
    final: bool = False  # another attempt would fail too
    retry_after: float = 0


class Outbound:
    def __init__(self) -> None:
        self._client: httpx.AsyncClient | None = None
        self._loading = anyio.Lock()

    async def client(self) -> "httpx.AsyncClient":
        """It follows no redirect, keeps no cookie or connection, and leaves deadlines to the caller."""
        async with self._loading:
            # In a thread, because loading httpx and the root certificates would hold up the stream.
            self._client = self._client or await anyio.to_thread.run_sync(_new_client)
            return self._client


def _new_client() -> "httpx.AsyncClient":
    from http.cookiejar import CookieJar, DefaultCookiePolicy

    import httpx

    from wrapper.sinks.proxies import ProxyChooser

    return httpx.AsyncClient(
        headers={"User-Agent": f"ccw/{__version__}", "Accept-Encoding": "identity"},
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        follow_redirects=False,
        transport=ProxyChooser(),
        timeout=None,
    )


def retry_after_seconds(header: str) -> float:
    """A `Retry-After` is a number of seconds or a date. Anything else asks for no pause."""
    if header.strip().isdecimal():
        return min(float(header), LONGEST_RETRY_AFTER_SECONDS)
    date = parsedate_tz(header)
    if not date:
        return 0
    try:
        seconds = mktime_tz(date) - time.time()
    except (ValueError, OverflowError):
        return 0
    return min(max(seconds, 0), LONGEST_RETRY_AFTER_SECONDS)


def cause_of(error: BaseException) -> str:
    """The kinds of error, outermost and innermost. Their messages can quote a URL, and so a credential."""
    if isinstance(error, CcwError):  # ccw's own words
        return str(error)
    root = error
    while inner := root.__cause__ or root.__context__:
        root = inner
    if isinstance(error, TimeoutError) or root is error:
        return type(error).__name__
    return f"{type(error).__name__} ({type(root).__name__})"
