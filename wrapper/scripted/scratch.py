"""A home, a folder and an environment built from nothing, for running claude against the scripted model."""

import importlib.util
from pathlib import Path

from wrapper.claude import probes
from wrapper.claude.home import Home
from wrapper.claude.launch.unattended_answers import pre_answer

MADE_UP_KEY = "scripted-model-key-8d1f4c7a92b6e035"


def bundled_binary() -> str | None:
    """The `claude` inside the claude-agent-sdk wheel, which the `demo` extra installs."""
    spec = importlib.util.find_spec("claude_agent_sdk")
    binary = Path(spec.origin).with_name("_bundled") / "claude" if spec and spec.origin else None
    return str(binary) if binary and binary.exists() else None


def prepare(root: Path, model_url: str, *, path: str = "/usr/local/bin:/usr/bin:/bin") -> dict[str, str]:
    """Makes `home`, `work` and `tmp` under the root, and returns the environment for a ccw run in `work`."""
    for name in ("home", "work", "tmp"):
        (root / name).mkdir(parents=True, exist_ok=True)
    environ = probes.model_variables(model_url, MADE_UP_KEY) | {
        "HOME": str(root / "home"),
        "TMPDIR": str(root / "tmp"),
        "PATH": path,
        "TERM": "xterm-256color",
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        "CCW_STATE_DIR": str(root / "state"),
    }
    # Without these answers claude contacts the public API, whatever the base URL.
    pre_answer(Home(environ).answers, [root / "work"], [MADE_UP_KEY])
    return environ
