"""Tries a patch out before it is given to anyone. There are trees that `git apply` cannot make."""

import tempfile

from wrapper.workspace.diffs import text_of
from wrapper.workspace.git import GitError
from wrapper.workspace.snapshots import trees
from wrapper.workspace.snapshots.store import Store


class NotExact(Exception):
    """Says why no patch gives the change. That is not masked."""


def try_out(store: Store, patch: bytes, start: str, end: str) -> None:
    if not patch:
        return
    with tempfile.TemporaryDirectory(dir=store.path) as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        store.git("read-tree", start, env=env)
        try:
            # That setting is git's default, with which it refuses names such as `git~1`.
            options = ("-c", "core.protectNTFS=true", "apply", "--cached", "--whitespace=nowarn")
            store.git(*options, stdin=patch, env=env)
        except GitError as error:
            raise NotExact(f"git would not apply it ({error})") from None
        if store.word("write-tree", "--missing-ok", env=env) != end:
            raise NotExact("git would make other files of it")
    _refuse_a_folder_for_a_loop(store, start, end)


def _refuse_a_folder_for_a_loop(store: Store, start: str, end: str) -> None:
    """In a working tree, git looks for a new file through the link that its folder is to replace."""
    found = trees.differences(store, start, end, "-t")
    links = [each.path for each in found if each.old and each.old.mode == trees.LINK_MODE and not each.new]
    folders = {each.path for each in found if each.new}  # Only a folder can have a removed link's path.
    for link in links:
        if link in folders:
            name = b"%b:%b\n" % (start.encode(), link)
            if store.git("cat-file", "--batch-check", "--follow-symlinks", stdin=name).startswith(b"loop "):
                raise NotExact(f"git cannot put a folder in place of the looping link {text_of(link)}")
