"""Keeps a session's protecting settings in its state folder."""

import os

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


def save(where: SessionDir, guards: Guards) -> None:
    where.write_guards({"values": guards.values, "overruled": guards.overruled})


def inherited(given: Settings, in_force: Settings, guards: Guards) -> str:
    """For a person, who would otherwise wonder where these come from."""
    kept = [name for name in PROTECTING if getattr(given, name) != getattr(in_force, name)]
    return ", ".join(f"{variable(name)}={guards.values[name]}" for name in kept if name in guards.values)
