"""Refuses an x86 CPU that hyperscan's code would end with an illegal instruction."""

import contextlib
import ctypes
import os
import sys
from pathlib import Path

from wrapper.base.errors import SettingError

SSE4_2, POPCNT = 1 << 20, 1 << 23  # in ECX of CPUID's leaf 1


def need_x86_64_v2() -> None:
    if sys.platform == "linux" and os.uname().machine == "x86_64" and not _is_v2():
        raise SettingError(
            "this CPU lacks SSE4.2 or POPCNT, which masking needs; in a virtual machine, "
            "choose the CPU type `host` or `x86-64-v2`"
        )


def _is_v2() -> bool:
    # glibc has asked the CPU itself. /proc/cpuinfo describes the host, even under an emulator.
    if leaf := getattr(ctypes.CDLL(None), "__x86_get_cpuid_feature_leaf", None):
        leaf.restype = ctypes.POINTER(ctypes.c_uint)
        return bool(leaf(0)[2] & (SSE4_2 | POPCNT) == SSE4_2 | POPCNT)
    with contextlib.suppress(OSError):
        return {"sse4_2", "popcnt"} <= set(Path("/proc/cpuinfo").read_text().split())
    return True
