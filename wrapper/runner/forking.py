"""`ccw start --from`: what a new session takes over from its source, and the making of its copies."""

import contextlib
import os
import uuid
from collections.abc import Callable
from pathlib import Path

import msgspec

from wrapper.base.errors import CcwError
from wrapper.claude import arguments as args
from wrapper.claude.launch import inherited_arguments
from wrapper.claude.settings import ClaudeSettings, given_settings
from wrapper.config.settings import Settings
from wrapper.runner import recipes
from wrapper.runner.fork_sources import Source
from wrapper.session.workplace import plan_restored_run
from wrapper.store.folder import Recipe, SessionDir
from wrapper.store.journal import Journal
from wrapper.transcript.forking import ConversationCopy
from wrapper.workspace import worktree_checkout, worktree_removal
from wrapper.workspace.git import commit_of
from wrapper.workspace.replica import Replica
from wrapper.workspace.snapshots.store import Store
from wrapper.workspace.worktree import Worktree

# These are the source's own door to other programs.
_NOT_INHERITED = ("http_addr", "oidc_", "callback_url", "approval_url")


class Fork:
    def __init__(self, source: Source, store: Store, where: SessionDir, tell: Callable[[str], None]) -> None:
        """`store` can read the source's files."""
        self.source = source
        self._store = store
        self._where = where
        self._tell = tell
        self._conversation: ConversationCopy | None = None
        self._worktree: Worktree | None = None  # once there may be something of it to clear up

    def recipe(self) -> Recipe:
        """It changes nothing, and raises CcwError if git cannot provide the source's commits."""
        source, old = self.source, self.source.recipe
        origin = Path(old["origin"])
        if not origin.is_dir():
            raise CcwError(f"cannot start from {source.label}: its folder {origin} is gone")
        try:
            source.files.check(origin)
        except CcwError as error:
            raise CcwError(f"cannot start from {source.label}: {error}") from None
        flags = old.get("flags", {})
        recipe = Recipe(
            origin=str(origin),
            folder=str(origin),
            arguments=old.get("arguments", []),
            flags={name: text for name, text in flags.items() if not name.startswith(_NOT_INHERITED)},
            source_checkouts=[*old.get("source_checkouts", []), source.files.snapshot.root],
        )
        base = old.get("base", "")
        recipes.plan_worktree(self._where, recipe, base if commit_of(origin, base) else "")
        root, folder = Path(source.files.snapshot.root), Path(source.ending.folder).resolve()
        within = folder.relative_to(root) if folder.is_relative_to(root) else Path()
        recipe["folder"] = os.path.realpath(self._where.worktree / within)
        return recipe

    def make(self, recipe: Recipe, settings: Settings, *, keeps_arguments: bool) -> None:
        """Hold the name first. The worktree is then ready to be furnished and set up."""
        self._where.write_recipe(recipe)  # so that `rm` knows what a kill has left half done
        self._worktree = recipes.worktree_of(self._where, recipe)
        assert self._worktree
        try:
            worktree_checkout.add(self._worktree, self.source.files.commit)
            Replica(self.source.files, self._store, self._worktree, self._tell).make()
            folder = Path(recipe["folder"])
            folder.mkdir(parents=True, exist_ok=True)  # git keeps no empty folder
            if keeps_arguments:
                old_folder = Path(self.source.recipe["folder"])
                recipe["arguments"] = inherited_arguments.moved(recipe["arguments"], old_folder, folder)
            self._copy_conversation(recipe, settings)
        except OSError as error:
            raise CcwError(
                f"cannot copy {error.filename or 'the source'}: {error.strerror or error}"
            ) from None
        recipe["pending"] = "setup"

    def undo(self) -> None:
        """Its commits are the source's, so none needs keeping."""
        if self._conversation:
            self._conversation.delete()
        if self._worktree:
            worktree_removal.discard(self._worktree, self.source.files.commit)

    def _copy_conversation(self, recipe: Recipe, settings: Settings) -> None:
        source, folder = self.source, Path(recipe["folder"])
        given, _ = args.take(recipe["arguments"], ["--settings"])
        with contextlib.chdir(folder):  # Their paths start there.
            home = ClaudeSettings(os.environ, folder, given_settings(given)).home
        transcript = home.transcript_for(folder, str(uuid.uuid4()))
        self._conversation = ConversationCopy(
            source.ending.conversation, source.transcript, transcript, folder
        )
        ends = self._conversation.write()

        # The copied records count as read. So they are in the source's log and costs, and in no other.
        with contextlib.closing(Journal(self._where.journal, settings)) as journal:
            journal.put_positions({path: msgspec.json.encode(end) for path, end in ends.items()})
            if source.shield_key is not None:  # The conversation's placeholders were made with it.
                journal.counters["shield_key"] = source.shield_key
        if journal.failing:
            raise CcwError(f"cannot write {self._where.journal}")
        if source.fingerprints:  # The conversation and the files can hold secrets that only the source knew.
            self._where.write_fingerprints(source.fingerprints)
        mode = source.ending.permission_mode
        plan_restored_run(self._where, folder, transcript, resumes=True, permission_mode=mode)
