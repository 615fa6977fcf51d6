"""Finds and reads claude's settings as claude does. It runs before the launch, so it imports little."""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from wrapper.base.checkouts import main_checkout
from wrapper.base.errors import SettingError
from wrapper.claude.arguments import take
from wrapper.claude.home import Home

MANAGED = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")
# The scopes that `--setting-sources` can leave out.
SOURCES = ("user", "project", "local")


class Layer(NamedTuple):
    source: str
    scope: str  # environment, user, project, local, arguments, server or managed
    values: dict[str, Any]
    problem: str = ""  # why the file could not be read

    @property
    def env(self) -> dict[str, str]:
        found = self.values.get("env")
        return {name: str(value) for name, value in found.items()} if isinstance(found, dict) else {}


class ClaudeSettings:
    """What a claude started in this folder would read.

    `given` is what its `--settings` hold, and `sources` what its `--setting-sources` name.
    """

    def __init__(
        self,
        environ: Mapping[str, str],
        folder: Path,
        given: Mapping[str, Any] = {},
        managed: Path = MANAGED,
        *,
        sources: Sequence[str] = SOURCES,
    ) -> None:
        self.sources = sources
        self.home = Home(environ)
        places = dict.fromkeys([folder, main_checkout(folder)])
        policies = [managed / "managed-settings.json", *sorted(managed.glob("managed-settings.d/[!.]*.json"))]
        # Each outranks those before it.
        layers = [
            Layer("the environment", "environment", {"env": dict(environ)}),
            read("user", self.home.config / "settings.json"),
            read("project", folder / ".claude/settings.json"),
            *(read("local", place / ".claude/settings.local.json") for place in places),
            Layer("--settings", "arguments", dict(given)),
            read("server", self.home.config / "remote-settings.json"),  # claude's copy of them
            *(read("managed", path) for path in policies),
        ]
        self.layers = [layer for layer in layers if layer.scope in sources or layer.scope not in SOURCES]
        # A project cannot move claude's folder. claude reads the user's settings in both places.
        _, moved_to = self.variable("CLAUDE_CONFIG_DIR", "user", "arguments", "managed")
        if moved_to:
            self.home = Home(environ, str(folder / moved_to))
            if "user" in sources:
                self.layers.insert(2, read("user", self.home.config / "settings.json"))

    @property
    def sandboxed(self) -> bool:
        """Whether any source turns the sandbox on, even one that is outranked: a wrong yes is harmless."""
        sections = (layer.values.get("sandbox") for layer in self.layers)
        return any(isinstance(section, dict) and section.get("enabled") for section in sections)

    @property
    def waits_at_usage_limit(self) -> bool:
        """claude does by default, which would hold a caller for hours. So only an explicit setting counts."""
        return self.value("autoContinueAtUsageLimit") is True

    def why_rules_cannot_be_saved(self) -> str:
        """Empty if claude would keep a rule in the repository's local settings, and heed it."""
        if "local" not in self.sources:
            return "claude's --setting-sources leave out the local settings"
        for layer in self.layers:
            if layer.scope == "local" and layer.problem:
                return f"{layer.source} {layer.problem}"
            if layer.scope in ("server", "managed") and layer.values.get("allowManagedPermissionRulesOnly"):
                return f"{layer.source} allows only its own permission rules"
        return ""

    def value(self, *path: str) -> Any:
        """What the strongest source that sets this key, such as "sandbox", "enabled", says. Else None."""
        for layer in reversed(self.layers):
            found: Any = layer.values
            for key in path:
                found = found.get(key) if isinstance(found, dict) else None
            if found is not None:
                return found
        return None

    def variables(self) -> list[tuple[str, str]]:
        """What the `env` of the settings gives claude's tools, from the weakest source to the strongest."""
        return [pair for layer in self.layers if layer.scope != "environment" for pair in layer.env.items()]

    def variable(self, name: str, *scopes: str) -> tuple[str, str]:
        """The source that wins, among these scopes or all, and its value. Both are empty if none sets it."""
        setters = [x for x in self.layers if name in x.env and (x.scope in scopes or not scopes)]
        return (setters[-1].source, setters[-1].env[name]) if setters else ("", "")


def read(scope: str, path: Path) -> Layer:
    try:
        values = json.loads(path.read_text(encoding="utf-8-sig").strip() or "{}")
        problem = "" if isinstance(values, dict) else "is not a JSON object"
    except (FileNotFoundError, NotADirectoryError):
        values, problem = {}, ""
    except OSError as error:
        problem = f"cannot be read: {error.strerror}"
    except (ValueError, RecursionError) as error:
        problem = f"is not valid JSON in UTF-8: {error}"
    return Layer(str(path), scope, {} if problem else values, problem)


def sources_in(arguments: Sequence[str]) -> Sequence[str]:
    lists, _ = take(arguments, ["--setting-sources"])
    return [name.strip() for name in lists[-1].split(",")] if lists else SOURCES


def given_settings(values: Sequence[str]) -> dict[str, Any]:
    """The user's `--settings`, each a file or inline JSON, as one object."""
    merged: dict[str, Any] = {}
    for value in values:
        inline = value.lstrip().startswith("{")
        source = "claude's --settings" if inline else f"claude's --settings {value}"
        try:
            settings = json.loads(value if inline else Path(os.path.expanduser(value)).read_bytes())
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
