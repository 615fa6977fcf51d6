"""The permission rules that claude suggests with a request, for a caller who answers "always"."""

from typing import Any

from wrapper.claude.signals import Suggestion


def suggestion_in(updates: object) -> Suggestion:
    """Only what can be put into words is kept, so a caller never accepts more than they were shown.

    It lasts as long as this claude does. claude's own choice would write it to the project's settings.
    """
    known = [(said, u) for u in updates if (said := _in_words(u))] if isinstance(updates, list) else []
    return Suggestion(
        ", ".join(said for said, _ in known), tuple(u | {"destination": "session"} for _, u in known)
    )


def _in_words(update: object) -> str:
    match update:
        case {"type": "addRules", "behavior": "allow", "rules": [*rules]} if all(
            isinstance(rule, dict) for rule in rules
        ):
            return ", ".join(map(_as_in_settings, rules))
        case {"type": "addDirectories", "directories": [*folders]}:
            return ", ".join(f"access to {folder}" for folder in folders)
        case {"type": "setMode", "mode": "acceptEdits"}:
            return "all file edits (acceptEdits mode)"
    return ""


def _as_in_settings(rule: dict[str, Any]) -> str:
    tool, content = rule.get("toolName"), rule.get("ruleContent")
    return f"{tool}({content})" if content else str(tool)
