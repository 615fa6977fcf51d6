"""Finds the settings, variables and key bindings of the person's that would keep ccw from working."""

import json
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wrapper.claude.home import Home

MANAGED = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")
HOOK_URLS = ("http://127.0.0.1:40001/", "http://127.0.0.1:52768/")  # two, as the port is new each time
NO_HOOKS = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
NO_TRANSCRIPT = "CLAUDE_CODE_SKIP_PROMPT_HISTORY"
OTHER_PROVIDER = re.compile(r"CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|ANTHROPIC_\w+)")
PRESSED_KEYS = {"ctrl+g": "chat:externalEditor", "enter": "chat:submit", "escape": "chat:cancel"}


@dataclass(frozen=True)
class Layer:
    source: str
    scope: str  # environment, user, project or managed
    values: dict[str, Any]

    def section(self, name: str) -> dict[str, Any]:
        found = self.values.get(name)
        return found if isinstance(found, dict) else {}


class Configuration:
    """What a claude started in this folder would read. Nothing is written."""

    def __init__(self, environ: Mapping[str, str], folder: Path, managed: Path = MANAGED) -> None:
        self._unreadable: list[str] = []
        home = Home(environ)
        files = [
            *zip(("user", "project", "project"), home.settings_files(folder), strict=True),
            ("managed", managed / "managed-settings.json"),
            *(("managed", path) for path in sorted(managed.glob("managed-settings.d/[!.]*.json"))),
        ]
        # The strongest first.
        self._layers = [self._read(scope, path) for scope, path in reversed(files)]
        self._layers.append(Layer("the environment", "environment", {"env": dict(environ)}))
        self._managed = [layer for layer in self._layers if layer.scope == "managed"]
        self._keys = self._read("user", home.config / "keybindings.json")

    def problems(self) -> list[str]:
        found = [*self._unreadable, *self._switches(), *self._variables(), *self._urls(), *self._bindings()]
        return list(dict.fromkeys(found))  # in the home folder, one file is both user and project settings

    def diversion(self) -> str:
        """Managed settings apply in a scratch home too, and can send its requests to a real model."""
        for layer in self._managed:
            for name, value in layer.section("env").items():
                if (name == "ANTHROPIC_BASE_URL" and value) or (
                    OTHER_PROVIDER.fullmatch(name) and _on(value)
                ):
                    return f"{layer.source} sets {name}"
        return ""

    def _read(self, scope: str, path: Path) -> Layer:
        values = {}
        try:
            values = json.loads(path.read_text(encoding="utf-8-sig").strip() or "{}")
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            self._unreadable.append(f"{path} cannot be read: {error.strerror}")
        except (ValueError, RecursionError) as error:
            self._unreadable.append(f"{path} is not valid JSON in UTF-8: {error}")
        if not isinstance(values, dict):
            self._unreadable.append(f"{path} is not a JSON object")
            values = {}
        return Layer(str(path), scope, values)

    def _switches(self) -> Iterator[str]:
        for name, layers in (
            ("disableAllHooks", self._layers),
            ("allowManagedHooksOnly", self._managed),
            ("strictPluginOnlyCustomization", self._managed),
        ):
            for layer in [layer for layer in layers if name in layer.values][:1]:
                value = layer.values[name]
                if value is True or (isinstance(value, list) and "hooks" in value):
                    yield f"{name} in {layer.source} turns ccw's hooks off"

    def _variables(self) -> Iterator[str]:
        personal = [layer for layer in self._layers if layer.scope != "project"]  # a project cannot set these
        for name in NO_HOOKS:
            source, value = _variable(name, personal)
            if _on(value):
                yield f"{name} in {source} turns ccw's hooks off"
        source, value = _variable(NO_TRANSCRIPT, self._layers)
        if _on(value):
            yield f"{NO_TRANSCRIPT} in {source} turns the transcript off"
        # ccw sets the next two itself, and only managed settings outrank it.
        source, _ = _variable("VISUAL", self._managed)
        if source:
            yield f"VISUAL in {source} replaces the editor through which ccw enters prompts"
        source, direct = _variable("no_proxy", self._managed)
        proxied = any(
            _variable(name, self._layers)[1]
            for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
        )
        if proxied and direct and not {"*", "127.0.0.1"} & set(re.split(r"[\s,]+", direct)):
            yield f"no_proxy in {source} lacks 127.0.0.1, so hooks can go to the proxy"

    def _urls(self) -> Iterator[str]:
        """The lists of all layers add up."""
        name = "allowedHttpHookUrls"
        lists = {x.source: x.values[name] for x in self._layers if isinstance(x.values.get(name), list)}
        patterns = [re.escape(str(p)).replace(r"\*", ".*") for entries in lists.values() for p in entries]
        if lists and not all(any(re.fullmatch(p, url) for p in patterns) for url in HOOK_URLS):
            yield f'{name} in {" and ".join(lists)} blocks ccw\'s hooks: add "http://127.0.0.1:*"'

    def _bindings(self) -> Iterator[str]:
        blocks = self._keys.values.get("bindings")
        for block in blocks if isinstance(blocks, list) else []:
            keys = block.get("bindings") if isinstance(block, dict) and block.get("context") == "Chat" else {}
            for key, action in keys.items() if isinstance(keys, dict) else ():
                if action != PRESSED_KEYS.get(key.lower(), action):
                    yield f"{self._keys.source} rebinds {key}, which ccw presses"


def _variable(name: str, layers: list[Layer]) -> tuple[str, str]:
    """Where the variable's value comes from, and the value."""
    setters = (layer for layer in layers if name in layer.section("env"))
    return next(((layer.source, str(layer.section("env")[name])) for layer in setters), ("", ""))


def _on(value: object) -> bool:
    return str(value).strip().lower() in ("1", "true", "yes", "on")
