"""What happens when memory runs out on Linux: whom the kernel kills, and how ccw learns of it."""

import contextlib
import re
from pathlib import Path

# A line of shell, after which the kernel kills that shell's commands before it kills claude or ccw.
# Anyone may raise this score. Where there is no such file, the line does nothing.
DIE_FIRST = "{ echo 1000 > /proc/self/oom_score_adj; } 2>/dev/null || :"


class MemoryKills:
    """Counts the processes of ccw's cgroup, such as its container, that were killed for lack of memory."""

    def __init__(self, root: Path = Path("/")) -> None:
        self._file = next((file for file in _counter_files(root) if file.exists()), None)
        self._seen = self._total()

    def new(self) -> int:
        """Those since the last call."""
        total = self._total()
        count = total - self._seen
        self._seen = total
        return max(count, 0)

    def _total(self) -> int:
        with contextlib.suppress(OSError):
            found = self._file and re.search(r"^oom_kill (\d+)$", self._file.read_text(), re.MULTILINE)
            if found:
                return int(found[1])
        return 0


def _counter_files(root: Path) -> list[Path]:
    try:
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return []
    cgroups = root / "sys/fs/cgroup"
    files = []
    for line in lines:
        _, controllers, path = line.split(":", 2)
        # A container can have its own cgroup mounted at the top, and still be told the path from outside.
        places = (path.lstrip("/"), "")
        if "memory" in controllers.split(","):
            files += [cgroups / "memory" / place / "memory.oom_control" for place in places]
        elif not controllers:  # cgroup v2
            files += [cgroups / place / "memory.events" for place in places]
    return files
