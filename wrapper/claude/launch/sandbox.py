"""Keeps a sandbox that was asked for from being silently absent. claude alone would go on without it."""

import os
import shutil
import sys
from typing import Any

from wrapper.base.errors import SettingError
from wrapper.claude.settings import ClaudeSettings

# What the sandbox needs on Linux: each package, its program, and the setting that can say where that is.
PROGRAMS = (("bubblewrap", "bwrap", "bwrapPath"), ("socat", "socat", "socatPath"))
STRICT = "failIfUnavailable"


def check(settings: ClaudeSettings) -> str:
    """Raises SettingError if the sandbox cannot work. Returns a warning where the user has allowed that."""
    missing = " and ".join(_missing(settings))
    if not missing:
        return ""
    problem = f"claude's settings turn its sandbox on, but {missing} cannot be found"
    if settings.value("sandbox", STRICT) is False:
        return f"{problem}, so commands run unconfined"
    raise SettingError(
        f"{problem}, and commands would run unconfined. Install {missing}, "
        f"or set sandbox.{STRICT} to false to allow that"
    )


def own_settings(settings: ClaudeSettings) -> dict[str, Any]:
    """Makes claude itself refuse when its sandbox fails for a reason that `check` cannot see."""
    if _is_on(settings) and settings.value("sandbox", STRICT) is None:
        return {"sandbox": {STRICT: True}}
    return {}


def _is_on(settings: ClaudeSettings) -> bool:
    return settings.value("sandbox", "enabled") is True


def _missing(settings: ClaudeSettings) -> list[str]:
    if sys.platform != "linux" or not _is_on(settings):
        return []
    platforms = settings.value("sandbox", "enabledPlatforms")
    if isinstance(platforms, list) and "linux" not in platforms:
        return []
    _, search_path = settings.variable("PATH")
    missing = []
    for package, program, setting in PROGRAMS:
        wanted = os.path.expanduser(str(settings.value("sandbox", setting) or program))
        if not shutil.which(wanted, path=search_path or None):
            missing.append(package)
    return missing
