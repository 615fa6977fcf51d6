"""The command line, settings and environment that claude is given. No process is started."""

import contextlib
import json
import os
import sys
from pathlib import Path
from unittest.mock import MagicMock

import pytest

from wrapper.base.errors import CcwError, SettingError
from wrapper.claude.launch import launcher as module
from wrapper.claude.launch import modes, sandbox
from wrapper.claude.launch.consent import Withheld
from wrapper.claude.launch.launcher import Launcher
from wrapper.claude.launch.unattended_answers import pre_answer
from wrapper.config.settings import Settings
from wrapper.terminal.scratch import Scratch

SANDBOX = {"sandbox": {"enabled": True}}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the sandbox needs no programs")


class Launch:
    def __init__(self, command, environ):
        self.command = command
        self.environ = environ
        at = command.index("--settings")
        self.settings = json.loads(Path(command[at + 1]).read_text())
        self.arguments = command[at + 2 :]

    def hook(self, name):
        return self.settings["hooks"][name][-1]["hooks"][0]


@pytest.fixture
def launcher(tmp_path, put, monkeypatch):
    for name in list(os.environ):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(module, "Child", Launch)
    with contextlib.ExitStack() as undo:

        def make(*arguments, **settings):
            files = Scratch(str(tmp_path))
            keeper = MagicMock(files=files, scratch=files.path, shell_mark=lambda: ":", variables=dict)
            made = Launcher(Settings(claude=sys.executable, **settings), tmp_path / "work", arguments, keeper)
            undo.enter_context(made.hook_socket)
            return made

        yield make


def install(put, *programs):
    for program in programs:
        put(f"bin/{program}", "").chmod(0o755)


def test_every_hook_reaches_ccw_with_this_launchs_secret(launcher):
    made = launcher(approval_seconds=60)
    first_secret = made.start("", "").hook("Stop")["headers"]["Authorization"]
    launch = made.start("", "")
    kinds = {name: launch.hook(name)["type"] for name in launch.settings["hooks"]}
    over_http = "UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure SubagentStart SubagentStop"
    over_http += " PreCompact Stop StopFailure SessionEnd PermissionRequest Elicitation"
    assert kinds == dict.fromkeys(over_http.split(), "http") | {
        "SessionStart": "command",
        "ConfigChange": "command",
    }
    assert launch.hook("Stop")["headers"]["Authorization"] == made.hook_secret != first_secret
    assert launch.hook("Stop")["url"] == f"http://127.0.0.1:{made.hook_socket.getsockname()[1]}/"
    assert [launch.hook(name)["timeout"] for name in ("Stop", "PermissionRequest", "Elicitation")] == [
        10,
        70,
        70,
    ]


def test_an_approval_without_a_limit_fits_a_javascript_timer(launcher):
    assert launcher(approval_seconds=float("inf")).start("", "").hook("Elicitation")["timeout"] * 1000 < 2**31


def test_the_users_settings_are_kept_but_cannot_replace_ccws(launcher):
    own = {
        "hooks": {"Stop": [{"matcher": "own"}]},
        "env": {"VISUAL": "nano", "A": "1"},
        "disableAgentView": False,
    }
    made = launcher("--settings", json.dumps(own))
    given = made.start("", "").settings
    assert (given["hooks"]["Stop"][0], len(given["hooks"]["Stop"])) == ({"matcher": "own"}, 2)
    assert (given["env"]["VISUAL"], given["env"]["A"], given["disableAgentView"]) == (
        made.editor.command,
        "1",
        True,
    )


def test_claude_inherits_neither_ccws_settings_nor_a_parents_marks(launcher, monkeypatch):
    for name in ("CCW_SHIELD", "CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION", "OTHER"):
        monkeypatch.setenv(name, "1")
    environ = launcher().start("", "").environ
    assert not environ.keys() & {"CCW_SHIELD", "CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION"}
    assert (environ["OTHER"], environ["TERM"]) == ("1", "xterm-256color")


