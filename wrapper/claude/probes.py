"""claude's own names for what `ccw doctor` has it do."""

import json

from wrapper.claude.home import Home

SHELL, SUBAGENT, WRITE = "Bash", "Agent", "Write"
# Newer releases list this mode as `manual`, and still take the old name.
ARGUMENTS = ("--permission-mode", "default", "--allowedTools", SHELL, SUBAGENT)
STOP_FIELDS = ("prompt_id", "transcript_path", "last_assistant_message", "background_tasks")
LAST_RECORD = "turn_duration"


def add_stop_hook(home: Home, command: str) -> None:
    home.config.mkdir(exist_ok=True)
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}
    (home.config / "settings.json").write_text(json.dumps({"hooks": hooks}))
