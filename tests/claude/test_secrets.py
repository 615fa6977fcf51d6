import json

import pytest

from wrapper.claude.secrets import ClaudeSecrets

KEY = "zq8Xw7Lm2Pv9Kd4Rt6Yb3Nc5"


@pytest.mark.parametrize(
    ("server", "name", "value"),
    [
        ({"env": {"THING": KEY}}, "THING_KEY", KEY),
        ({"env": {"TOKEN": "${OUTER}"}}, "TOKEN", "outer"),
        ({"env": {"TOKEN": "${OUTER:-default}"}}, "TOKEN", "default"),
        ({"headers": {"X-Key": "v"}}, "s_HEADERS", "X-Key: v"),
        ({"oauth": {"clientSecret": "v"}}, "s_clientSecret", "v"),
        ({"args": ["--token", "v"]}, "s_token", "v"),
        ({"args": ["--token=a", "v"]}, "s_args", "v"),
        ({"args": ["-H", "X-Key: v"]}, "s_HEADERS", "X-Key: v"),
        ({"url": f"https://mcp.example/{KEY}/sse"}, "s_KEY", KEY),
    ],
)
def test_a_servers_values_are_offered_under_telling_names(server, name, value):
    arguments = ["--mcp-config", json.dumps({"mcpServers": {"s": server}})]
    assert (name, value) in ClaudeSecrets({"OUTER": "outer"}, arguments).variables()


@pytest.mark.parametrize(
    ("place", "content"),
    [
        ("user", {"env": {"TOKEN": KEY}}),
        ("local", f'{{"env": {{"TOKEN": "{KEY}",}}}}'),
        (".mcp.json", {"mcpServers": {"s": {"env": {"TOKEN": KEY}}}}),
        ("managed/managed-mcp.json", {"mcpServers": {"s": {"env": {"TOKEN": KEY}}}}),
        ("home/.claude.json", {"primaryApiKey": KEY}),
        ("home/.claude.json", {"projects": {"/p": {"mcpServers": {"s": {"env": {"TOKEN": KEY}}}}}}),
        ("home/.claude/.credentials.json", {"claudeAiOauth": {"accessToken": KEY}}),
    ],
)
def test_each_of_claudes_files_is_searched(put, tmp_path, place, content):
    path = put(place, content)
    secrets = ClaudeSecrets({"HOME": str(tmp_path / "home")}, managed=tmp_path / "managed")
    read = dict(secrets.files(tmp_path / "work"))[path]
    assert KEY in [value for _, value in read(path.read_text())]
