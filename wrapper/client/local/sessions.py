"""Finds the sessions on this machine by name."""

import fcntl
import os

from wrapper.base.errors import CcwError, SettingError
from wrapper.config.settings import Settings
from wrapper.store import removed
from wrapper.store.folder import NAME, SessionDir, state_root


def known_sessions(settings: Settings) -> list[SessionDir]:
    """Every session folder under the state root, dead ones too, sorted by name."""
    root = state_root(settings.state_dir)
    try:
        names = sorted(entry.name for entry in root.iterdir() if NAME.fullmatch(entry.name))
        return [SessionDir(root, name) for name in names if os.path.exists(root / name / "lock")]
    except FileNotFoundError:
        return []
    except OSError as error:
        raise SettingError(f"CCW_STATE_DIR: cannot read {root}: {error.strerror}") from None


def is_running(where: SessionDir) -> bool:
    """True for a hung session too. A ccw has its socket only while it holds the lock, or after a kill."""
    return os.path.exists(where.socket) and holds_name(where)


def holds_name(where: SessionDir) -> bool:
    """Whether a ccw process has the name. It lets go only as it exits."""
    try:
        with open(where.path / "lock", "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def choose(settings: Settings, name: str | None, *, may_have_ended: bool = False) -> SessionDir:
    """The session of that name, or with no name the only one that runs."""
    known = known_sessions(settings)
    if named := next((where for where in known if where.name == name), None):
        return named
    running = [where for where in known if is_running(where)]
    listed = ", ".join(where.name for where in running)
    if name and name.startswith("claude:"):
        raise SettingError(
            f"{name!r} is a plain claude, which only `ccw ls`, `watch` and `start --from` take"
        )
    if name is not None:
        refuse_removed(settings, name)
        ended = ", ".join(where.name for where in known if where not in running)
        others = f"; running: {listed}" * bool(listed) + f"; ended: {ended}" * bool(ended)
        raise SettingError(f"there is no session named {name!r}{others}")
    if may_have_ended and not running and known:
        if len(known) == 1:
            return known[0]
        raise SettingError(f"no session is running; name one of {', '.join(where.name for where in known)}")
    if not running:
        raise CcwError("no session is running; start one with `ccw start`")
    if len(running) > 1:
        raise SettingError(f"several sessions are running; name one of {listed}")
    return running[0]


def refuse_removed(settings: Settings, name: str) -> None:
    if any(journal.name == name for journal in removed.journals(state_root(settings.state_dir))):
        raise SettingError(f"{name} was removed, so only `ccw log` and `ccw cost` know it")
