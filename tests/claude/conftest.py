import json

import pytest

from wrapper.claude.settings import ClaudeSettings

PLACES = {
    "user": "home/.claude/settings.json",
    "project": "work/.claude/settings.json",
    "local": "work/.claude/settings.local.json",
    "server": "home/.claude/remote-settings.json",
    "managed": "managed/managed-settings.json",
}


@pytest.fixture
def put(tmp_path):
    """Writes text, or anything else as JSON, to a scope's settings or to a path in the temporary folder."""

    def write(place, value):
        path = tmp_path / PLACES.get(place, place)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(value if isinstance(value, str) else json.dumps(value))
        return path

    (tmp_path / "work").mkdir(exist_ok=True)
    return write


@pytest.fixture
def settings_of(tmp_path, put):
    def read(environ=None, given=None, sources=("user", "project", "local"), **scopes):
        for scope, values in scopes.items():
            put(scope, values)
        variables = {"HOME": str(tmp_path / "home"), **(environ or {})}
        return ClaudeSettings(
            variables, tmp_path / "work", given or {}, tmp_path / "managed", sources=sources
        )

    return read
