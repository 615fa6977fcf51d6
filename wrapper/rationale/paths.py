"""Which files a session worked on. The one part that selects from tool input: it emits paths only."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from wrapper.transcript.records import tool_inputs

HARVESTED_PATH_EXTENSIONS = tuple(
    f".{extension}"
    for family in (
        "py pyi ipynb js jsx mjs cjs ts tsx mts cts vue svelte astro html css scss sass less",
        "go rs c h cc cpp cxx hpp m mm swift java kt kts scala cs fs rb php ex exs heex erl hs ml clj",
        "dart lua pl r jl zig sh bash zsh ps1 sql graphql proto tf nix gradle cmake mk",
        "json jsonc yaml yml toml ini cfg xml md mdx rst txt",
    )
    for extension in family.split()
)

MAX_NAMED_PATHS = 10_000
MAX_PATH_LENGTH = 1024
MAX_SHELL_TOKENS = 200
MAX_SHELL_TOKEN_LENGTH = 200

_PATH_FIELDS = (*tool_inputs.PATH_FIELDS, "cwd")  # Cursor's tools use the same names.
_SKIPPED_FOLDERS = frozenset({".git", "node_modules"})
# Home folders, variables, UNC paths, drives and URLs; backslashes, globs, and what no file name holds.
_NOT_A_REPO_PATH = re.compile(
    r"^(?:[~$%\s]|//|[A-Za-z][\w+.-]*:)|[\\*\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]"
)
_WORD = re.compile(r"""[^\s'"`;|&<>(),=]+""")
_PATCH_HEADER = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\r\n]+)", re.MULTILINE)


class PathHarvest:
    """Collects repo-relative paths from tool calls, in bounded memory.

    A word of a shell command may be anything, so it counts only if `exists` confirms it. That is asked in
    `paths()`, after the commands have run, and with a repo-relative path.
    """

    def __init__(
        self, repo_root: str | os.PathLike[str] | None, *, exists: Callable[[str], bool] | None = None
    ) -> None:
        root = os.fspath(repo_root or "")
        self._prefix = posixpath.normpath(root).rstrip("/") + "/" if root.startswith("/") else None
        self._exists = exists
        self._named: dict[str, None] = {}
        self._tokens: dict[str, None] = {}

    def add(self, tool: str, tool_input: Mapping[str, Any]) -> None:
        folder = tool_input.get("workdir") or tool_input.get("cwd")
        folder = folder if isinstance(folder, str) else ""
        for field in _PATH_FIELDS:
            if isinstance(value := tool_input.get(field), str):
                self._add_named(value)
        if tool == "apply_patch" and isinstance(patch := tool_input.get("input"), str):
            for header in _PATCH_HEADER.finditer(patch):
                self._add_named(header[1])
        if self._exists is not None and (
            command := tool_input.get(tool_inputs.COMMAND) or tool_input.get("cmd")
        ):
            for token in _shell_tokens(command):
                if len(self._tokens) >= MAX_SHELL_TOKENS:
                    break
                self._add_token(token, folder)

    def paths(self) -> list[str]:
        return sorted([*self._named, *filter(self._exists, self._tokens.keys() - self._named)])

    def _add_named(self, value: str) -> None:
        if len(self._named) < MAX_NAMED_PATHS and (path := self._relative(value)):
            self._named[path] = None

    def _add_token(self, token: str, folder: str) -> None:
        if len(token) > MAX_SHELL_TOKEN_LENGTH or not token.endswith(HARVESTED_PATH_EXTENSIONS):
            return
        if token.startswith(("-", "../")) or _NOT_A_REPO_PATH.search(token):
            return
        # With no root, an absolute working folder says nothing: the token is tried as it stands.
        if self._prefix or not folder.startswith("/"):
            token = posixpath.join(folder, token)
        path = self._relative(token)
        if path and _SKIPPED_FOLDERS.isdisjoint(path.split("/")):
            self._tokens[path] = None

    def _relative(self, value: str) -> str | None:
        if len(value) > MAX_PATH_LENGTH or _NOT_A_REPO_PATH.search(value):
            return None
        path = posixpath.normpath(value)
        if path.startswith("/"):
            if self._prefix is None or not path.startswith(self._prefix):
                return None
            path = path.removeprefix(self._prefix)
        return None if path.partition("/")[0] in ("", ".", "..", "~") else path


def _shell_tokens(command: object) -> Iterator[str]:
    """The dotted words of a command or argv. Quotes join nothing, as they may hold a whole command."""
    for part in command if isinstance(command, list) else [command]:
        if isinstance(part, str):
            yield from [word for word in _WORD.findall(part) if "." in word]
