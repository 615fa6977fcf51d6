"""What an agent has changed in the files, as a turn and `GET /v1/diff?format=json` show it."""

from typing import Literal

from msgspec import Struct, field

FileStatus = Literal["added", "modified", "deleted", "renamed"]


class ChangedFile(Struct, frozen=True, omit_defaults=True):
    path: str  # from the repository's root
    status: FileStatus
    added: int  # lines
    removed: int
    old_path: str = field(default="", name="from")  # of a renamed file
    binary: bool = False
    omitted: bool = False  # too large to keep, or unreadable, so that no patch can hold it


class FileDiff(Struct, kw_only=True, rename="camel"):
    path: str
    status: FileStatus
    added: int
    removed: int
    old_path: str = field(default="", name="from")
    binary: bool = False
    omitted: bool = False
    old_mode: str = ""  # git's, such as 100755 or 120000 for a link. Empty where there is no file.
    new_mode: str = ""
    uncommitted: bool = False
    large: bool = False  # its lines are not shown, though a patch has them
    masked: bool = False
    header: str = ""  # git's lines before the first hunk
    hunks: str = ""


class Commit(Struct, frozen=True):
    id: str
    subject: str


class Diff(Struct, kw_only=True):
    base: str = ""  # the ref that a worktree is compared with
    commits: list[Commit] = []
    files: list[FileDiff] = []
    added: int = 0
    removed: int = 0
    truncated: bool = False  # past the size limit, the files are listed without their lines


class Work(Struct, frozen=True, omit_defaults=True):
    """Whether the work is ready to merge."""

    base: str  # the ref that a worktree is compared with. Empty without a worktree.
    commits: int  # that the base lacks. Without a worktree, those that the agent made.
    uncommitted: int  # files
    conflicts: list[str] | None  # if all were committed and merged into the base. None if git cannot tell.
    verified: bool | None  # None unless the check has run on exactly these files
    stale: bool = False  # something has changed since, and the next look is not done yet


class DiffQuery(Struct, frozen=True, omit_defaults=True):
    """`turn` is a number, 8 or more characters of an id, or `last`. `..` after it adds the later turns."""

    turn: str = ""
    stat: bool = False
    format: Literal["text", "json"] = "text"


class PatchQuery(Struct, frozen=True, omit_defaults=True, rename="camel"):
    turn: str = ""
    allow_secrets: bool = False
