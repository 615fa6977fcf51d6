"""The socket transport against answers that come in pieces, break off, or are not HTTP."""

import contextlib
import socket
import threading

import pytest

from wrapper.client.errors import BadRequest, Gone
from wrapper.client.transport.interface import read_all
from wrapper.client.transport.unix import UnixSocket
from wrapper.store.folder import SessionDir, make_private

OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n"
SIZED = OK + b"content-length: 13\r\n\r\n\r\none, two\r\n!"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\n\r\n\r\na\r\none, two\r\n\r\n1\r\n!\r\n0\r\n"


@pytest.fixture
def answered(tmp_path):
    where = SessionDir(tmp_path, "a")
    for folder in (where.path, where.socket.parent):
        make_private(folder)

    def serve(data):
        with listener.accept()[0] as line, contextlib.suppress(OSError):  # the client may leave early
            line.recv(65536)
            for byte in data:
                line.send(bytes([byte]))

    def ask(data):
        threading.Thread(target=serve, args=(data,), daemon=True).start()
        return read_all(UnixSocket(where).send("GET", "/"))

    with socket.create_server(str(where.socket), family=socket.AF_UNIX) as listener:
        yield ask
    where.socket.unlink()


@pytest.mark.parametrize("whole", [SIZED, CHUNKED])
def test_an_answer_is_whole_or_an_error_wherever_it_is_cut(answered, whole):
    assert answered(whole) == b"\r\none, two\r\n!"
    cuts = range(whole.index(b"\r\n\r\n"), whole.index(b"!") + 1)  # a head is written in one piece
    for data in [b"", b"hello\r\n\r\n", *(whole[:length] for length in cuts)]:
        with pytest.raises(Gone):
            answered(data)


@pytest.mark.parametrize("request_", [{"path": "/a b"}, {"headers": {"Idempotency-Key": "k\r\nHost: x"}}])
def test_nothing_can_add_to_a_requests_head(tmp_path, answered, request_):
    with pytest.raises(BadRequest):
        UnixSocket(SessionDir(tmp_path, "a")).send("GET", **({"path": "/"} | request_))
