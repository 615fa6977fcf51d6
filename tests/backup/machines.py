"""Made-up machines that share one store, each with a clone, a home and a state folder. No claude runs."""

import contextlib
import functools
import json
import os

from tests.support.commands import git, make_repository
from wrapper.backup.takeover import Backup
from wrapper.claude.home import Home
from wrapper.config.settings import Settings
from wrapper.store.folder import SessionDir
from wrapper.store.history import Chunk
from wrapper.store.journal import Journal
from wrapper.store.turn_rows import TurnRow

KEY = "made-up backup key, for tests only"
CONVERSATION = "11111111-2222-3333-4444-555555555555"


class World:
    def __init__(self, root):
        self.root = root
        self.store = root / "store"

    @functools.cached_property
    def origin(self):
        files = {"a.txt": "a\n", "b.txt": "b\n", ".gitignore": "*.log\n"}
        return make_repository(self.root / "origin", **files)

    def machine(self, name, *clone_options):
        folder = self.root / name / "project"
        git(self.root, "clone", "-q", *clone_options, self.origin.as_uri(), str(folder))
        return Machine(self.root / name, self.store)

    def machine_with_worktree(self, name):
        clone = self.root / name / "clone"
        git(self.root, "clone", "-q", self.origin.as_uri(), str(clone))
        git(clone, "worktree", "add", "-q", "-b", "ccw/task", "../project")
        return Machine(self.root / name, self.store)

    def empty_machine(self, name):
        (self.root / name / "project").mkdir(parents=True)
        return Machine(self.root / name, self.store)


class Machine:
    def __init__(self, root, store):
        self.root = root
        self.folder = root / "project"
        self.home = Home({"HOME": str(root / "home")})
        self.where = SessionDir(root / "state", "task")
        self.where.path.mkdir(parents=True)
        self.url = store.as_uri()
        self.transcript = self.home.transcript_for(self.folder, CONVERSATION)

    def start(self, key=KEY):
        self.backup = Backup(Settings(backup_url=self.url, backup_key=key), self.where)
        self.backup.take_over(self.folder, self.home)
        self.where.write_card({"folder": str(self.folder)} | self.where.read_card())
        return self

    def save(self, **options):
        self.backup.look_at_work()
        self.backup.write(**options)

    def git(self, *arguments):
        return git(self.folder, "-c", "user.name=Example", "-c", "user.email=someone@example.com", *arguments)

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)

    def commit(self, path, text):
        self.write(path, text)
        self.git("add", path)
        self.git("commit", "-qm", f"Change {path}")

    def say(self, *records):
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        with self.transcript.open("a") as file:
            file.writelines(json.dumps(record) + "\n" for record in records)
        card = {"session_id": CONVERSATION, "transcript": str(self.transcript)}
        self.where.write_card(self.where.read_card() | card)

    @contextlib.contextmanager
    def journal(self):
        with contextlib.closing(Journal(self.where.journal, Settings())) as journal:
            journal.open()
            yield journal

    def add_turn(self, number, turn_id, state="complete"):
        body = json.dumps({"turnId": turn_id, "state": state}).encode()
        with self.journal() as journal:
            journal.put_turn(TurnRow(number, turn_id, ended=state == "complete", body=body))
            seq = journal.newest_seq + 1
            journal.add_events(Chunk(seq, seq, b'{"seq":%d}\n' % seq))

    def files(self):
        """Each file's content and whether it can be run, and each link's target."""
        found = {}
        for path in self.folder.rglob("*"):
            name = path.relative_to(self.folder)
            if path.is_symlink():
                found[str(name)] = os.readlink(path)
            elif path.is_file() and ".git" not in name.parts:
                found[str(name)] = (path.read_bytes(), bool(path.stat().st_mode & 0o100))
        return found

    def work(self):
        """All that a person would see of it."""
        questions = [("status", "--porcelain", "-uall"), ("branch", "--show-current"), ("log", "--format=%H")]
        return self.files(), self.git("ls-files", "--stage"), [self.git(*question) for question in questions]
