"""Which settings stand in the way. Each layer's effect was confirmed on the real claude."""

import json

import pytest

from wrapper.claude.launch.blockers import diversion, problems
from wrapper.claude.settings import ClaudeSettings

USER, KEYS = "home/.claude/settings.json", "home/.claude/keybindings.json"
PROJECT, LOCAL = "work/.claude/settings.json", "work/.claude/settings.local.json"
MANAGED, DROP_IN = "etc/managed-settings.json", "etc/managed-settings.d/10-hooks.json"
OFF = {"disableAllHooks": True}
PROXY = {"HTTPS_PROXY": "http://127.0.0.1:9"}


def read(root, files, environ=()):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return ClaudeSettings({"HOME": str(root / "home"), **dict(environ)}, root / "work", {}, root / "etc")


def chat(bindings):
    return {KEYS: {"bindings": [{"context": "Chat", "bindings": bindings}]}}


@pytest.mark.parametrize(
    ("files", "environ", "words"),
    [
        *[({file: OFF}, {}, ["disableAllHooks", file]) for file in (USER, PROJECT, LOCAL, MANAGED, DROP_IN)],
        ({LOCAL: {"disableAllHooks": False}, MANAGED: OFF}, {}, [MANAGED]),
        ({USER: b'\xef\xbb\xbf{"disableAllHooks": true}\r\n'}, {}, ["disableAllHooks"]),
        ({MANAGED: {"allowManagedHooksOnly": True}}, {}, ["allowManagedHooksOnly"]),
        ({MANAGED: {"strictPluginOnlyCustomization": ["hooks"]}}, {}, ["strictPlugin"]),
        ({USER: {"allowedHttpHookUrls": []}}, {}, ["http://127.0.0.1:*", USER]),
        ({PROJECT: {"allowedHttpHookUrls": ["http://localhost:*"]}}, {}, [PROJECT]),
        ({}, {"CLAUDE_CODE_SIMPLE": "1"}, ["CLAUDE_CODE_SIMPLE in the environment"]),
        ({USER: {"env": {"CLAUDE_CODE_SAFE_MODE": "yes"}}}, {}, ["SAFE_MODE", USER]),
        ({PROJECT: {"env": {"CLAUDE_CODE_SKIP_PROMPT_HISTORY": 1}}}, {}, ["transcript off"]),
        ({MANAGED: {"env": {"VISUAL": "vi"}}}, {}, ["VISUAL"]),
        ({MANAGED: {"env": {"no_proxy": "localhost"}}}, PROXY, ["no_proxy"]),
        (chat({"ctrl+g": None}), {}, ["ctrl+g", KEYS]),
        ({USER: b"{oops"}, {}, ["not valid JSON", USER]),
        ({USER: "{}".encode("utf-16")}, {}, ["UTF-8"]),
        ({LOCAL: []}, {}, ["not a JSON object"]),
    ],
)
def test_a_blocker_is_named_with_its_source(tmp_path, files, environ, words):
    (problem,) = problems(read(tmp_path, files, environ))
    assert all(word in problem for word in words), problem


@pytest.mark.parametrize(
    ("files", "environ"),
    [
        ({}, PROXY),
        ({USER: b""}, {}),
        ({USER: OFF, LOCAL: {"disableAllHooks": False}}, {}),
        ({USER: {"allowManagedHooksOnly": True, "env": {"VISUAL": "vi"}}}, {}),
        ({MANAGED: {"strictPluginOnlyCustomization": ["skills"]}}, {}),
        ({MANAGED: {"allowedHttpHookUrls": []}, USER: {"allowedHttpHookUrls": ["http://127.0.0.1:*"]}}, {}),
        ({PROJECT: {"env": {"CLAUDE_CODE_SIMPLE": "1"}}}, {}),
        ({USER: {"env": {"CLAUDE_CODE_SIMPLE": "0"}}}, {"CLAUDE_CODE_SIMPLE": "1"}),
        ({MANAGED: {"env": {"no_proxy": "localhost, 127.0.0.1"}}}, PROXY),
        (chat({"ctrl+e": "chat:externalEditor", "enter": "chat:submit"}), {}),
        ({USER: {"env": 7, "allowedHttpHookUrls": None}, KEYS: {"bindings": [7, {"context": "Chat"}]}}, {}),
    ],
)
def test_what_does_no_harm_is_not_reported(tmp_path, files, environ):
    assert problems(read(tmp_path, files, environ)) == []


def test_claude_config_dir_replaces_the_users_folder(tmp_path):
    files = {USER: b"{oops", "other/settings.json": OFF}
    (problem,) = problems(read(tmp_path, files, {"CLAUDE_CONFIG_DIR": str(tmp_path / "other")}))
    assert "other/settings.json" in problem


@pytest.mark.parametrize("name", ["ANTHROPIC_BASE_URL", "CLAUDE_CODE_USE_BEDROCK"])
def test_only_managed_settings_can_divert_the_trial_to_a_real_model(tmp_path, name):
    assert diversion(read(tmp_path, {USER: {"env": {name: "1"}}}, {name: "1"})) == ""
    assert name in diversion(read(tmp_path, {DROP_IN: {"env": {name: "1"}}}))
