"""Finds the settings, variables and key bindings of the person's that would keep ccw from working."""

import re
from collections.abc import Iterator

from wrapper.claude.settings import ClaudeSettings, Layer, read

HOOK_URLS = ("http://127.0.0.1:40001/", "http://127.0.0.1:52768/")  # two, as the port is new each time
NO_HOOKS = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
NO_TRANSCRIPT = "CLAUDE_CODE_SKIP_PROMPT_HISTORY"
OTHER_PROVIDER = re.compile(r"CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|ANTHROPIC_\w+)")
PRESSED_KEYS = {"ctrl+g": "chat:externalEditor", "enter": "chat:submit", "escape": "chat:cancel"}


def problems(settings: ClaudeSettings) -> list[str]:
    keys = read("user", settings.home.config / "keybindings.json")
    found = [f"{layer.source} {layer.problem}" for layer in (*settings.layers, keys) if layer.problem]
    found += [*_switches(settings), *_variables(settings), *_urls(settings), *_bindings(keys)]
    return list(dict.fromkeys(found))  # in the home folder, one file is both user and project settings


def diversion(settings: ClaudeSettings) -> str:
    """Managed settings apply in a scratch home too, and can send its requests to a real model."""
    for layer in settings.layers:
        for name, value in layer.env.items() if layer.scope == "managed" else ():
            if (name == "ANTHROPIC_BASE_URL" and value) or (OTHER_PROVIDER.fullmatch(name) and is_on(value)):
                return f"{layer.source} sets {name}"
    return ""


def _switches(settings: ClaudeSettings) -> Iterator[str]:
    for name in ("disableAllHooks", "allowManagedHooksOnly", "strictPluginOnlyCustomization"):
        heeded = [x for x in settings.layers if x.scope == "managed" or name == "disableAllHooks"]
        for layer in [layer for layer in heeded if name in layer.values][-1:]:
            value = layer.values[name]
            if value is True or (isinstance(value, list) and "hooks" in value):
                yield f"{name} in {layer.source} turns ccw's hooks off"


def _variables(settings: ClaudeSettings) -> Iterator[str]:
    for name in NO_HOOKS:
        source, value = settings.variable(name, "environment", "user", "managed")  # a project cannot set it
        if is_on(value):
            yield f"{name} in {source} turns ccw's hooks off"
    source, value = settings.variable(NO_TRANSCRIPT)
    if is_on(value):
        yield f"{NO_TRANSCRIPT} in {source} turns the transcript off"
    # ccw sets the next two itself, and only managed settings outrank it.
    if source := settings.variable("VISUAL", "managed")[0]:
        yield f"VISUAL in {source} replaces the editor through which ccw enters prompts"
    source, direct = settings.variable("no_proxy", "managed")
    proxied = any(settings.variable(x)[1] for x in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"))
    if proxied and direct and not {"*", "127.0.0.1"} & set(re.split(r"[\s,]+", direct)):
        yield f"no_proxy in {source} lacks 127.0.0.1, so hooks can go to the proxy"


def _urls(settings: ClaudeSettings) -> Iterator[str]:
    """The lists of all layers add up. Under the sandbox, ccw has no HTTP hooks."""
    name = "allowedHttpHookUrls"
    lists = {x.source: x.values[name] for x in settings.layers if isinstance(x.values.get(name), list)}
    patterns = [re.escape(str(p)).replace(r"\*", ".*") for entries in lists.values() for p in entries]
    if (
        lists
        and not settings.sandboxed
        and not all(any(re.fullmatch(p, url) for p in patterns) for url in HOOK_URLS)
    ):
        yield f'{name} in {" and ".join(lists)} blocks ccw\'s hooks: add "http://127.0.0.1:*"'


def _bindings(file: Layer) -> Iterator[str]:
    blocks = file.values.get("bindings")
    for block in blocks if isinstance(blocks, list) else []:
        keys = block.get("bindings") if isinstance(block, dict) and block.get("context") == "Chat" else {}
        for key, action in keys.items() if isinstance(keys, dict) else ():
            if action != PRESSED_KEYS.get(key.lower(), action):
                yield f"{file.source} rebinds {key}, which ccw presses"


def is_on(value: str) -> bool:
    return value.strip().lower() in ("1", "true", "yes", "on")
