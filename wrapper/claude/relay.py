"""Posts a hook's payload to ccw. claude runs this for SessionStart, which HTTP hooks do not get.

It is run by path with no site packages, prints nothing, and always succeeds.
"""

import sys

if __name__ == "__main__":
    from _socket import socket  # `socket` itself takes longer to import than all the rest of this takes

    try:
        with open(sys.argv[1]) as address:
            port, secret = address.read().split()
        body = sys.stdin.buffer.read()
        head = (
            f"POST / HTTP/1.1\r\nHost: ccw\r\nAuthorization: {secret}\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        connection = socket()
        connection.settimeout(8)
        connection.connect(("127.0.0.1", int(port)))
        connection.sendall(head.encode() + body)
        connection.recv(1)
    except (OSError, ValueError):
        pass
