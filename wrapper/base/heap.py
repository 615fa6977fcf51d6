"""Gives freed memory back to the system, which glibc does by itself only at the top of its heap."""

import ctypes


def trim_heap() -> None:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
