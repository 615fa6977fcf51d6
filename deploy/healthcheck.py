"""The image's health check. It asks on the Unix socket, which needs neither a port nor a certificate."""

import os
import sys

from wrapper.base.errors import CcwError
from wrapper.client.transport.interface import read_all, request
from wrapper.client.transport.unix import UnixSocket
from wrapper.config.conceal import conceal
from wrapper.config.settings import read_settings
from wrapper.store.folder import SessionDir, state_root


def answers(session: SessionDir) -> bool:
    try:
        read_all(request(UnixSocket(session, patience=5), "GET", "/healthz"))
    except CcwError:
        return False
    return True


if __name__ == "__main__":
    conceal()
    root = state_root(read_settings(os.environ, {}, ["state_dir"]).state_dir)
    if not any(answers(SessionDir(root, lock.parent.name)) for lock in root.glob("*/lock")):
        sys.exit(f"no session in {root} answers")
