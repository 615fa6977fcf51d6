"""A command hook that posts its payload to ccw and prints the answer, for where HTTP hooks do not work.

It is run by path with no site packages, and always succeeds. claude ends it when its time is up.
Usage: relay.py PORT SECRET_FILE
"""

import sys
from _socket import socket  # `socket` itself takes longer to import than all the rest of this takes


def post(port: int, secret: str, body: bytes) -> bytes:
    connection = socket()
    connection.connect(("127.0.0.1", port))
    head = f"POST / HTTP/1.0\r\nAuthorization: {secret}\r\nContent-Length: {len(body)}\r\n\r\n"
    connection.sendall(head.encode() + body)
    status, _, answer = b"".join(iter(lambda: connection.recv(65536), b"")).partition(b"\r\n\r\n")
    return answer if status.startswith(b"HTTP/1.1 200") else b""


def read_secret(path: str) -> str:
    with open(path) as file:
        return file.read().split()[-1]


def main(port: int, secret_file: str) -> None:
    try:
        secret = read_secret(secret_file)
    except FileNotFoundError:
        post(port, "none", b"")  # any request makes ccw put its temporary files back
        secret = read_secret(secret_file)
    sys.stdout.buffer.write(post(port, secret, sys.stdin.buffer.read()))


if __name__ == "__main__":
    try:  # noqa: SIM105, as contextlib is slow to import
        main(int(sys.argv[1]), sys.argv[2])
    except OSError:
        pass
