"""What ccw needs to understand of claude's own arguments."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wrapper.base.errors import SettingError

REFUSED = {
    "-p": "ccw runs the interactive claude; use --prompt with --once",
    "--print": "ccw runs the interactive claude; use --prompt with --once",
    "--bare": "it turns hooks off, and ccw needs them",
    "--safe-mode": "it turns hooks off, and ccw needs them",
    "--max-budget-usd": "the interactive claude ignores it; use ccw's --max-cost-usd",
    "--max-turns": "the interactive claude ignores it; use ccw's --timeout or --max-cost-usd",
    "--json-schema": "the interactive claude ignores it; use ccw's --output-schema",
    "--bg": "ccw runs claude in the foreground",
    "--background": "ccw runs claude in the foreground",
}
CONVERSATION_OPTIONS = ("-r", "--resume", "--session-id", "--from-pr", "--teleport")
CONVERSATION_SWITCHES = ("-c", "--continue", "--fork-session")


def check(arguments: Sequence[str]) -> None:
    for argument in (argument.partition("=")[0] for argument in arguments):
        if argument in REFUSED:
            raise SettingError(f"claude's {argument} cannot be used: {REFUSED[argument]}")


def take(arguments: Sequence[str], options: Sequence[str]) -> tuple[list[str], list[str]]:
    """Splits off the given options. Returns their values ("" for none) and the other arguments."""
    values: list[str] = []
    others: list[str] = []
    awaited = False
    for argument in arguments:
        option, equals, value = argument.partition("=")
        if option in options:
            values.append(value)
        elif awaited and not argument.startswith("-"):
            values[-1] = argument
        else:
            others.append(argument)
        awaited = option in options and not equals
    return values, others


def added_folders(arguments: Sequence[str]) -> list[str]:
    """`--add-dir` takes every word up to the next option."""
    folders, is_listing = [], False
    for argument in arguments:
        if argument.startswith("-"):
            option, equals, value = argument.partition("=")
            is_listing = argument == "--add-dir"
            folders += [value] if equals and option == "--add-dir" else []
        elif is_listing:
            folders.append(argument)
    return folders


def without_conversation(arguments: Sequence[str]) -> list[str]:
    return [a for a in take(arguments, CONVERSATION_OPTIONS)[1] if a not in CONVERSATION_SWITCHES]


def for_resuming(arguments: Sequence[str]) -> list[str]:
    """A resumed conversation goes back into its own worktree, where `-w` would make a new one."""
    return take(without_conversation(arguments), ("-w", "--worktree"))[1]


def user_settings(values: Sequence[str]) -> dict[str, Any]:
    """The user's `--settings`, each a file or inline JSON, as one object."""
    merged: dict[str, Any] = {}
    for value in values:
        inline = value.lstrip().startswith("{")
        source = "claude's --settings" if inline else f"claude's --settings {value}"
        try:
            settings = json.loads(value if inline else Path(value).expanduser().read_bytes())
        except OSError as error:
            raise SettingError(f"{source}: {error.strerror}") from None
        except ValueError as error:
            raise SettingError(f"{source} is not valid JSON: {error}") from None
        hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
        if not isinstance(hooks, dict) or not all(isinstance(entries, list) for entries in hooks.values()):
            raise SettingError(f"{source} must be a JSON object, with a list for each of its hooks")
        if settings.get("disableAllHooks"):
            raise SettingError(f"{source} sets disableAllHooks, and ccw needs hooks")
        merged = merge(merged, settings)
    return merged


def merge(base: Any, over: Any) -> Any:
    """As claude merges its settings: objects by key, lists end to end."""
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: merge(base.get(key), value) for key, value in over.items()}
    return base + over if isinstance(base, list) and isinstance(over, list) else over
