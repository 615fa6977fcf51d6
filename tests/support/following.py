import errno
import sys

import pytest

from tests.transcript.made import Store
from wrapper.base import watch


@pytest.fixture
def store():
    return Store()


@pytest.fixture(params=["inotify", "no instances", "no watches"])
def wake_up(request, monkeypatch):
    """Each way of learning about a change. With inotify, no poll may cover for a missed one."""

    def used_up(*_, **__):
        raise OSError(errno.ENOSPC, "used up")

    monkeypatch.setattr(watch, "POLL_SECONDS", 0.005)
    monkeypatch.setattr(watch, "SAFETY_POLL_SECONDS", 1000)
    if sys.platform == "linux" and request.param == "no instances":
        monkeypatch.setattr(watch, "Inotify", used_up)
    elif sys.platform == "linux" and request.param == "no watches":
        monkeypatch.setattr(watch.Inotify, "add_watch", used_up)
