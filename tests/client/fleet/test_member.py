import socket
from urllib.parse import urlsplit

import pytest

from wrapper.client.fleet.member import pods_of


@pytest.mark.parametrize(
    ("url", "addresses", "proxy", "pods"),
    [
        ("http://agents", ["127.0.0.3", "127.0.0.2", "::1"], "", ["127.0.0.2:80", "127.0.0.3:80"]),
        ("http://agents:8080", ["::1"], "http://proxy.test", ["[::1]:8080"]),
        ("https://agents", ["127.0.0.2", "127.0.0.3"], "", ["127.0.0.2:443", "127.0.0.3:443"]),
        ("https://agents", ["127.0.0.2"], "", ["agents"]),
        ("https://agents", ["127.0.0.2", "127.0.0.3"], "http://proxy.test", ["agents"]),
    ],
)
def test_the_pods_that_a_name_stands_for(monkeypatch, url, addresses, proxy, pods):
    found = [(0, 0, 0, "", (address, 0)) for address in addresses]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: found)
    monkeypatch.setattr("wrapper.client.transport.tcp.getproxies", lambda: {"all": proxy})
    assert [pod.netloc for pod in pods_of(urlsplit(url))] == pods
