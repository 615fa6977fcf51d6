"""Moves this process into a network namespace that has only loopback, where the system allows that."""

import ctypes
import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1


def isolate():
    """Call it before any thread starts: only this thread, and what it starts later, is moved."""
    if sys.platform != "linux":
        return False
    unshare = ctypes.CDLL(None).unshare
    uid, gid = os.getuid(), os.getgid()
    if unshare(CLONE_NEWNET) != 0:
        # Where AppArmor restricts user namespaces, one can be entered but not used.
        restricted = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
        if (restricted.exists() and int(restricted.read_text())) or unshare(
            CLONE_NEWUSER | CLONE_NEWNET
        ) != 0:
            return False
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH14x", b"lo", IFF_UP))
    return True
