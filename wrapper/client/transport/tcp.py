"""The transport to a session's TCP port, or to a proxy in front of it."""

import contextlib
import functools
import re
import socket
import ssl
import threading
from collections.abc import Iterator, Mapping
from urllib.request import getproxies

import httpx

from wrapper import __version__
from wrapper.base.errors import CcwError, SettingError
from wrapper.client.errors import Gone, NothingListens, Unresponsive
from wrapper.client.transport.interface import Answer
from wrapper.config.settings import http_url
from wrapper.sinks.proxies import NO_KEPT_CONNECTIONS, UNUSABLE_PROXY, proxy_for

SILENT_STREAM_SECONDS = 45.0  # three missed pings: a host that has gone closes nothing


class Remote:
    def __init__(
        self,
        url: str,
        token: str,
        patience: float = 10,
        *,
        name: str = "",
        host: str = "",
        silence: float = SILENT_STREAM_SECONDS,
    ) -> None:
        """The token goes to `url` and nowhere else. `host` is the name that led to its address."""
        try:
            base = httpx.URL(http_url(url))
        except (ValueError, httpx.InvalidURL):
            raise SettingError("a session's address must be an http or https URL") from None
        if not (token.isascii() and token.strip().isprintable()):
            raise SettingError("the token has characters that a header cannot carry")
        self.name = name or base.netloc.decode()  # without any password
        self.url = url
        self._patience = patience
        self._silence = silence
        headers = {"User-Agent": f"ccw/{__version__}", "Accept-Encoding": "identity"}
        if token.strip():
            headers["Authorization"] = f"Bearer {token.strip()}"
        self._extensions: dict[str, str] = {}
        named = base
        if host and host.isascii():
            headers["Host"] = host
            named = base.copy_with(netloc=host.encode())
            # A pod is reached by its address, but its certificate is for the name.
            self._extensions["sni_hostname"] = named.host
        proxy = proxy_to(named)
        # No connection is kept, so there is nothing to close, and none is stale after a restart.
        try:
            way = httpx.HTTPTransport(_tls(base.scheme), proxy=proxy, limits=NO_KEPT_CONNECTIONS)
        except (ValueError, httpx.InvalidURL):  # the message would quote the proxy's password
            raise SettingError(UNUSABLE_PROXY) from None
        self._http = httpx.Client(base_url=base, headers=headers, transport=way, trust_env=False)

    def send(self, method: str, path: str, body: bytes = b"", headers: Mapping[str, str] = {}) -> Answer:
        silence = self._silence if path.startswith("/v1/events") else 0
        timeout = httpx.Timeout(self._patience, read=max(self._patience, silence))
        headers = {"Content-Type": "application/json", **headers} if body else headers
        request = self._http.build_request(
            method, path, content=body, headers=headers, timeout=timeout, extensions=self._extensions
        )
        with _translated(self.name):
            return _Answer(self.name, self._http.send(request, stream=True))


def proxy_to(url: httpx.URL) -> str | None:
    """A proxy would read the token in a plain request. It cannot see into a tunnel."""
    return proxy_for(url, getproxies()) if url.scheme == "https" else None


class _Answer:
    def __init__(self, name: str, response: httpx.Response) -> None:
        self.status, self.media_type = response.status_code, response.headers.get("content-type", "")
        self._name = name
        self._response = response
        self._pieces = response.iter_bytes()
        self._reading = threading.Lock()

    def read(self) -> bytes:
        with self._reading, _translated(self._name):
            return b"" if self._response.is_closed else next(self._pieces, b"")

    def close(self) -> None:
        with contextlib.suppress(OSError):
            line = self._response.extensions["network_stream"].get_extra_info("socket")
            socket.socket.shutdown(line, socket.SHUT_RDWR)  # below TLS, which another thread may be reading
        with self._reading:
            self._response.close()


@functools.cache
def _tls(scheme: str) -> ssl.SSLContext:
    """Loading the root certificates takes longer than many calls, and plain HTTP needs none."""
    if scheme != "https":
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise SettingError(f"SSL_CERT_FILE cannot be read as PEM certificates: {error.strerror}") from None


@contextlib.contextmanager
def _translated(name: str) -> Iterator[None]:
    try:
        yield
    except httpx.TimeoutException:
        raise Unresponsive(f"{name} does not answer") from None
    except httpx.ConnectError as error:
        cause = re.sub(r"^\[Errno -?\d+\] ", "", str(error))
        message = f"cannot reach {name}: {cause}"
        original = error.__cause__ and error.__cause__.__context__
        if isinstance(original, ssl.SSLCertVerificationError):
            raise CcwError(f"{message}; SSL_CERT_FILE names the certificates to trust") from None
        if isinstance(original, ConnectionRefusedError):
            raise NothingListens(message) from None
        raise Gone(message) from None
    except httpx.RequestError as error:
        raise Gone(f"the connection to {name} broke ({type(error).__name__})") from None
