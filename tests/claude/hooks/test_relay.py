import socket
import subprocess
import sys

import pytest

from wrapper.claude.hooks import relay


def start(port, secret_file):
    command = [sys.executable, "-I", "-S", relay.__file__, str(port), str(secret_file)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


@pytest.mark.parametrize(("status", "printed"), [(b"200 OK", b"answer"), (b"401 Unauthorized", b"")])
def test_the_payload_is_posted_and_only_a_good_answer_printed(put, status, printed):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        with start(server.getsockname()[1], put("hooks", "1 secret")) as hook:
            hook.stdin.write(b"{}")
            hook.stdin.close()
            with server.accept()[0] as connection:
                request = connection.recv(4096)
                connection.sendall(b"HTTP/1.1 %b\r\n\r\nanswer" % status)
            assert (hook.stdout.read(), hook.wait()) == (printed, 0)
    assert b"Authorization: secret\r\n" in request
    assert request.endswith(b"Content-Length: 2\r\n\r\n{}")


def test_it_succeeds_when_ccw_is_gone(put):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with start(deaf.getsockname()[1], put("hooks", "1 secret")) as hook:
            assert (hook.communicate(b"{}")[0], hook.returncode) == (b"", 0)
