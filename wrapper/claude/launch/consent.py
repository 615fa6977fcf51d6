"""What a project asks consent for at claude's boot: MCP servers, and imports from outside its folder.

With nobody there to ask, ccw leaves off whatever the operator has not already allowed.
"""

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wrapper.base.checkouts import main_checkout
from wrapper.claude.launch.unattended_answers import IMPORTS_ALLOWED
from wrapper.claude.settings import ClaudeSettings, read

SERVERS_ON, SERVERS_OFF = "enabledMcpjsonServers", "disabledMcpjsonServers"
ALL_SERVERS_ON = "enableAllProjectMcpServers"
DIALOG = re.compile(r"Allow external CLAUDE\.md file imports\?|[Nn]ew MCP servers? found")
_CODE = re.compile(r"(`+).*?\1", re.DOTALL)
_IMPORT = re.compile(r"(?:^|(?<=[\s*_]))@((?:\\ |[^\s#*])+)")


class Withheld:
    def __init__(self, settings: ClaudeSettings, folder: Path) -> None:
        self._answers = settings.home.answers
        self.project = main_checkout(folder.resolve())  # claude files its answers under this path
        # From a subfolder or a worktree, claude also asks whether to trust the repository.
        is_theirs = self.project != Path.home() and self.project.stat().st_uid == folder.stat().st_uid
        self.trusted = [folder, self.project] if is_theirs else [folder]
        answered = _section(_section(read("user", self._answers).values, "projects"), str(self.project))
        self.servers: list[str] = []
        self.imports: list[Path] = []
        if "project" in settings.sources:
            decisions = [answered, *(layer.values for layer in settings.layers)]
            self.servers = _undecided_servers(folder, decisions)
        if not answered.get(IMPORTS_ALLOWED):
            self.imports = _outside_imports(folder.resolve(), settings.sources)

    def notices(self) -> list[str]:
        """What is left off, and how to allow it."""
        notices = []
        if self.servers:
            notices.append(
                f"the MCP servers of .mcp.json that nobody has allowed stay off: {', '.join(self.servers)}. "
                f'To allow one, list it under "{SERVERS_ON}" in claude\'s settings or --settings'
            )
        if self.imports:
            notices.append(
                f"CLAUDE.md's imports from outside the folder stay off: {', '.join(map(str, self.imports))}. "
                f'To allow them, set projects["{self.project}"].{IMPORTS_ALLOWED} to true in {self._answers}'
            )
        return notices


def _undecided_servers(folder: Path, decisions: list[dict[str, Any]]) -> list[str]:
    if [values[ALL_SERVERS_ON] for values in decisions if ALL_SERVERS_ON in values][-1:] == [True]:
        return []
    lists = [values.get(key) for values in decisions for key in (SERVERS_ON, SERVERS_OFF)]
    decided = [name for names in lists if isinstance(names, list) for name in names]
    files = [read("project", place / ".mcp.json").values for place in (folder, *folder.parents)]
    return sorted({name for file in files for name in _section(file, "mcpServers") if name not in decided})


def _instructions(folder: Path, sources: Sequence[str]) -> list[Path]:
    """The project's files. The person's own may import what they like."""
    files = []
    for place in (folder, *folder.parents):
        if "local" in sources:
            files.append(place / "CLAUDE.local.md")
        if "project" in sources:
            files.append(place / "CLAUDE.md")
            if place != Path.home():
                files += [place / ".claude/CLAUDE.md", *place.glob(".claude/rules/**/*.md")]
    return files


def _outside_imports(folder: Path, sources: Sequence[str]) -> list[Path]:
    waiting = _instructions(folder, sources)
    seen = set(waiting)
    outside: list[Path] = []
    while waiting:
        file = waiting.pop()
        with contextlib.suppress(OSError, ValueError):
            text = file.read_text(errors="replace") if file.is_file() else ""
            for name in _IMPORT.findall(_CODE.sub("", text)):
                path = Path(os.path.realpath(file.parent / os.path.expanduser(name.replace("\\ ", " "))))
                if path not in seen and os.path.isfile(path):
                    seen.add(path)
                    (waiting if path.is_relative_to(folder) else outside).append(path)
    return sorted(outside)


def _section(values: dict[str, Any], name: str) -> dict[str, Any]:
    found = values.get(name)
    return found if isinstance(found, dict) else {}
