"""The one question that the path harvest asks of the disk."""

import os
from collections.abc import Callable
from pathlib import Path


def exists_under(root: Path) -> Callable[[str], bool]:
    """A predicate: is this relative path a file in `root`? Links that lead out of it confirm nothing."""
    real_root = os.path.realpath(root)

    def exists(relative: str) -> bool:
        try:
            target = Path(os.path.realpath(os.path.join(real_root, relative)))
            return target.is_relative_to(real_root) and target.is_file()
        except (OSError, ValueError):
            return False

    return exists
