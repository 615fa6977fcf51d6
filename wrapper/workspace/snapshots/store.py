"""A session's own git repository. It reads the user's objects, and copies those that it must not lose."""

import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from wrapper.workspace.git import git_bytes

GIT_SECONDS = 300
MAX_COPY_BYTES = 256 * 1024 * 1024  # what one snapshot may add

# With these, git runs no hook, fetches nothing, and writes an index that stands alone.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=",
    "protocol.allow=never",
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.protectNTFS=false",
    "core.looseCompression=1",
    "index.skipHash=true",
)
_OPTIONS = tuple(word for setting in _SETTINGS for word in ("-c", setting))


def quiet_git(folder: Path, *arguments: str, env: Mapping[str, str] = {}, stdin: bytes = b"") -> bytes:
    """git, with nothing of the repository's running beside it except its filters."""
    env = {"GIT_NO_LAZY_FETCH": "1", **env}
    return git_bytes(folder, *_OPTIONS, *arguments, env=env, stdin=stdin, seconds=GIT_SECONDS)


def quiet_words(folder: Path, *arguments: str) -> list[str]:
    return quiet_git(folder, *arguments).decode().split()


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.objects = self.path / "objects"
        self.lenders: dict[str, None] = {}

    def create(self, object_format: str) -> None:
        if not (self.path / "HEAD").exists():
            self.path.mkdir(0o700, exist_ok=True)
            self.git("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")

    def borrow_from(self, object_folders: Iterable[str]) -> None:
        # The dictionary is replaced, not changed, because another thread may be reading it.
        self.lenders = self.lenders | dict.fromkeys(object_folders)

    def object_variables(self) -> dict[str, str]:
        """With these, git writes its objects here, and reads those of the user's repositories too."""
        lenders = (_quoted(folder) for folder in self.lenders if os.path.isdir(folder))
        return {
            "GIT_OBJECT_DIRECTORY": str(self.objects),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(lenders),
        }

    def git(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> bytes:
        """None of the user's settings or attributes apply here, so none can change a diff."""
        own = {
            "GIT_DIR": str(self.path),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_COUNT": "0",
            "GIT_ATTR_NOSYSTEM": "1",
        }
        env = self.object_variables() | own | dict(env)
        return quiet_git(
            self.path, "-c", f"core.attributesFile={os.devnull}", *arguments, env=env, stdin=stdin
        )

    def word(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> str:
        return self.git(*arguments, stdin=stdin, env=env).decode().strip()

    def empty_tree(self) -> str:
        return self.word("mktree")

    def sizes(self, objects: Iterable[str], *, borrowed: bool = True) -> dict[str, int]:
        """The size of each of these that can be read."""
        env = {} if borrowed else {"GIT_ALTERNATE_OBJECT_DIRECTORIES": ""}
        shape = "--batch-check=%(objectname) %(objectsize)"
        answers = self.word("cat-file", "--buffer", shape, stdin=_lines(objects), env=env)
        pairs = (line.split() for line in answers.splitlines())
        return {name: int(size) for name, size in pairs if size != "missing"}

    def read(self, blobs: Iterable[str]) -> dict[str, bytes]:
        """The content of each of these that can be read."""
        output = self.git("cat-file", "--buffer", "--batch", stdin=_lines(set(blobs)))
        contents = {}
        position = 0
        while position < len(output):
            end = output.index(b"\n", position)
            name, *facts = output[position:end].decode().split()
            position = end + 1
            if facts != ["missing"]:
                size = int(facts[1])
                contents[name] = output[position : position + size]
                position += size + 1
        return contents

    def keep(self, objects: Iterable[str]) -> None:
        """Copies those that are only borrowed, since the user's `git gc` may delete them.

        Past the limit, the largest stay borrowed.
        """
        wanted = set(objects)
        borrowed = wanted - self.sizes(wanted, borrowed=False).keys()
        if not borrowed:
            return
        sizes = self.sizes(borrowed)
        copied = []
        room = MAX_COPY_BYTES
        for name in sorted(sizes, key=sizes.__getitem__):
            room -= sizes[name]
            if room < 0:
                break
            copied.append(name)
        self._pack(copied)

    def keep_whole(self, tree: str) -> None:
        self.keep(self._objects_of([tree]))

    def keep_only(self, trees: Iterable[str]) -> None:
        """Deletes every object that these trees do not need."""
        packs = self.objects / "pack"
        old_files = list(packs.glob("pack-*"))
        needed = self.sizes(self._objects_of(self.sizes(trees)), borrowed=False)
        new_pack = f"pack-{self._pack(needed)}"
        for file in old_files:
            if file.stem != new_pack:
                file.unlink()
        for folder in self.objects.glob("??"):
            shutil.rmtree(folder)

    def bytes_on_disk(self) -> int:
        counts = dict(line.split(": ", 1) for line in self.word("count-objects", "-v").splitlines())
        return (int(counts["size"]) + int(counts["size-pack"])) * 1024

    def _objects_of(self, trees: Iterable[str]) -> list[str]:
        # A partial clone lacks the files outside its sparse checkout.
        options = ("--objects", "--no-object-names", "--missing=allow-any", "--stdin")
        return self.word("rev-list", *options, stdin=_lines(trees)).split()

    def _pack(self, objects: Iterable[str]) -> str:
        names = _lines(objects)
        if not names:
            return ""
        return self.word(
            "pack-objects", "--quiet", "--window=0", str(self.objects / "pack/pack"), stdin=names
        )


def _lines(names: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()


def _quoted(path: str) -> str:
    """In git's list of paths, one with a colon must be quoted."""
    escaped = path.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'
