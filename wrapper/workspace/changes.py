"""What changed in a checkout since a session began. The checkout's index and branches are never touched."""

import contextlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from wrapper.base.errors import CcwError
from wrapper.store.folder import Baseline
from wrapper.workspace.git import GitError, ask, commit_of, git

MAX_FILE, MAX_CHARACTERS = "2m", 32 * 1024 * 1024  # a larger file is shown as binary
_PLAIN = ("--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/", "-M")
_HUNK = re.compile(r"@@ [^@]* @@")
WITHHELD = "[REDACTED:secret]"


def baseline_of(folder: Path) -> Baseline | None:
    """None outside a repository."""
    began = time.time()
    if not (root := ask(folder, "rev-parse", "--show-toplevel")):
        return None
    baseline = Baseline(folder=str(folder), root=root, commit=commit_of(folder, "HEAD"), tree="", time=began)
    if ask(folder, "status", "--porcelain", "--untracked-files=no"):
        # Edits that were there already are not the session's.
        with contextlib.suppress(GitError, OSError), _spare_index(Path(root)) as spare:
            git(Path(root), "add", "--update", env=spare)
            baseline["tree"] = git(Path(root), "write-tree", env=spare)
    return baseline


class Changes(NamedTuple):
    """Unmasked."""

    summary: str  # the commits, and with `stat` the files
    patch: str = ""
    whole_files: str = ""  # the same patch, with every line of each file

    def masked(self, mask: Callable[[str], str]) -> str:
        """A hunk can show any part of a secret that has several lines, so whole files decide what is safe."""
        sides: dict[str, list[str]] = {"-": [], "+": []}
        for line, is_content in _lines(self.whole_files):
            for mark, side in sides.items():
                if not is_content or line[0] in (mark, " "):
                    side.append(line[1:] if is_content else "")
        safe = {line for side in sides.values() for line in mask("\n".join(side)).split("\n")}
        shown = []
        for line, is_content in _lines(self.patch):
            if not is_content:  # a hunk's heading quotes some earlier line
                shown.append(hunk[0] if (hunk := _HUNK.match(line)) else mask(line))
            elif (text := line[1:]) in safe or (text := mask(text)) in safe:
                shown.append(line[0] + text)
            else:
                shown.append(line[0] + WITHHELD)
        return "\n".join(f"{part}\n" for part in (mask(self.summary), "\n".join(shown)) if part)


def changes_since(baseline: Baseline | None, folder: Path, *, stat: bool) -> Changes:
    """With no baseline, what is not committed."""
    if not (root := Path(ask(folder, "rev-parse", "--show-toplevel"))).is_absolute():
        raise CcwError(f"{folder} is {'not in a git repository' if folder.is_dir() else 'gone'}")
    head = commit_of(root, "HEAD")
    start, old_before = head, 0.0
    if baseline and baseline["root"] == str(root):
        start, old_before = (
            baseline["commit"] and (commit_of(root, baseline["commit"]) or head),
            baseline["time"],
        )
    elif baseline:  # claude has moved to a worktree of its own
        start = ask(root, "merge-base", baseline["commit"], "HEAD") or head
    base = start or git(root, "hash-object", "-t", "tree", os.devnull)
    if baseline and old_before and baseline["tree"]:  # git drops it after some weeks
        base = ask(root, "rev-parse", "--verify", f"{baseline['tree']}^{{tree}}") or base
    span = f"{start}..{head}" if start else head
    commits = head and git(
        root, "log", "--reverse", "--no-show-signature", "--format=commit %h %s", span, "--"
    )

    with _spare_index(root) as spare:
        nested = _add_new_files(root, spare, old_before)
        notes = [f"new repository {name} (its files are not shown)" for name in nested]
        commits = "\n".join(filter(None, [commits, *notes]))

        def diff(*shape: str) -> str:
            return git(
                root,
                "-c",
                f"core.bigFileThreshold={MAX_FILE}",
                "diff",
                *_PLAIN,
                *shape,
                base,
                "--",
                env=spare,
            )

        if stat:
            return Changes("\n\n".join(filter(None, [commits, diff("--stat=500", "--stat-graph-width=20")])))
        if len(whole_files := diff("--unified=100000000")) > MAX_CHARACTERS:
            raise CcwError("the changed files come to more than 32 MiB; --stat lists them")
        return Changes(commits, diff("--unified=3"), whole_files)


def _add_new_files(root: Path, spare: dict[str, str], old_before: float) -> list[str]:
    """Returns the new folders that are repositories of their own, which cannot be added."""

    def is_new(name: str) -> bool:
        with contextlib.suppress(OSError):
            return (root / name).lstat().st_ctime >= old_before
        return False

    untracked = git(root, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
    if new := [name for name in untracked if name and not name.endswith("/") and is_new(name)]:
        names = Path(spare["GIT_INDEX_FILE"]).with_name("names")
        names.write_bytes(os.fsencode("\0".join(new)))
        listed = (f"--pathspec-from-file={names}", "--pathspec-file-nul")
        git(root, "--literal-pathspecs", "add", "--intent-to-add", *listed, env=spare)
    return [name for name in untracked if name.endswith("/") and is_new(name)]


@contextlib.contextmanager
def _spare_index(root: Path) -> Iterator[dict[str, str]]:
    """The variable that makes git work on a copy of the index."""
    with tempfile.TemporaryDirectory(prefix="ccw-") as folder:
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(root / git(root, "rev-parse", "--git-path", "index"), f"{folder}/index")
        yield {"GIT_INDEX_FILE": f"{folder}/index"}


def _lines(patch: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is a file's content behind a one-character mark."""
    in_hunk = False
    for line in patch.split("\n") if patch else ():
        in_hunk = line.startswith("@@") or (in_hunk and not line.startswith("diff "))
        yield line, in_hunk and line.startswith(("+", "-", " "))
