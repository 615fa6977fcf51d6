"""Opens the page without putting its token on a command line, which every user of the machine can read."""

import contextlib
import os
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from pathlib import Path

from wrapper.base.errors import SettingError


def is_available() -> bool:
    """Without a display, `webbrowser` would start a text browser, and those cannot run the page."""
    return sys.platform == "darwin" or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))


@contextlib.contextmanager
def opened(link: str) -> Iterator[None]:
    """The browser is given an owner-only file that leads to the link."""
    try:
        folder = tempfile.TemporaryDirectory(prefix="ccw-ui-", dir=os.environ.get("TMPDIR") or "/tmp")
    except OSError as error:
        raise SettingError(f"cannot write in the temporary folder: {error.strerror}; use --no-open") from None
    with folder:
        file = Path(folder.name, "open.html").absolute()
        file.touch(0o600)
        file.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={link}">')
        # Some browsers' commands return only when the browser quits.
        threading.Thread(target=webbrowser.open, args=(file.as_uri(),), daemon=True).start()
        yield
