"""What a live trial is lent of the person's set-up, and what it is not."""

import json
import subprocess

import pytest

from wrapper.claude.home import LOGIN_FOLDER
from wrapper.claude.own_login import OwnLogin

KEY = "made-up-key-" + "0123456789" * 2
ELSEWHERE = {"env": {"ANTHROPIC_BASE_URL": "https://name:word@project.invalid:8443/key"}}


@pytest.fixture
def lend(tmp_path):
    def lend(files, environ=None, *, unattended=False):
        (tmp_path / "code/project/.git").mkdir(parents=True)
        for name, values in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(json.dumps(values))
        given = {"HOME": str(tmp_path)} | (environ or {})
        login = OwnLogin(given, tmp_path / "code/project", unattended=unattended)
        variables = login.lend_to(tmp_path / "lent")
        return login, variables, json.loads((tmp_path / "lent/settings.json").read_text())

    return lend


@pytest.mark.parametrize(
    ("trusted", "unattended", "counts"),
    [("code/project", False, True), ("other", True, True), ("other", False, False), ("code", False, False)],
)
def test_a_projects_gateway_counts_only_if_it_is_trusted(tmp_path, lend, trusted, unattended, counts):
    answers = {"projects": {str(tmp_path / trusted): {"hasTrustDialogAccepted": True}}}
    files = {".claude.json": answers, "code/project/.claude/settings.json": ELSEWHERE}
    login, _, settings = lend(files, unattended=unattended)
    assert ("ANTHROPIC_BASE_URL" in settings["env"], login.skips_project) == (counts, not counts)
    assert login.destination == ("the gateway at project.invalid:8443" if counts else "Anthropic's API")


def test_only_the_choice_of_provider_and_model_is_lent(tmp_path, lend):
    own = {"model": "haiku", "apiKeyHelper": "pwd", "hooks": {}, "permissions": {"allow": ["Bash"]}}
    own["env"] = {"CLAUDE_CODE_USE_BEDROCK": "1", "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "200"}
    answers = {"primaryApiKey": KEY, "mcpServers": {"a": {}}, "projects": {}}
    login, _, settings = lend({".claude/settings.json": own, ".claude.json": answers})
    assert settings["model"] == "haiku" and not {"hooks", "permissions"} & set(settings)
    assert own["env"].items() <= settings["env"].items() and "USE_BEDROCK" in login.destination
    folder = subprocess.check_output(settings["apiKeyHelper"], shell=True, text=True)
    assert folder == f"{tmp_path}/code/project\n"
    assert json.loads((tmp_path / "lent/.claude.json").read_text()) == {"primaryApiKey": KEY}


@pytest.mark.parametrize(
    ("environ", "in_settings", "folder"),
    [
        ({}, {}, ""),
        ({"CLAUDE_CONFIG_DIR": "/nowhere/work/"}, {}, "/nowhere/work/"),
        ({}, {"CLAUDE_CONFIG_DIR": "/nowhere/moved"}, "/nowhere/moved"),
        ({"CLAUDE_CONFIG_DIR": "/nowhere/work", LOGIN_FOLDER: ""}, {}, ""),
    ],
)
def test_the_login_stays_where_it_is_and_all_else_moves(tmp_path, lend, environ, in_settings, folder):
    _, variables, settings = lend({".claude/settings.json": {"env": in_settings}}, environ)
    assert (variables[LOGIN_FOLDER], variables["CLAUDE_CONFIG_DIR"]) == (folder, str(tmp_path / "lent"))
    assert "CLAUDE_CONFIG_DIR" not in settings["env"]


@pytest.mark.parametrize("unattended", [False, True])
def test_a_key_that_the_person_declined_is_not_charged(lend, unattended):
    answers = {"customApiKeyResponses": {"rejected": [KEY[-20:]]}}
    _, variables, _ = lend({".claude.json": answers}, {"ANTHROPIC_API_KEY": KEY}, unattended=unattended)
    assert ("ANTHROPIC_API_KEY" in variables) == unattended
