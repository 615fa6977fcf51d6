"""The answers that ccw leaves in claude's `.claude.json` when it runs unattended."""

import contextlib
import json
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from wrapper.base.errors import CcwError
from wrapper.base.files import write_whole

IMPORTS_ALLOWED = "hasClaudeMdExternalIncludesApproved"
IMPORTS_ASKED = "hasClaudeMdExternalIncludesWarningShown"
AUTO_MODE_OFFERED = "hasSeenAutoDefaultNudge"
STALE_LOCK_SECONDS = 10  # as claude has it
RETRY_SECONDS = 0.01


def pre_answer(
    file: Path, trusted: Iterable[Path], keys: Iterable[str], *, no_imports_in: Path | None = None
) -> None:
    """Answers claude's opening questions, keeping all else in the file."""
    target = file.resolve()

    def updated() -> str:
        """Empty when the file has every answer."""
        before = target.read_text(encoding="utf-8-sig") if target.exists() else ""
        answers = json.loads(before.strip() or "{}")
        unchanged = json.dumps(answers)
        answers["hasCompletedOnboarding"] = True
        answers[AUTO_MODE_OFFERED] = True
        projects = answers.setdefault("projects", {})
        for folder in trusted:
            projects.setdefault(str(folder.resolve()), {})["hasTrustDialogAccepted"] = True
        if no_imports_in:
            projects.setdefault(str(no_imports_in), {})[IMPORTS_ASKED] = True
        for key in filter(None, (key.strip()[-20:] for key in keys)):
            approved = answers.setdefault("customApiKeyResponses", {}).setdefault("approved", [])
            approved += [] if key in approved else [key]
        return "" if json.dumps(answers) == unchanged else json.dumps(answers, indent=2)

    try:
        if updated():
            target.parent.mkdir(parents=True, exist_ok=True)
            with _locked(file):
                if text := updated():
                    write_whole(target, text.encode())
    except OSError as error:
        raise CcwError(f"cannot update {target}: {error.strerror}") from None
    except (ValueError, TypeError, AttributeError):
        raise CcwError(f"cannot update {target}: it is not the JSON that claude writes") from None


@contextlib.contextmanager
def _locked(file: Path) -> Iterator[None]:
    """claude's own lock, a folder beside the file, so that neither it nor another ccw loses an update."""
    lock = file.with_name(f"{file.name}.lock")
    while True:
        try:
            lock.mkdir()
            break
        except FileExistsError:
            with contextlib.suppress(FileNotFoundError):
                if abs(time.time() - lock.lstat().st_mtime) > STALE_LOCK_SECONDS:
                    lock.rmdir()
            time.sleep(RETRY_SECONDS)
    try:
        yield
    finally:
        with contextlib.suppress(FileNotFoundError):
            lock.rmdir()
