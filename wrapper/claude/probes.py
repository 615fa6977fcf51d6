"""claude's own names for what `ccw doctor` has it do."""

import json
from pathlib import Path

from wrapper.claude.home import Home

SHELL, SUBAGENT, WRITE = "Bash", "Agent", "Write"
# Newer releases list this mode as `manual`, and still take the old name.
ARGUMENTS = ("--permission-mode", "default", "--allowedTools", SHELL, SUBAGENT)
STOP_FIELDS = ("prompt_id", "transcript_path", "last_assistant_message", "background_tasks")
LAST_RECORD = "turn_duration"


def transcripts(home: Home, session_id: str) -> list[Path]:
    return list(home.config.glob(f"projects/*/{session_id}.jsonl"))


def write_settings(home: Home, stop_hook: str, sandboxed: bool) -> None:
    home.config.mkdir(exist_ok=True)
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": stop_hook}]}]}
    # Where the sandbox cannot start, claude would otherwise run the commands without it.
    sandbox = {"enabled": sandboxed, "failIfUnavailable": sandboxed}
    (home.config / "settings.json").write_text(json.dumps({"hooks": hooks, "sandbox": sandbox}))
