"""claude's own names for what `ccw doctor` and `ccw demo` have it do."""

import json
from pathlib import Path
from typing import Any

from wrapper.claude.home import Home
from wrapper.transcript.records.authorship import OPENINGS

Call = dict[str, Any]  # a tool's `name` and `input`, as in the Messages API

# Newer releases list this mode as `manual`, and still take the old name.
DOCTOR_ARGUMENTS = ("--permission-mode", "default", "--allowedTools", "Bash", "Agent")
DEMO_ARGUMENTS = ("--permission-mode", "manual", "--allowedTools", "Bash", "Read", "Edit")
# How the user-role texts start that claude itself sends to the model.
OWN_OPENINGS = ("<", *OPENINGS, "Your response above was", "Your claude.ai usage limit has reset", "[Image: ")
STOP_FIELDS = ("prompt_id", "transcript_path", "last_assistant_message", "background_tasks")
LAST_RECORD = "turn_duration"


def live_arguments(command: str) -> tuple[str, ...]:
    """A real model gets one tool, and leave to run one command. claude's own prompt would cost far more."""
    return (
        *("--permission-mode", "default", "--setting-sources", "user"),
        *("--tools", "Bash", "--allowedTools", f"Bash({command})", "--disable-slash-commands"),
        *("--system-prompt", "This is a short test of a connection. Do as you are asked, and be brief."),
    )


def shell(command: str, description: str = "") -> Call:
    return {
        "name": "Bash",
        "input": {"command": command} | ({"description": description} if description else {}),
    }


def read(path: Path) -> Call:
    return {"name": "Read", "input": {"file_path": str(path)}}


def write(path: Path, content: str) -> Call:
    return {"name": "Write", "input": {"file_path": str(path), "content": content}}


def edit(path: Path, before: str, after: str) -> Call:
    return {"name": "Edit", "input": {"file_path": str(path), "old_string": before, "new_string": after}}


def subagent(prompt: str) -> Call:
    return {"name": "Agent", "input": {"description": "errand", "prompt": prompt}}


def model_variables(url: str, key: str) -> dict[str, str]:
    """With these, claude talks to the model at `url` and to nothing else."""
    return {
        "ANTHROPIC_API_KEY": key,
        "ANTHROPIC_BASE_URL": url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        "DISABLE_AUTOUPDATER": "1",
    }


def write_settings(home: Home, stop_hook: str, sandboxed: bool) -> None:
    home.config.mkdir(exist_ok=True)
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": stop_hook}]}]}
    # Where the sandbox cannot start, claude would otherwise run the commands without it.
    sandbox = {"enabled": sandboxed, "failIfUnavailable": sandboxed}
    (home.config / "settings.json").write_text(json.dumps({"hooks": hooks, "sandbox": sandbox}))
