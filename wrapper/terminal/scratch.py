"""A run's private temporary folder, which is put back if a cleaner of old files removes it."""

import contextlib
import fcntl
import os
from pathlib import Path

from wrapper.base.errors import SettingError
from wrapper.base.files import write_whole

PREFIX = "ccw-run-"


class Scratch:
    def __init__(self, parent: str = "") -> None:
        # Named here, because tempfile would fall back to the agent's own folder.
        # claude splits the path of its editor, which lives here, on white space.
        parent = parent or os.environ.get("TMPDIR", "")
        parent = os.path.abspath(parent) if parent.split() == [parent] else "/tmp"
        self.path = Path(parent, PREFIX + os.urandom(8).hex())
        self._kept: dict[Path, str] = {}
        try:
            self._held = self._make()
        except OSError as error:
            advice = "mount one there, or set TMPDIR"
            raise SettingError(
                f"cannot write in the temporary folder {parent}: {error.strerror}; {advice}"
            ) from None

    def keep(self, name: str, text: str) -> Path:
        """Writes a file that `restore` will write again. The name may have folders in it."""
        self.restore()
        path = self.path / name
        _write(path, text)
        self._kept[path] = text
        return path

    def drop(self, name: str) -> None:
        self._kept.pop(self.path / name, None)
        (self.path / name).unlink(missing_ok=True)

    def restore(self) -> None:
        """Costs one `stat` a file. Raises OSError if anyone else has taken the folder's name."""
        if not (self.path.exists() and os.path.samestat(self.path.lstat(), os.fstat(self._held))):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            gone, self._held = self._held, self._make()
            os.close(gone)
        for path, text in self._kept.items():
            if not path.exists():
                _write(path, text)

    def _make(self) -> int:
        self.path.mkdir(0o700)
        held = os.open(self.path, os.O_RDONLY)
        with contextlib.suppress(OSError):  # systemd-tmpfiles leaves a locked folder alone
            fcntl.flock(held, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return held


def _write(path: Path, text: str) -> None:
    """Whole or not at all: a reader may be running, and `restore` takes a file that exists for whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, os.fsencode(text))
