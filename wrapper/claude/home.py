"""Where claude keeps its files."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

# claude cuts a longer name and adds a hash. It resumes a conversation from any project's folder, though.
_MAX_PROJECT_NAME = 200
# It keeps the login apart from claude's other files. Set but empty, it names the default folder.
LOGIN_FOLDER = "CLAUDE_SECURESTORAGE_CONFIG_DIR"


class Home:
    def __init__(self, environ: Mapping[str, str], moved_to: str = "") -> None:
        """`moved_to` is a `CLAUDE_CONFIG_DIR` from the settings, which moves all but the answers."""
        user = Path(environ.get("HOME") or os.path.expanduser("~"))
        custom = environ.get("CLAUDE_CONFIG_DIR")
        self.config = Path(moved_to or custom or user / ".claude").absolute()
        self.answers = Path(custom or user, ".claude.json").absolute()
        self.sessions = self.config / "sessions"
        login = environ.get(LOGIN_FOLDER, self.config) or user / ".claude"
        self.credentials = Path(login, ".credentials.json").absolute()

    def transcripts(self, session_id: str) -> list[Path]:
        """A conversation has one for each project folder that it has been in."""
        return [p for p in self.config.glob(f"projects/*/{session_id}.jsonl") if self.holds_transcript(p)]

    def transcript_for(self, folder: Path, session_id: str) -> Path:
        """Where claude keeps this conversation when it works in that folder."""
        project = re.sub("[^A-Za-z0-9]", "-", str(folder.resolve()))[:_MAX_PROJECT_NAME]
        return self.config / "projects" / project / f"{session_id}.jsonl"

    def status_file(self, pid: int) -> Path:
        return self.sessions / f"{pid}.json"

    def holds_transcript(self, path: Path) -> bool:
        """Whoever can reach the hook listener must not get any other file streamed."""
        try:
            # A project's folder may be a link to somewhere else. The file itself may not.
            inside = path.is_relative_to(self.config / "projects") and ".." not in path.parts
            inside = inside or path.resolve().is_relative_to((self.config / "projects").resolve())
            return inside and path.suffix == ".jsonl" and not path.is_symlink()
        except (OSError, ValueError, RuntimeError):
            return False


def transcripts_beside(transcript: Path, session_id: str) -> list[Path]:
    """Those of a conversation in the same home as this one, whatever the variables say now."""
    return list(transcript.parent.parent.glob(f"*/{session_id}.jsonl"))


def session_id_of(transcript: str) -> str:
    return Path(transcript).stem