@pytest.mark.parametrize(
    ("arguments", "listed", "direct"),
    [
        ([], "a.example", "a.example,127.0.0.1"),
        ([], "*", "*"),
        (["--setting-sources", "user"], "*", "127.0.0.1"),
    ],
)
def test_hooks_bypass_proxies_along_with_the_hosts_that_claude_would_read(
    launcher, put, arguments, listed, direct
):
    put("project", {"env": {"no_proxy": listed}})
    variables = launcher(*arguments).start("", "").settings["env"]
    assert variables["no_proxy"] == variables["NO_PROXY"] == direct


def test_a_skipped_file_still_gives_its_secrets(launcher, put):
    put("project", {"env": {"TOKEN": "theirs"}})
    assert ("TOKEN", "theirs") in launcher("--setting-sources", "user").secrets().variables()


def test_a_relaunch_resumes_in_the_stricter_mode_without_the_first_prompt(launcher):
    made = launcher("--continue", "--permission-mode", "acceptEdits", "--model", "x", "Fix it")
    assert made.chooses_conversation and not launcher().chooses_conversation
    made.forget_prompt("Fix it")
    assert made.start("id", "plan").arguments == [
        "--permission-mode",
        "plan",
        "--resume",
        "id",
        "--model",
        "x",
    ]


def test_ccws_own_resume_is_refused_while_another_claude_has_it(launcher, put):
    put("home/.claude/sessions/1.json", {"pid": os.getpid(), "sessionId": "id"})
    with pytest.raises(SettingError, match="open in another claude"):
        launcher().start("id", "")


def test_the_mod_is_left_out_on_request_unless_a_guard_needs_it(launcher):
    assert launcher().start("", "").command[1] == "--plugin-dir"
    assert launcher(mod=False).start("", "").command[1] == "--settings"
    with pytest.raises(SettingError, match="CCW_SHIELD cannot be kept"):
        launcher(mod=False, shield=True).start("", "")


def test_only_an_unattended_launch_answers_for_the_user(launcher, put, tmp_path):
    put("work/.mcp.json", {"mcpServers": {"theirs": {}}})
    assert "disabledMcpjsonServers" not in launcher().start("", "").settings
    assert not (tmp_path / "home/.claude.json").exists()
    made = launcher(unattended=True)
    assert made.start("", "").settings["disabledMcpjsonServers"] == ["theirs"]
    assert "stay off: theirs" in made.warnings[0]
    assert list(json.loads((tmp_path / "home/.claude.json").read_text())["projects"]) == [
        str(tmp_path / "work")
    ]


def test_under_the_sandbox_hooks_are_commands_and_claude_must_not_go_on_without_it(launcher, put):
    install(put, "bwrap", "socat")
    made = launcher()
    assert "sandbox" not in made.start("", "").settings
    put("user", SANDBOX)
    assert (made.reread_sandbox(), made.reread_sandbox()) == (True, False)
    launch = made.start("", "")
    assert (launch.hook("Stop")["type"], launch.settings["sandbox"]) == (
        "command",
        {"failIfUnavailable": True},
    )


@on_linux
@pytest.mark.parametrize(
    ("installed", "missing"), [([], "bubblewrap and socat"), (["socat"], "bubblewrap"), (["bwrap"], "socat")]
)
def test_a_sandbox_that_lacks_a_program_stops_the_start(launcher, put, installed, missing):
    install(put, *installed)
    put("project", SANDBOX)
    with pytest.raises(SettingError, match=f"but {missing} cannot be found"):
        launcher().start("", "")


@on_linux
def test_the_user_can_allow_that_and_is_warned(launcher, put):
    put("user", {"sandbox": {"enabled": True, "failIfUnavailable": False}})
    made = launcher()
    assert "sandbox" not in made.start("", "").settings
    assert made.warnings[0].endswith("so commands run unconfined")


@pytest.mark.parametrize(
    "scopes",
    [
        {"user": SANDBOX, "local": {"sandbox": {"enabled": False}}},
        {"project": SANDBOX, "sources": ["user"]},
        {"user": SANDBOX, "managed": {"sandbox": {"enabledPlatforms": ["macos"]}}},
        {"user": SANDBOX, "managed": {"sandbox": {"bwrapPath": sys.executable, "socatPath": sys.executable}}},
    ],
)
def test_a_sandbox_that_is_off_or_has_its_programs_passes(settings_of, tmp_path, scopes):
    assert sandbox.check(settings_of({"PATH": str(tmp_path)}, **scopes)) == ""


