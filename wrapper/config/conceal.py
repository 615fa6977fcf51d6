"""Keeps ccw's own secrets out of the places where one process can read another's environment."""

import os
import sys

from wrapper.config.variables import SECRETS, variable

PR_SET_DUMPABLE = 4


def conceal() -> None:
    """Call it first. `os.environ` is a private copy, and keeps the values for the settings to read."""
    names = [variable(name) for name in SECRETS]
    if os.getpid() == 1 and sys.argv[1:2] == ["run"]:
        _start_again_under_tini(names)
    if any(os.environ.get(name) or os.environ.get(f"{name}_FILE") for name in names):
        _wipe(names)


def _start_again_under_tini(names: list[str]) -> None:
    """PID 1 keeps the environment that it starts with, so the secrets pass it in pipes, read only once."""
    import fcntl
    import shutil

    if sys.platform == "linux" and (tini := shutil.which("tini")):
        environ = dict(os.environ)
        for name in names:
            # With both forms set, reading the settings refuses to start.
            if environ.get(name, "").strip() and not environ.get(f"{name}_FILE", "").strip():
                value = os.fsencode(environ.pop(name))
                outlet, inlet = os.pipe()
                fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, len(value))  # nobody reads until it is all written
                os.write(inlet, value)
                os.set_inheritable(outlet, True)
                environ[f"{name}_FILE"] = f"/dev/fd/{outlet}"
        # Through the script, the process is still named ccw, and an agent's `pkill python` misses it.
        command = sys.argv if os.access(sys.argv[0], os.X_OK) else [sys.executable, *sys.orig_argv[1:]]
        os.execve(tini, [tini, "--", *command], environ)


def _wipe(names: list[str]) -> None:
    import ctypes

    libc = ctypes.CDLL(None)
    libc.getenv.restype = ctypes.c_void_p
    for name in names:
        # `ps e` and /proc show the block that the process started with, which unsetenv leaves as it is.
        if value := libc.getenv(name.encode()):
            ctypes.memset(value, 0, len(ctypes.string_at(value)))
            os.unsetenv(name)
    if sys.platform == "linux":
        # Our memory is then closed to debuggers of the same user, and stays out of core dumps.
        libc.prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
