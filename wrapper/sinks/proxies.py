"""Chooses the proxy for a request. httpx's own choice fails on IPv6 in `NO_PROXY`, and ignores ranges."""

import functools
import re
from collections.abc import Mapping
from ipaddress import ip_address, ip_network
from urllib.request import getproxies

import httpx

from wrapper.base.errors import CcwError

NO_KEPT_CONNECTIONS = httpx.Limits(max_connections=None, max_keepalive_connections=0)
UNUSABLE_PROXY = "the proxy's URL is not http, https or socks5"
DEFAULT_PORTS = {"http": 80, "https": 443}
_ADDRESS = re.compile(r"[\d.]+|.*:.*")
_ENTRY = re.compile(r"(?:(?P<scheme>\w+)://)?(?:\[(?P<bracketed>.*)\]|(?P<host>[^:]*))(?::(?P<port>\d+))?")


class UnusableProxy(httpx.ProxyError, CcwError):
    pass


class ProxyChooser(httpx.AsyncBaseTransport):
    def __init__(self) -> None:
        self._proxies = getproxies()
        new = functools.partial(
            httpx.AsyncHTTPTransport, httpx.create_ssl_context(), limits=NO_KEPT_CONNECTIONS
        )
        # Made at first use, so that a proxy of an unknown kind fails only the requests that are meant for it.
        self._through = functools.cache(lambda proxy: new(proxy=proxy))

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        try:
            transport = self._through(proxy_for(request.url, self._proxies))
        except (ValueError, httpx.InvalidURL):  # the message would quote the proxy's password
            raise UnusableProxy(UNUSABLE_PROXY) from None
        return await transport.handle_async_request(request)


def proxy_for(url: httpx.URL, proxies: Mapping[str, str]) -> str | None:
    """`proxies` is as `urllib.request.getproxies` gives it."""
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or any(
        _covers(entry, url) for entry in re.findall(r"[^\s,]+", proxies.get("no", "").lower())
    ):
        return None
    # GNOME exports a SOCKS 5 proxy as `socks://`.
    return re.sub("^socks://", "socks5://", proxy) if "://" in proxy else f"http://{proxy}"


def _covers(entry: str, url: httpx.URL) -> bool:
    name = entry  # a bare IPv6 address or range, unless it has the usual form
    if parts := _ENTRY.fullmatch(entry.rstrip("/")):
        name = parts["bracketed"] or parts["host"] or ""
        port = str(url.port or DEFAULT_PORTS.get(url.scheme))
        if parts["scheme"] not in (None, "all", url.scheme) or parts["port"] not in (None, port):
            return False
    if name == "*":
        return True
    if not _ADDRESS.fullmatch(url.host):
        domain = name.lstrip("*").strip(".")
        return bool(domain) and f".{url.raw_host.decode().rstrip('.')}".endswith(f".{domain}")
    try:
        return ip_address(url.host) in ip_network(re.sub(r"[][]", "", name), strict=False)
    except ValueError:  # the entry is a name
        return False