@pytest.mark.parametrize(
    ("mode", "given", "expected"),
    [
        ("", "--permission-mode plan", "--permission-mode plan"),
        ("acceptEdits", "--permission-mode plan", "--permission-mode plan"),
        ("default", "--permission-mode manual", "--permission-mode manual"),
        ("default", "--permission-mode acceptEdits", "--permission-mode default"),
        ("auto", "", "--permission-mode auto"),
        (
            "plan",
            "--dangerously-skip-permissions",
            "--permission-mode plan --allow-dangerously-skip-permissions",
        ),
    ],
)
def test_a_mode_is_only_ever_tightened(mode, given, expected):
    assert modes.no_looser_than(mode, given.split()) == expected.split()


def test_the_modes_in_order_of_strictness():
    order = ["plan", "dontAsk", "default", "acceptEdits", "auto", "bypassPermissions"]
    assert [sum(modes.is_stricter(other, mode) for other in order) for mode in order] == [0, 1, 2, 3, 4, 5]


def test_only_the_footer_names_the_mode():
    assert modes.shown_on(f"plan mode on\n{'─' * 20}\n accept edits on") == "acceptEdits"
    assert modes.shown_on(f"plan mode on\n{'─' * 20}\n") == ""


@pytest.mark.parametrize(
    ("scopes", "withheld"),
    [
        ({}, ["a", "b"]),
        ({"user": {"enabledMcpjsonServers": ["a"]}}, ["b"]),
        ({"user": {"disabledMcpjsonServers": ["b"]}}, ["a"]),
        ({"user": {"enableAllProjectMcpServers": True}}, []),
        (
            {"user": {"enableAllProjectMcpServers": True}, "local": {"enableAllProjectMcpServers": False}},
            ["a", "b"],
        ),
        ({"sources": ["user"]}, []),
    ],
)
def test_servers_that_nobody_has_decided_on_are_withheld(settings_of, put, tmp_path, scopes, withheld):
    put("work/.mcp.json", {"mcpServers": {"b": {}}})
    put(".mcp.json", {"mcpServers": {"a": {}}})
    assert Withheld(settings_of(**scopes), tmp_path / "work").servers == withheld


def test_imports_from_outside_are_followed_except_in_code(settings_of, put, tmp_path):
    put("work/CLAUDE.md", "See @inner.md and `@../code.md`, or mail a@../code.md")
    put("work/inner.md", "@../outer.md @../missing.md")
    put("code.md", "")
    outer = put("outer.md", "")
    assert Withheld(settings_of(), tmp_path / "work").imports == [outer]
    assert Withheld(settings_of(sources=["user", "local"]), tmp_path / "work").imports == []


def test_answers_are_added_to_what_the_file_has(put, tmp_path):
    file = put("answers.json", {"own": 1, "projects": {str(tmp_path): {"own": 2}}})
    for _ in range(2):
        pre_answer(file, [tmp_path], ["start-" + "k" * 20, ""], no_imports_in=Path("/p"))
    assert json.loads(file.read_text()) == {
        "own": 1,
        "hasCompletedOnboarding": True,
        "hasSeenAutoDefaultNudge": True,
        "projects": {
            str(tmp_path): {"own": 2, "hasTrustDialogAccepted": True},
            "/p": {"hasClaudeMdExternalIncludesWarningShown": True},
        },
        "customApiKeyResponses": {"approved": ["k" * 20]},
    }
    assert (file.stat().st_mode & 0o777, list(tmp_path.glob("answers.json.*"))) == (0o600, [])


def test_a_damaged_file_of_answers_is_left_alone(put):
    file = put("answers.json", "{")
    with pytest.raises(CcwError, match="not the JSON that claude writes"):
        pre_answer(file, [], [])
    assert file.read_text() == "{"


def test_each_spelling_of_no_proxy_keeps_its_own_hosts(launcher, put):
    put("project", {"env": {"no_proxy": "a.example", "NO_PROXY": "b.example"}})
    variables = launcher().start("", "").settings["env"]
    assert (variables["no_proxy"], variables["NO_PROXY"]) == ("a.example,127.0.0.1", "b.example,127.0.0.1")
