"""Keeps a session's protecting settings in its state folder."""

import os
from pathlib import Path

from wrapper.config.remembered import PROTECTING, Flags, Guards
from wrapper.config.settings import Settings
from wrapper.config.variables import variable
from wrapper.store.folder import SessionDir


def recall(where: SessionDir) -> Guards:
    if stored := where.read_guards():
        return Guards(stored["values"], stored["overruled"])
    # 0.2.0 kept only flags, in the recipe, and they beat any variable.
    flags = where.read_recipe().get("flags", {})
    beaten = {variable(name): os.environ.get(variable(name), "") for name in flags}
    return Guards().updated(flags, beaten)


def for_run(where: SessionDir, flags: Flags, *, fresh: bool) -> Guards:
    """`ccw run` inherits them where it carries on: with a conversation, or in a session of `ccw start`."""
    resumes = bool(where.read_card().get("session_id")) and not fresh
    before = recall(where) if resumes or where.read_recipe() else Guards()
    return before.updated(flags, os.environ)


def with_check(guards: Guards, folder: Path) -> Guards:
    """A session takes `git config ccw.verify` once, even if it is empty: later the agent may have set it."""
    if "verify" in guards.values:
        return guards
    return Guards(guards.values | {"verify": _configured_check(folder)}, guards.overruled)


def ignores_configured_check(guards: Guards, folder: Path) -> bool:
    return guards.values.get("verify") == "" and bool(_configured_check(folder))


def _configured_check(folder: Path) -> str:
    from wrapper.workspace.user_command import configured  # It is slow to import, and claude goes first.

    return configured(folder, "ccw.verify")


def save(where: SessionDir, guards: Guards) -> None:
    where.write_guards({"values": guards.values, "overruled": guards.overruled})


def inherited(given: Settings, in_force: Settings, guards: Guards) -> str:
    """For a person, who would otherwise wonder where these come from."""
    kept = [name for name in PROTECTING if getattr(given, name) != getattr(in_force, name)]
    return ", ".join(_in_words(name, guards.values[name]) for name in kept if name in guards.values)


def _in_words(name: str, value: str) -> str:
    """A command can hold a credential."""
    return variable(name) if name == "verify" else f"{variable(name)}={value}"
