import errno
import sys

import pytest

from tests.transcript.made import Store
from wrapper.base import portable_notices, watch


@pytest.fixture
def store():
    return Store()


@pytest.fixture(params=["inotify", "no instances", "no watches", "watchfiles"])
def wake_up(request, monkeypatch):
    """Each way of learning about a change. With inotify, no poll may cover for a missed one."""

    def used_up(*_, **__):
        raise OSError(errno.ENOSPC, "used up")

    monkeypatch.setattr(watch, "POLL_SECONDS", 0.005)
    monkeypatch.setattr(watch, "SAFETY_POLL_SECONDS", 1000)
    if request.param == "watchfiles":
        monkeypatch.setattr(portable_notices, "POLL_SECONDS", 0.1)
        monkeypatch.setattr(watch, "_system_notices", lambda: portable_notices.PortableNotices(0.005))
    elif request.param == "no instances":
        monkeypatch.setattr(watch, "_system_notices", used_up)
    elif sys.platform != "linux":
        pytest.skip("needs inotify")
    elif request.param == "no watches":
        monkeypatch.setattr("asyncinotify.Inotify.add_watch", used_up)
    return request.param
