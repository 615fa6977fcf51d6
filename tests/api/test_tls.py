"""The API over TLS, as ccw's own clients reach it."""

import shutil
import socket

import pytest
from starlette.responses import Response

from tests.support.agent import TOKEN
from tests.support.certificates import write_certificate
from tests.support.commands import ccw
from wrapper.api.server import serving
from wrapper.base.errors import CcwError, SettingError
from wrapper.base.threads import off_loop
from wrapper.client.errors import Unavailable
from wrapper.client.transport import tcp
from wrapper.client.transport.interface import read_all
from wrapper.config.tls import Certificate


@pytest.fixture
def trust(monkeypatch):
    def trust(file):
        monkeypatch.setenv("SSL_CERT_FILE", str(file))
        tcp._tls.cache_clear()

    monkeypatch.setenv("no_proxy", "*")
    yield trust
    tcp._tls.cache_clear()


@pytest.fixture
async def port(tmp_path, trust):
    cert_file, key_file = write_certificate(tmp_path, "agents.test")
    trust(shutil.copy(cert_file, tmp_path / "first.crt"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        certificate = Certificate(cert_file, key_file)
        async with serving(Response("hello"), listener, grace=0, certificate=certificate):
            yield listener.getsockname()[1]


async def fetch(port, host="agents.test", scheme="https"):
    remote = tcp.Remote(f"{scheme}://127.0.0.1:{port}", TOKEN, host=f"{host}:{port}")
    return await off_loop(lambda: read_all(remote.send("GET", "/")))


@pytest.mark.anyio
async def test_a_pod_is_reached_by_its_address_and_trusted_by_its_name(port):
    assert await fetch(port) == b"hello"


@pytest.mark.anyio
async def test_a_certificate_for_another_name_is_refused_for_good(port):
    with pytest.raises(CcwError, match="SSL_CERT_FILE") as refused:
        await fetch(port, host="other.test")
    assert not isinstance(refused.value, Unavailable)


@pytest.mark.anyio
async def test_plain_http_is_not_served(port):
    with pytest.raises(Unavailable):
        await fetch(port, scheme="http")


@pytest.mark.anyio
async def test_a_renewed_certificate_is_served_without_a_restart(port, tmp_path, trust):
    cert_file, _ = write_certificate(tmp_path, "agents.test")
    trust(cert_file)
    assert await fetch(port) == b"hello"


@pytest.mark.anyio
async def test_a_renewal_that_is_half_done_leaves_the_old_certificate(port, tmp_path):
    cert_file, _ = write_certificate(tmp_path / "new", "agents.test")
    shutil.copy(cert_file, tmp_path)
    assert await fetch(port) == b"hello"


def test_a_missing_file_of_trusted_certificates_is_named(tmp_path, trust):
    trust(tmp_path / "missing")
    with pytest.raises(SettingError, match="SSL_CERT_FILE cannot be read"):
        tcp.Remote("https://localhost", TOKEN)


def test_a_session_takes_a_task_over_tls(agent, tmp_path):
    cert_file, key_file = write_certificate(tmp_path / "tls")
    files = {"CCW_TLS_CERT_FILE": str(cert_file), "CCW_TLS_KEY_FILE": str(key_file)}
    agent.start(env=files | {"CCW_HTTP_ADDR": "127.0.0.1:0", "CCW_API_TOKEN": TOKEN})
    port = agent.event(msg="ccw started")["address"].rpartition(":")[2]
    agent.env |= {"SSL_CERT_FILE": str(cert_file), "CCW_API_TOKEN": TOKEN}
    assert (
        ccw(agent, "send", "--remote", f"https://localhost:{port}", "over TLS").stdout
        == "You said: over TLS\n"
    )
