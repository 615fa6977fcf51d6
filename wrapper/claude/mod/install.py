"""Puts the mod where claude can load it. Imports nothing heavy."""

import json
from collections.abc import Sequence
from pathlib import Path

from wrapper.claude.arguments import take
from wrapper.claude.settings import ClaudeSettings
from wrapper.claude.version import is_older
from wrapper.config.settings import Settings
from wrapper.terminal.scratch import Scratch

OLDEST = (2, 1, 326)  # the first that knows all of the events in register.js; an older one refuses the mod
OLDEST_FOR_SHIELD = (2, 1, 333)  # an older one records an attachment as it was before the mod changed it
PATH = "/ccw-mod"  # on the hook listener; register.js has it in a pattern too
OPTION, WATCH = "--plugin-dir", "CLAUDE_CODE_PLUGIN_DIR_WATCH"
NO_SIDELOADING = "disableSideloadFlags"  # with this policy, claude refuses to start if it is given a plugin


def obstacle(settings: Settings, claude_settings: ClaudeSettings) -> str:
    """Why the mod is not even offered to claude, or nothing."""
    if not settings.mod:
        return "the mod is turned off by CCW_MOD"
    for layer in claude_settings.layers:
        if layer.scope in ("server", "managed") and layer.values.get(NO_SIDELOADING) is True:
            return f"{NO_SIDELOADING} in {layer.source} forbids the mod"
    return ""


def too_old(version: str, *, shield: bool) -> str:
    """Why the mod cannot do its work in this release of claude, or nothing."""
    who, oldest = ("the shield needs", OLDEST_FOR_SHIELD) if shield else ("mods need", OLDEST)
    needed = ".".join(map(str, oldest))
    return f"{who} Claude Code {needed}, not {version}" if is_older(version, oldest) else ""


def variables(arguments: Sequence[str], claude_settings: ClaudeSettings) -> dict[str, str]:
    """Keeps claude from watching the mod for edits, unless the user loads plugin folders of their own.

    claude writes 1 MB of type declarations into a folder that it watches, and its boot waits for that.
    """
    is_set = any(claude_settings.variable(name)[0] for name in ("CLAUDE_CODE_PLUGIN_DIRS", WATCH))
    return {} if is_set or take(arguments, [OPTION])[0] else {WATCH: "0"}


def install(files: Scratch, settings: Settings, port: int, secret: str) -> list[str]:
    """Returns claude's arguments. It gets a copy, since it writes files of its own into the folder."""
    config = {
        "address": f"http://127.0.0.1:{port}{PATH}",
        "secret": secret,
        "shield": settings.shield,
        "enforcing": bool(settings.needing_mod()),
    }
    constants = "".join(f"export const {name} = {json.dumps(value)};\n" for name, value in config.items())
    files.keep("mod/hooks/config.js", constants)
    files.keep("mod/hooks/register.js", Path(__file__).with_name("register.js").read_text())
    # A claude from before mods wants a `hooks` object, and then loads the plugin as an empty one.
    files.keep("mod/hooks/hooks.json", '{"hooks": {}, "modules": ["./register.js"]}')
    manifest = files.keep("mod/.claude-plugin/plugin.json", '{"name": "ccw"}')
    return [OPTION, str(manifest.parents[1])]
