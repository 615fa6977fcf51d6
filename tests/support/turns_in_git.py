"""Plays a session's turns in a repository, without claude."""

import os
import subprocess

from wrapper.config.settings import Settings
from wrapper.feed.masking import redactor_for
from wrapper.store.folder import SessionDir
from wrapper.transcript.forking import Bookmark
from wrapper.workspace import patches, review
from wrapper.workspace.recorder import Recorder
from wrapper.workspace.snapshots.album import Album
from wrapper.workspace.snapshots.ledger import Ending
from wrapper.workspace.spans import span_of


def sh(folder, script):
    done = subprocess.run(["sh", "-ec", script], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return os.fsdecode(done.stdout)


def files_in(folder):
    """Each file's kind and content, by its path."""
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for name in {*folders, *names} - {".git"}:
            path = os.path.join(parent, name)
            if os.path.islink(path):
                found[os.path.relpath(path, folder)] = ("link", os.readlink(path))
            elif os.path.isfile(path):
                with open(path, "rb") as file:
                    found[os.path.relpath(path, folder)] = (os.stat(path).st_mode & 0o100, file.read())
    return found


def apply(patch, folder):
    """Returns git's complaint, if it has one."""
    done = subprocess.run(["git", "apply", "--allow-empty"], input=patch, cwd=folder, capture_output=True)
    return done.stderr.decode(errors="replace") if done.returncode else ""


class Played:
    def __init__(self, folder, state, *, goes_on=False):
        self.folder = folder
        self.where = SessionDir(state, "played")
        self.where.path.mkdir(parents=True, exist_ok=True)
        self.album = Album(self.where)
        self.recorder = Recorder(self.album)
        self.number = max(self.album.ledger.records, default=0)
        self.recorder.open(folder, self.number + 1, goes_on=goes_on)
        self.recorder.keep_whole()

    def begin(self):
        self.number += 1
        self.recorder.begin(self.number, f"{self.number:08}-turn")
        self.recorder.work(self.number, self.folder)

    def end(self, conversation=None, mode="default"):
        """Returns each change as `status path +added -removed`."""
        self.files = self.recorder.look(self.number)
        self.recorder.end(self.number, Ending(conversation or Bookmark("", "", ""), str(self.folder), mode))
        self.recorder.settle()
        return [f"{file.status} {file.path} +{file.added} -{file.removed}" for file in self.files]

    def talk(self):
        """A turn that calls no tool. The next one follows at once."""
        self.number += 1
        self.recorder.begin(self.number, f"{self.number:08}-turn")
        self.recorder.end(self.number, Ending(Bookmark("", "", ""), str(self.folder), "default"))

    def turn(self, script):
        self.begin()
        sh(self.folder, script)
        return self.end()

    def _asked(self, turn):
        return self.album.store, span_of(self.album, self.folder, turn), redactor_for(Settings(), self.folder)

    def diff(self, turn=""):
        return review.diff_of(*self._asked(turn))

    def text(self, turn="", *, stat=False):
        return review.diff_text(*self._asked(turn), stat=stat)

    def lines(self, turn=""):
        """The added and the removed ones."""
        hunks = "".join(file.hunks for file in self.diff(turn).files)
        return [line for line in hunks.split("\n") if line.startswith(("+", "-"))]

    def patch(self, turn="", *, allow_secrets=False):
        return patches.patch_of(*self._asked(turn), allow_secrets=allow_secrets).content
