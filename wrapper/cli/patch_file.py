"""`ccw run --patch`: writes the task's patch to a file."""

import contextlib
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from wrapper.base.errors import CcwError, SettingError

if TYPE_CHECKING:  # claude is launched before anything heavy is imported
    from wrapper.session.manager import Session


class PatchFile:
    def __init__(self, path: Path, *, allow_secrets: bool) -> None:
        """Make it before the turn, so that a mistake costs nothing."""
        self._path = path.absolute()
        self._allow_secrets = allow_secrets
        # A later step must never find an earlier task's patch, or take an empty file for "no change".
        self._write(b"", SettingError)
        if self._path.is_file() and not self._path.is_symlink():
            with contextlib.suppress(OSError):  # A file that is mounted into a container can only be emptied.
                self._path.unlink()

    async def write(self, session: "Session", turns: str, caller: str) -> None:
        from wrapper.base.threads import off_loop
        from wrapper.workspace.patches import note_of_release, patch_of

        try:
            patch = await session.changes.read(turns, partial(patch_of, allow_secrets=self._allow_secrets))
        except CcwError as error:
            raise CcwError(f"--patch: {error}") from None
        if patch.secrets:
            session.feed.emit([note_of_release(patch, caller)])
        await off_loop(partial(self._write, patch.content, CcwError))

    def _write(self, content: bytes, failure: type[CcwError]) -> None:
        try:
            self._path.write_bytes(content)
        except OSError as error:
            raise failure(f"--patch: cannot write {self._path}: {error.strerror}") from None
