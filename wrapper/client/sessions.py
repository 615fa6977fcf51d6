"""Finds the sessions on this machine by name."""

import os

from wrapper.config import Settings
from wrapper.errors import SettingError
from wrapper.state import NAME, SessionDir, state_root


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
