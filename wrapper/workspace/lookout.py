"""Looks at a running session's work again and again, and does only what each change makes necessary."""

import contextlib
import select
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from wrapper.base.checkouts import checkout_of
from wrapper.base.errors import CcwError
from wrapper.protocol.changes import Work
from wrapper.workspace import readiness
from wrapper.workspace.git import commit_of
from wrapper.workspace.snapshots.album import Album
from wrapper.workspace.status import GitStatus, status_of

if TYPE_CHECKING and sys.platform == "linux":
    from wrapper.workspace.checkout_notices import CheckoutNotices


class Lookout:
    def __init__(self, album: Album, folder: Path) -> None:
        self.folder = folder
        self.descriptor: int | None = None  # It is readable after a change. None where changes go unnoticed.
        self._album = album
        self._state = album.where.path.parent
        self._status: GitStatus | None = None
        self._can_watch = True
        if sys.platform == "linux":
            self._notices: CheckoutNotices | None = None

    def has_notices(self) -> bool:
        """Whether something has changed since the last look began. It does not block."""
        descriptor = self.descriptor
        if descriptor is None:
            return False
        poll = select.poll()
        poll.register(descriptor, select.POLLIN)
        return bool(poll.poll(0))

    def look(self, *, trusts_notices: bool = True) -> Work | None:
        """It blocks. None outside a repository, and when git cannot tell."""
        if not checkout_of(self.folder):
            return None
        try:
            root = self._album.root_of(self.folder)
            may_differ = self._may_files_differ(root)
            if self._status is None or may_differ or not trusts_notices:
                self._status = status_of(root, self._state)
            readiness.remember_findings(self._album)
            return readiness.work_in(
                self._album, root, self._status, lambda: contextlib.nullcontext(self._album)
            )
        except (CcwError, OSError):
            self._status = None
            self.close()
            return None

    def close(self) -> None:
        self.descriptor = None
        if sys.platform == "linux" and self._notices:
            self._notices.close()
            self._notices = None

    def _may_files_differ(self, root: Path) -> bool:
        if sys.platform == "linux" and self._can_watch:
            from wrapper.workspace.checkout_notices import CheckoutNotices

            try:
                self._notices = self._notices or CheckoutNotices(root, self._state)
                changed = self._notices.take()
            except OSError:
                self._can_watch = False
                self.close()
                return True
            self.descriptor = self._notices.descriptor
            if changed.refs and self._status and not changed.files:
                return commit_of(root, "HEAD") != self._status.head
            return changed.files
        return True
