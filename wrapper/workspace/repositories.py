"""Finds the repositories inside a folder, and the commits that only one of them has."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from wrapper.base.checkouts import private_folder, shared_folder
from wrapper.workspace.git import ask, git_bytes

# How git's reflog begins an entry that moved HEAD to a commit without making it.
_ONLY_VISITED = ("clone:", "checkout:", "reset:")


@dataclass
class Contents:
    """What git keeps in a folder and below it, whether it is ignored or not."""

    checkouts: list[Path] = field(default_factory=list)  # parents first
    bare: list[Path] = field(default_factory=list)


def contents_of(folder: Path) -> Contents:
    found = Contents()
    for name, folders, files in os.walk(folder):
        place = Path(name)
        if "HEAD" in files and is_repository(place):
            # A repository that is committed as test data is safe with the commit that holds it.
            if not ask(place.parent, "--literal-pathspecs", "ls-files", "--", f"{place.name}/HEAD"):
                found.bare.append(place)
            folders.clear()
        elif (".git" in folders or ".git" in files) and _is_checkout(place):
            found.checkouts.append(place)
        folders[:] = sorted(set(folders) - {".git"})
    return found


def _is_checkout(folder: Path) -> bool:
    """Some tools leave an empty `.git` in their caches, to keep git out of them."""
    link = folder / ".git"
    if link.is_file():
        return link.read_bytes().startswith(b"gitdir:")
    return is_repository(link)


def is_repository(folder: Path) -> bool:
    return all(os.path.exists(folder / name) for name in ("HEAD", "objects", "refs"))


def is_linked(checkout: Path) -> bool:
    """Whether `git worktree add` made it, so that its branches and stashes are kept elsewhere."""
    return (private_folder(checkout) / "commondir").exists()


def own_repositories(folder: Path, contents: Contents) -> dict[Path, Path]:
    """The repositories that go when the folder does: git's folder of each, and its place for a person."""
    found = {bare: bare for bare in contents.bare}
    for checkout in contents.checkouts:
        if (checkout / ".git").is_dir() and not (checkout / ".git").is_symlink():
            found[shared_folder(checkout)] = checkout
    return {repository: place for repository, place in found.items() if place != folder}


def submodules_of(repository: Path) -> Iterator[Path]:
    """git's folder of each submodule at any depth, parents first, also of those that are not checked out."""
    for name, folders, _ in os.walk(repository / "modules"):
        if is_repository(Path(name)):
            yield Path(name)
            folders[:] = ["modules"] if "modules" in folders else []


def in_repository(repository: Path, *arguments: str, stdin: str = "", borrowing: Path | None = None) -> str:
    """Runs git on its own folder alone. A submodule's settings name a checkout, which may be gone."""
    env = {"GIT_DIR": str(repository), "GIT_WORK_TREE": str(repository)}
    if borrowing:
        # The quotes keep a colon in the path from being read as a separator.
        env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = json.dumps(str(borrowing / "objects"), ensure_ascii=False)
    output = git_bytes(repository, *arguments, env=env, stdin=os.fsencode(stdin))
    return os.fsdecode(output).removesuffix("\n")


@dataclass
class Unpushed:
    """The commits of one repository that no remote has."""

    commits: int  # on a branch, a tag or HEAD
    stashes: int
    tips: dict[str, str]  # each commit that leads to them, and the name of its branch, tag or stash
    left_behind: list[str]  # only the reflog has these, but a parent's commit may point at one

    def exists(self) -> bool:
        return bool(self.tips or self.left_behind)


def unsaved_in(repository: Path, twin: Path | None = None) -> Unpushed:
    """What the `twin` has is saved too. That is the main checkout's copy of the same submodule."""
    reflog = _reflog(repository)
    made_here = [commit for commit, action in reflog if not action.startswith(_ONLY_VISITED)]
    is_clone = bool(reflog) and reflog[-1][1].startswith("clone:")
    saved: list[str] = []
    named: dict[str, str] = {}
    stashes: dict[str, str] = {}
    for commit, ref in _refs(repository):
        if ref.startswith("refs/remotes/"):
            saved.append(commit)
        elif ref == "refs/stash":
            entries = in_repository(repository, "rev-list", "--walk-reflogs", ref, "--").split() or [commit]
            stashes = {entry: f"stash-{number}" for number, entry in enumerate(entries)}
        elif is_clone and commit not in made_here and _may_be_fetched(repository, ref):
            saved.append(commit)
        else:
            named.setdefault(commit, ref.split("/", 2)[-1])
    if twin and not is_repository(twin):
        twin = None
    if twin:
        saved += [commit for commit, _ in _refs(twin)]

    def beyond(tips: list[str], known: list[str]) -> set[str]:
        revisions = "".join(f"{line}\n" for line in [*tips, *(f"^{commit}" for commit in known)])
        return set(in_repository(repository, "rev-list", "--stdin", stdin=revisions, borrowing=twin).split())

    commits = beyond(list(named), saved) if named else set()
    tips = {commit: name for commit, name in named.items() if commit in commits} | stashes
    dropped = beyond(made_here, [*saved, *tips]) if made_here else set()
    left_behind = [commit for commit in dict.fromkeys(made_here) if commit in dropped]
    return Unpushed(len(commits), len(stashes), tips, left_behind)


def _may_be_fetched(repository: Path, ref: str) -> bool:
    """A remote's tag, and the commit that a submodule is pinned to, can be on none of its branches."""
    if ref == "HEAD":
        return not in_repository(repository, "branch", "--show-current")
    return ref.startswith("refs/tags/")


def _refs(repository: Path) -> list[tuple[str, str]]:
    """The commit and the name of each ref, and last those of HEAD."""
    shape = "%(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end) %(refname)"
    lines = in_repository(repository, "for-each-ref", f"--format={shape}").splitlines()
    if head := _head(repository):
        lines.append(f"{head} HEAD")
    return [_first_word_and_rest(line) for line in lines]


def _head(repository: Path) -> str:
    return in_repository(repository, "rev-list", "--ignore-missing", "--max-count=1", "HEAD", "--")


def _reflog(repository: Path) -> list[tuple[str, str]]:
    """Each commit that HEAD has been at and how it got there, newest first."""
    if not _head(repository):
        return []
    options = ("--walk-reflogs", "--no-show-signature", "--format=%H %gs")
    listed = in_repository(repository, "log", *options, "HEAD", "--")
    return [_first_word_and_rest(line) for line in listed.split("\n") if line]


def _first_word_and_rest(line: str) -> tuple[str, str]:
    word, _, rest = line.partition(" ")
    return word, rest
