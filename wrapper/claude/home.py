"""Where claude keeps its files, and the answers that ccw may leave there when it runs unattended."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from wrapper.base.errors import CcwError


class Home:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        user = Path(environ.get("HOME") or os.path.expanduser("~"))
        custom = environ.get("CLAUDE_CONFIG_DIR")
        self.config = (Path(custom) if custom else user / ".claude").absolute()
        self.answers = (self.config if custom else user) / ".claude.json"
        self.sessions = self.config / "sessions"

    def holds_transcript(self, path: Path) -> bool:
        """Whoever can reach the hook listener must not get any other file streamed."""
        try:
            # A project's folder may be a link to somewhere else. The file itself may not.
            inside = path.is_relative_to(self.config / "projects") and ".." not in path.parts
            inside = inside or path.resolve().is_relative_to((self.config / "projects").resolve())
            return inside and path.suffix == ".jsonl" and not path.is_symlink()
        except (OSError, ValueError, RuntimeError):
            return False

    def pre_answer(self, folder: Path) -> None:
        """Answers onboarding, folder trust and the API-key question, keeping all else in the file."""
        target = self.answers.resolve()
        try:
            before = target.read_text(encoding="utf-8-sig") if target.exists() else ""
            answers = json.loads(before.strip() or "{}")
            unchanged = json.dumps(answers)
            answers["hasCompletedOnboarding"] = True
            project = answers.setdefault("projects", {}).setdefault(str(folder.resolve()), {})
            project["hasTrustDialogAccepted"] = True
            if key := self._environ.get("ANTHROPIC_API_KEY", "").strip()[-20:]:
                approved = answers.setdefault("customApiKeyResponses", {}).setdefault("approved", [])
                approved += [] if key in approved else [key]
            if json.dumps(answers) != unchanged:
                target.parent.mkdir(parents=True, exist_ok=True)
                draft = target.with_name(f"{target.name}.{os.getpid()}")
                draft.touch(0o600)
                draft.write_text(json.dumps(answers, indent=2))
                draft.replace(target)
        except OSError as error:
            raise CcwError(f"cannot update {target}: {error.strerror}") from None
        except (ValueError, TypeError, AttributeError):
            raise CcwError(f"cannot update {target}: it is not the JSON that claude writes") from None
