"""The permission rules that claude suggests with a request, for a caller who answers "always"."""

from pathlib import Path
from typing import Any, NamedTuple

from wrapper.claude.signals import Suggestion

_EDITS = "acceptEdits"
_LOCAL = "localSettings"  # At the repository's root. Every claude in one of its worktrees watches that file.
# A saved mode would not reach agents that are running, and would replace the mode that new ones start in.
_EDITS_AS_A_RULE = {
    "type": "addRules",
    "behavior": "allow",
    "rules": [{"toolName": "Edit", "ruleContent": "./**"}],
    "destination": _LOCAL,
}


class _Offer(NamedTuple):
    update: dict[str, Any]
    name: str
    allows: str


def suggestion_in(updates: object, folder: str = "", mode: str = "") -> Suggestion:
    """`folder` and `mode` are claude's.

    Only what can be put into words is kept, so a caller never accepts more than they were shown.
    """
    if not isinstance(updates, list):
        return Suggestion()
    modes = [update for update in updates if _sets_edit_mode(update)]
    accepts_edits = bool(modes) or mode == _EDITS
    offers = []
    for update in updates:
        offer = _offer_of(update, folder, mode, accepts_edits=accepts_edits)
        if offer:
            offers.append(offer)
    if not offers:
        return Suggestion()
    rule = ", ".join(offer.name for offer in offers)
    allows = "; ".join(offer.allows for offer in offers)
    until = "Claude Code exits"
    if any(offer.update in modes for offer in offers):
        until = "its permission mode is changed"
    return Suggestion(
        rule,
        tuple(offer.update | {"destination": "session"} for offer in offers),
        f"Allows {allows}. For this agent, until {until}.",
        _saved(rule, offers),
    )


def _saved(rule: str, offers: list[_Offer]) -> Suggestion:
    updates = []
    allowed = []
    besides = ""
    for offer in offers:
        if _sets_edit_mode(offer.update):
            updates += [offer.update | {"destination": "session"}, _EDITS_AS_A_RULE]
            allowed.append("edits to the files in each agent's own folder")
            besides = " Only this agent may also run commands such as rm -rf, until its mode is changed."
        else:
            updates.append(offer.update | {"destination": _LOCAL})
            allowed.append(offer.allows)
    effect = (
        f"Allows {'; '.join(allowed)}. For every Claude Code in this repository, "
        f"until you delete it from .claude/settings.local.json.{besides}"
    )
    return Suggestion(rule, tuple(updates), effect)


def _sets_edit_mode(update: object) -> bool:
    return isinstance(update, dict) and update.get("type") == "setMode" and update.get("mode") == _EDITS


def _offer_of(update: Any, folder: str, mode: str, *, accepts_edits: bool) -> _Offer | None:
    """None for what is not understood, and for what would not keep claude from asking again."""
    match update:
        case {"type": "addRules", "behavior": "allow", "rules": [*rules]}:
            if rules and all(isinstance(rule, dict) for rule in rules):
                return _Offer(update, ", ".join(map(_as_in_settings, rules)), "; ".join(map(_meaning, rules)))
        case {"type": "addDirectories", "directories": [*folders]} if accepts_edits:
            # claude suggests a folder for any write, but asks about writes there unless it accepts edits.
            outside = [place for place in map(str, folders) if not _lies_in(place, folder)]
            if outside:
                name = ", ".join(f"access to {place}" for place in outside)
                allows = f"working in {', '.join(outside)} as in the agent's own folder"
                return _Offer(update | {"directories": outside}, name, allows)
    if _sets_edit_mode(update) and mode != _EDITS:
        name = f"all file edits and commands such as rm ({_EDITS} mode)"
        allows = "all edits in the agent's folders, and mkdir, touch, cp, mv, sed and rm there, even rm -rf"
        return _Offer(update, name, allows)
    return None


def _lies_in(place: str, folder: str) -> bool:
    return bool(folder) and Path(place).is_relative_to(folder)


def _as_in_settings(rule: dict[str, Any]) -> str:
    tool, content = rule.get("toolName"), rule.get("ruleContent")
    return f"{tool}({content})" if content else str(tool)


def _meaning(rule: dict[str, Any]) -> str:
    tool = rule.get("toolName")
    content = str(rule.get("ruleContent") or "")
    if not content:
        return f"every call of {tool}"
    if tool == "Bash" and content.endswith((" *", ":*")):
        return f"`{content[:-2]}` with any arguments"
    if tool == "Bash":
        return f"any command that matches `{content}`" if "*" in content else f"the command `{content}`"
    if tool == "Read" and content.endswith("/**"):
        return f"reading everything in {content.removesuffix('/**').replace('//', '/', 1)}"
    if tool == "WebFetch" and content.startswith("domain:"):
        return f"fetching any address at {content.removeprefix('domain:')}"
    return f"every call of {tool} that matches `{content}`"
