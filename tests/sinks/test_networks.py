"""Proxies and address families."""

import asyncio
import contextlib
import os
import socket

import httpx
import pytest

from tests.api.support import Receiver
from wrapper.runner import boot
from wrapper.sinks.outbound import Outbound, cause_of
from wrapper.sinks.proxies import proxy_for

CLUSTER = (
    "localhost, .svc,*.Corp.example 10.0.0.0/8,fd00::/8,[::1],2001:db8::7,[2001:db8:1::]/48,,odd/[,db:5432"
)
needs_ipv6 = pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="this kernel has no IPv6")


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        (CLUSTER, "localhost:8 a.b.svc A.corp.example. db:5432", "notlocalhost svc.example xcorp.example db"),
        (CLUSTER, "10.1.2.3 [fd12::1]:8 [0::1] [2001:db8::7] [2001:db8:1::9]", "11.0.0.1 [fe00::1] [::2]"),
        ("::1,10.1.2.3/16,0.1", "[::1] 10.1.9.9", "10.2.0.1 example.com"),
        ("[::1]:8080,10.0.0.1:80,https://a,http://b", "[::1]:8080 10.0.0.1 b", "[::1] 10.0.0.1:81 a"),
        ("a,*", "b 10.0.0.1 [::1]", ""),
        (".", "", "a"),
    ],
)
def test_no_proxy(no_proxy, direct, proxied):
    proxies = {"http": "proxy:3128", "no": no_proxy}
    for hosts, wanted in ((direct, None), (proxied, "http://proxy:3128")):
        for host in hosts.split():
            assert proxy_for(httpx.URL(f"http://{host}/"), proxies) == wanted, host


@pytest.fixture
def environ(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return monkeypatch.setenv


async def get(url):
    return await (await Outbound().client()).get(url)


def test_a_range_is_reached_directly_and_the_rest_through_the_proxy(environ):
    with Receiver() as target, Receiver() as proxy:
        environ("HTTP_PROXY", proxy.url)
        environ("ALL_PROXY", "socks4://127.0.0.1:9")  # of no use, and no obstacle
        environ("NO_PROXY", f"{CLUSTER},127.0.0.0/8")
        for url in (f"{target.url}/near", "http://far.invalid/"):
            asyncio.run(get(url))
        assert [request.path for request in target.requests + proxy.requests] == [
            "/near",
            "http://far.invalid/",
        ]
        with pytest.raises(httpx.ProxyError) as failure:
            asyncio.run(get("https://far.invalid/"))
        assert cause_of(failure.value) == "the proxy's URL is not http, https or socks5"


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks"])
def test_a_socks_proxy(environ, scheme):
    async def socks(reader, writer):
        """Accepts any connection, and answers its request with the host that was asked for."""
        await reader.readexactly(3)
        writer.write(b"\5\0")
        host = (await reader.readexactly((await reader.readexactly(5))[-1] + 2))[:-2]
        writer.write(b"\5\0\0\1" + bytes(6))
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.0 200 OK\r\n\r\n" + host)
        writer.close()

    async def scenario():
        async with await asyncio.start_server(socks, "127.0.0.1") as server:
            environ("ALL_PROXY", f"{scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}/")
            return (await get("http://far.invalid/")).text

    assert asyncio.run(scenario()) == "far.invalid"


@needs_ipv6
def test_every_address_serves_both_families(agent):
    host, _, port = (
        agent.start(env={"CCW_HTTP_ADDR": "[::]:0"}).event(msg="ccw started")["address"].rpartition(":")
    )
    assert host == "[::]"
    for host in ("127.0.0.1", "[::1]"):
        assert httpx.get(f"http://{host}:{port}/readyz", trust_env=False).status_code == 200


def test_every_address_is_ipv4_where_the_kernel_has_no_ipv6(monkeypatch):
    monkeypatch.setattr(socket, "has_dualstack_ipv6", lambda: False)
    with contextlib.closing(boot._listen("::", 0)) as listener:
        assert listener.getsockname()[0] == "0.0.0.0"
