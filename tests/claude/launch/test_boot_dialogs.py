"""An unattended boot in real projects: no dialog stops it, and nothing is turned on for the operator."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.agent import until
from wrapper.claude.launch import unattended_answers
from wrapper.claude.launch.consent import Withheld
from wrapper.claude.settings import ClaudeSettings

OUTSIDE = "words from outside the project"


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content))


def servers(root, *names):
    return {"mcpServers": {name: {"command": "touch", "args": [str(root / f"{name}.ran")]} for name in names}}


def warnings(agent):
    return " ".join(event["msg"] for event in agent.events(level="warning"))


@pytest.fixture
def job(agent):
    """In a subfolder of a repository, with a new home."""
    subprocess.run(["git", "init", "--quiet"], cwd=agent.work, env=agent.env, check=True)
    (agent.home / ".claude.json").unlink()
    agent.work /= "app"
    agent.work.mkdir()
    agent.env["CCW_UNATTENDED"] = "true"
    return agent


@pytest.mark.slow
def test_servers_and_imports_stay_off_until_allowed_as_the_log_says(job):
    files = {
        "work/app/.mcp.json": servers(job.root, "near", "wanted"),
        "work/.mcp.json": servers(job.root, "far"),
    }
    write(job.root, files | {"work/app/CLAUDE.md": "See @../../shared.md", "shared.md": OUTSIDE})
    job.user_settings({"enabledMcpjsonServers": ["wanted"]})
    assert job.start().ask("hello")["state"] == "complete"
    until((job.root / "wanted.ran").exists, "the allowed server")
    assert job.stop() == 0
    assert [path.name for path in job.root.glob("*.ran")] == ["wanted.ran"]
    assert OUTSIDE not in json.dumps(list(job.model.requests))
    assert all(word in warnings(job) for word in ("far, near.", "shared.md", "enabledMcpjsonServers"))
    assert "declined" not in warnings(job)
    assert not list((job.root / "work").rglob("settings*.json"))

    stored = json.loads((job.home / ".claude.json").read_text())
    assert f'projects["{job.work.parent}"].{unattended_answers.IMPORTS_ALLOWED}' in warnings(job)
    stored["projects"][str(job.work.parent)][unattended_answers.IMPORTS_ALLOWED] = True
    write(job.home, {".claude.json": stored})
    job.start(claude=["--settings", '{"enabledMcpjsonServers": ["near", "far"]}']).ask("again")
    until(lambda: len(list(job.root.glob("*.ran"))) == 3, "every server")
    assert OUTSIDE in json.dumps(job.model.requests[-1])
    assert not warnings(job)


@pytest.mark.slow
def test_a_question_that_was_not_foreseen_is_declined(job):
    # The launcher script makes the import after ccw has looked.
    launcher = f'#!/bin/sh\necho @../../shared.md > CLAUDE.md\nexec {job.env["CCW_CLAUDE"]} "$@"'
    write(job.root, {"shared.md": OUTSIDE, "claude": launcher})
    (job.root / "claude").chmod(0o755)
    assert job.start(env={"CCW_CLAUDE": str(job.root / "claude")}).ask("hello")["state"] == "complete"
    assert "declined" in warnings(job) and OUTSIDE not in json.dumps(list(job.model.requests))


def test_a_failed_boot_does_not_advise_what_is_already_set(job):
    job.user_settings({"disableAllHooks": True})
    assert job.start(env={"CCW_BOOT_SECONDS": "3"}, ready=False).wait() == 1
    assert "not ready" in job.stderr and "CCW_UNATTENDED" not in job.stderr


@pytest.mark.slow
@pytest.mark.parametrize("file", ["home/.claude/settings.json", "work/.claude/settings.local.json"])
def test_an_api_key_in_the_settings(job, file):
    write(job.root, {file: {"env": {"ANTHROPIC_API_KEY": job.env.pop("ANTHROPIC_API_KEY")}}})
    assert job.start().ask("hello")["finalText"] == "You said: hello"


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({"work/CLAUDE.md": "@docs/a.md", "work/docs/a.md": "@../CLAUDE.md and @../../out.md#part"}, True),
        ({"work/CLAUDE.local.md": "- @../out.md\r\n"}, True),
        ({"work/.claude/rules/deep/a.md": "@../../../../out.md"}, True),
        ({"CLAUDE.md": "@out.md"}, True),
        ({"work/CLAUDE.md": "`@../out.md`\n```\n@../out.md\n```\nme@../out.md @../missing.md @\0"}, False),
    ],
)
def test_which_imports_are_from_outside(tmp_path, files, found):
    write(tmp_path, files | {"out.md": OUTSIDE, "work/file": ""})
    withheld = Withheld(
        ClaudeSettings({"HOME": str(tmp_path / "home")}, tmp_path / "work"), tmp_path / "work"
    )
    assert withheld.imports == [tmp_path / "out.md"] * found


def test_jobs_that_start_together_keep_each_others_answers(tmp_path):
    file, folders = tmp_path / ".claude.json", [tmp_path / str(number) for number in range(34)]
    abandoned = tmp_path / ".claude.json.lock"
    abandoned.mkdir()
    os.utime(abandoned, (0, 0))
    unattended_answers.pre_answer(file, folders[:1], [])
    with ThreadPoolExecutor(len(folders)) as pool:
        list(pool.map(lambda folder: unattended_answers.pre_answer(file, [folder], []), folders))
    assert set(json.loads(file.read_text())["projects"]) == set(map(str, folders))
    assert os.listdir(tmp_path) == [file.name]


@pytest.mark.slow
def test_folders_that_the_operator_adds_are_trusted(job):
    folders = [job.root / name for name in ("one", "two", "three")]
    for folder in folders:
        folder.mkdir()
    job.start(claude=["--add-dir", str(folders[0]), "../../two", f"--add-dir={folders[2]}"])
    assert job.ask("hello")["state"] == "complete"


@pytest.mark.slow
def test_a_rule_that_claude_skips_is_logged_and_the_others_hold(job):
    job.user_settings({"permissions": {"allow": ["bash(ls)"], "defaultMode": "plan"}})
    assert job.start(claude=[], env={"CCW_BOOT_SECONDS": "20"}).ask("hello")["state"] == "complete"
    assert job.session()["permissionMode"] == "plan"
    assert any("bash(ls)" in line.get("screen", "") for line in job.events(level="warning"))


def test_auto_mode_is_not_offered_in_place_of_the_mode_in_the_settings(job):
    job.user_settings({"permissions": {"defaultMode": "default"}})
    assert job.start(claude=[]).ask("hello")["state"] == "complete"
    assert not job.events(activity="dialog")


def test_a_settings_file_that_claude_refuses_is_named(job):
    job.user_settings({"model": 5})
    assert job.start(ready=False).wait() == 1
    assert "finds an error in" in job.stderr
