"""Where the shield applies in what claude hands the mod: which strings are hidden, and which are restored."""

import contextlib
import os
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from wrapper.base.threads import off_loop
from wrapper.claude.mod.reports import Hide, Reveal, Verdict
from wrapper.redact.find.outputs import RevealingCall
from wrapper.redact.shield import Shield, Unrestorable
from wrapper.transcript.records.tools import MCP_PREFIX, summary

SHELLS = ("Bash", "PowerShell", "Monitor")
# Other tools keep the placeholders: they pass their input to a model or a person, as Agent does.
GIVEN_VALUES = (*SHELLS, "Edit", "MultiEdit", "Write", "NotebookEdit", "Read", "Grep", "Glob")
# Such a value means the same in a command whether it stands bare, in quotes or in a here-document.
PLAIN_TO_A_SHELL = re.compile(r"[\w@%+=:,./-]*")
MAX_COMPARED = 1 << 20

Path = tuple[str | int, ...]


async def hide(shield: Shield, report: Hide) -> Verdict:
    return await off_loop(partial(_hidden, shield, report, shield.calls.pop(report.call, None)))


def _hidden(shield: Shield, report: Hide, call: RevealingCall | None) -> Verdict:
    changes = []
    for path, text in strings_in(report.value):
        hidden = shield.hide(text, is_verbatim=report.tool == "Read" and path[0] == "result", call=call)
        if hidden != text:
            changes.append((path, hidden))
    return Verdict(changes=changes)


async def reveal(shield: Shield, report: Reveal) -> Verdict:
    tool = str(report.value.get("tool"))
    shield.calls.note(str(report.value.get("tool_use_id")), tool, summary(report.value))
    if tool not in GIVEN_VALUES and not tool.startswith(MCP_PREFIX):
        return Verdict()
    # Even a short call can have a large file searched, if it writes over one.
    return await off_loop(partial(_revealed, shield, tool, report))


def _revealed(shield: Shield, tool: str, report: Reveal) -> Verdict:
    changes = []
    for path, text in strings_in(report.value):
        if tool in SHELLS and path == ("description",):
            continue
        try:
            restored = shield.restore(text, fits=PLAIN_TO_A_SHELL if tool in SHELLS else None)
            if "redacted" in restored.lower():
                shield.check_replacement(_replaced(shield, tool, path, report.value), restored)
        except Unrestorable as error:
            return Verdict(refusal=f"ccw's shield did not run this call. {error}")
        if restored != text:
            changes.append((path, restored))
    return Verdict(changes=changes)


def _replaced(shield: Shield, tool: str, path: Path, call: dict[str, Any]) -> str:
    """The text that the string at `path` is about to take the place of, if any."""
    if (tool, path) == ("Edit", ("new_string",)):
        return shield.restore(str(call.get("old_string", "")))
    if (tool, path) == ("Write", ("content",)) and os.path.isfile(name := str(call.get("file_path"))):
        with contextlib.suppress(OSError), open(name, encoding="utf-8", errors="replace") as file:
            return file.read(MAX_COMPARED)
    return ""


def secrets_in(shield: Shield, tool_input: dict[str, Any]) -> list[str]:
    return sorted({name for _, text in strings_in(tool_input) for name, _ in shield.secrets_in(text)})


def strings_in(value: object, path: Path = ()) -> Iterator[tuple[Path, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from strings_in(item, (*path, key))
