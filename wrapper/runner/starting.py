"""One attempt of `ccw start`: its settings, the getting ready of its folder, and its undoing."""

import contextlib
import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from wrapper.base.errors import CcwError, SettingError
from wrapper.claude.launch.launcher import find_binary
from wrapper.config.remembered import Flags
from wrapper.config.settings import Settings, with_flags
from wrapper.config.variables import variable
from wrapper.runner import guards, recipes, removal, restoring
from wrapper.runner.background import run_in_background
from wrapper.session.workplace import plan_next_run
from wrapper.store import removed
from wrapper.store.folder import Recipe, SessionDir
from wrapper.workspace import worktree_removal
from wrapper.workspace.git import commit_of

if TYPE_CHECKING:
    from wrapper.protocol.events import SetupEnd
    from wrapper.runner.forking import Fork

# Nobody looks at this session's terminal, so it waits for a person and tells them.
DEFAULTS = {"approval_seconds": "0", "notify": "desktop"}


class Start:
    def __init__(
        self, where: SessionDir, here: Path | None, tell: Callable[[str], None], fork: "Fork | None" = None
    ) -> None:
        self._where = where
        self._fork = fork
        self._tell = tell
        self._is_new = not where.path.exists()
        self._before = recipes.recall(where, here)
        self._guards = self._guards_before = guards.recall(where)
        self.recipe = self._before.copy() or Recipe(origin=str(here), folder=str(here))
        if fork:
            self.recipe = fork.recipe()
            self._guards = fork.source.guards
        elif "source_checkouts" in self.recipe and self.recipe.get("pending") == "checkout":
            raise CcwError(
                f"the copy for {where.name} was cut short; `ccw rm {where.name}`, and make it again"
            )
        self.settings = Settings()
        self._given_arguments: Sequence[str] | None = None
        self._is_setup_given = False

    def configure(self, given: Settings, flags: Flags, claude_args: Sequence[str] | None) -> None:
        """Adds what is remembered to what is given. Nothing is stored yet."""
        self.recipe = recipes.updated(self.recipe, flags, claude_args)
        self._guards = self._guards.updated(flags, os.environ)
        self._given_arguments = claude_args
        defaults = {name: text for name, text in DEFAULTS.items() if not _is_set(name)}
        settings = with_flags(given, defaults | self.recipe["flags"] | self._guards.values)
        self.settings = with_flags(settings, {"claude": find_binary(settings.claude)})
        if given.setup:
            self.settings = with_flags(self.settings, {"setup": given.setup})
            self._is_setup_given = True
        self._check_signing(given)
        if inherited := guards.inherited(given, self.settings, self._guards):
            self._tell(f"{self._where.name} keeps {inherited}")
        if guards.ignores_configured_check(self._guards, Path(self.recipe["folder"])):
            self._tell(f"{self._where.name} began without a check; --verify= takes the one in `git config`")

    def _check_signing(self, given: Settings) -> None:
        """The key is not stored. A URL that is remembered must not get unsigned posts for the lack of it."""
        is_url_remembered = any(
            getattr(self.settings, name) != getattr(given, name) for name in ("callback_url", "approval_url")
        )
        if self.recipe.get("signs") and is_url_remembered and not given.callback_secret:
            raise SettingError(
                f"{self._where.name} signed its callbacks, and ccw does not store the key; "
                "set CCW_CALLBACK_SECRET again, or give the URL again to post without a signature"
            )
        self.recipe["signs"] = bool(given.callback_secret)

    def launch(self, *, worktree: bool, base: str, fresh: bool, keeps_mode: bool) -> int:
        """Returns the pid of the session. If it cannot get that far, it leaves nothing behind."""
        where = self._where
        with where.claimed() as lock:
            try:
                if self._fork:
                    self._make_fork(self._fork)
                elif worktree:
                    recipes.plan_worktree(where, self.recipe, base)
                if self.settings.backup_url and not self._before and not self._fork:
                    self._begin_as_elsewhere()
                guards.save(where, self._guards)
                folder = recipes.prepare(where, self.recipe, self._tell)
                setup = self._set_up(folder)
                plan = functools.partial(plan_next_run, where, fresh=fresh, keeps_mode=keeps_mode)
                plan()
                given = self._given_arguments
                arguments = self.recipe["arguments"] if given is None else given
                removed.expire(where.path.parent)
                return run_in_background(self.settings, where, lock, folder, arguments, plan, setup)
            except (CcwError, KeyboardInterrupt):
                self._undo()
                raise

    def _begin_as_elsewhere(self) -> None:
        """A session that moves here keeps claude's arguments, and stays out of the person's own checkout."""
        saved = restoring.saved_start(self.settings, self._where)
        if saved is None:
            return
        if saved.arguments and self._given_arguments is None:
            self.recipe["arguments"] = saved.arguments
        folder = Path(self.recipe["folder"])
        if saved.worktree_base is None or "branch" in self.recipe or not commit_of(folder, "HEAD"):
            return
        is_base_here = bool(saved.worktree_base and commit_of(folder, saved.worktree_base))
        recipes.plan_worktree(self._where, self.recipe, saved.worktree_base if is_base_here else "")

    def _make_fork(self, fork: "Fork") -> None:
        name = self._where.name
        if self.settings.backup_url and restoring.saved_start(self.settings, self._where):
            raise SettingError(f"there is a backup named {name}, so --from needs another name")
        keeps_arguments = self._given_arguments is None
        if keeps_arguments and "arguments" not in fork.source.recipe:
            self._tell(f"`ccw run` stored none of claude's arguments, so {name} has none; give them after --")
        guards.save(self._where, self._guards)
        fork.make(self.recipe, self.settings, keeps_arguments=keeps_arguments)

    def _set_up(self, folder: Path) -> "SetupEnd | None":
        """A command that is given now always runs. Any other is only for a worktree that is new."""
        is_new_worktree = self.recipe.get("pending") == "setup"
        if not (is_new_worktree or self._is_setup_given):
            return None
        from wrapper.workspace.user_command import configured

        command = self.settings.setup
        if not command and (command := configured(folder, "ccw.setup")):
            folder = self._where.worktree.resolve()  # It is the whole repository's, from any folder.
        setup = None
        if command:
            from wrapper.runner.setup import set_up

            setup = set_up(command, folder, Path(self.recipe["origin"]), self.settings, self._tell)
        self.recipe.pop("pending", None)
        self._where.write_recipe(self.recipe)
        return setup

    def undo(self) -> None:
        """For a session that ended before it was ready."""
        with contextlib.suppress(CcwError), self._where.claimed():
            self._undo()

    def _undo(self) -> None:
        """Leaves no new session or worktree behind, and no options that would fail the next start too."""
        where = self._where
        try:
            worktree = recipes.worktree_of(where, self.recipe)
            if self._fork:
                self._fork.undo()
            elif worktree and "branch" not in self._before:
                for kept in worktree_removal.remove(worktree):
                    self._tell(f"{where.name}: {kept}")
            if self._is_new:
                removal.delete_folder(where)
                return
            if "branch" in self._before and "pending" in self.recipe:
                self._before["pending"] = self.recipe["pending"]
            where.write_recipe(self._before)
            guards.save(where, self._guards_before)
        except CcwError as error:
            self._tell(f"{error}; `ccw rm {where.name}` clears up what is left")


def _is_set(name: str) -> bool:
    return bool(os.environ.get(variable(name), "").strip())
