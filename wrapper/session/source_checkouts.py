"""Keeps a session that began with `--from` out of the checkouts whose paths fill its conversation."""

import os
from pathlib import Path

from wrapper.claude.home import Home
from wrapper.claude.hooks import payloads
from wrapper.store.folder import SessionDir
from wrapper.transcript.records.tools import edited_file


class SourceCheckouts:
    def __init__(self, where: SessionDir, home: Home) -> None:
        self._sources = [Path(root) for root in where.read_recipe().get("source_checkouts", [])]
        self._worktree = where.worktree.resolve()
        self._allowed = (self._worktree, home.config.resolve())  # Either can lie inside a source.

    def answer(self, payload: payloads.Payload) -> bytes:
        """The answer to this hook, if it concerns them."""
        if not self._sources:
            return b""
        if payload.loads_history:  # A compaction would drop a note that was given only once.
            return payloads.add_context(payload, self._note())
        if payload.precedes_tool and self._is_in_a_source(payload):
            return payloads.deny_before_tool(f"ccw did not run this call. {self._note()}")
        return b""

    def _is_in_a_source(self, call: payloads.Payload) -> bool:
        name = edited_file(call.tool_name, call.tool_input)
        if not name or "\0" in name:
            return False
        file = Path(os.path.realpath(Path(call.folder, os.path.expanduser(name))))
        return any(map(file.is_relative_to, self._sources)) and not any(
            map(file.is_relative_to, self._allowed)
        )

    def _note(self) -> str:
        sources = " and ".join(map(str, self._sources))
        return (
            f"This conversation was copied from a session that worked in {sources}. "
            f"You work in {self._worktree}, a separate git worktree with its own branch and its own copy of "
            f"the files. Wherever an earlier message names a path in {sources}, use the same file in "
            f"{self._worktree} instead, also in shell commands. Do not change anything in {sources}: "
            "other work goes on there. Commands that the other session left running are not yours."
        )
