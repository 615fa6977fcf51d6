"""The image's health check. It asks on the Unix socket, which serves whatever CCW_HTTP_ADDR is."""

import os
import socket
import sys

from wrapper.config.conceal import conceal
from wrapper.config.settings import read_settings
from wrapper.store.folder import SessionDir, state_root


def answers(session: SessionDir) -> bool:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(5)
        try:
            connection.connect(os.fspath(session.socket))
            connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: ccw\r\nConnection: close\r\n\r\n")
            return connection.makefile("rb").read().startswith(b"HTTP/1.1 200")
        except OSError:
            return False


if __name__ == "__main__":
    conceal()
    root = state_root(read_settings(os.environ, {}, ["state_dir"]).state_dir)
    if not any(answers(SessionDir(root, lock.parent.name)) for lock in root.glob("*/lock")):
        sys.exit(f"no session in {root} answers")
