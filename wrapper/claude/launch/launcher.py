"""Builds claude's command line, environment and hook settings, and starts it. Imports nothing heavy."""

import json
import math
import os
import shlex
import shutil
import socket
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wrapper.base.errors import CcwError, SettingError
from wrapper.claude import arguments as args
from wrapper.claude.input.editor import Editor
from wrapper.claude.launch import modes, open_elsewhere, sandbox
from wrapper.claude.launch.consent import SERVERS_OFF, Withheld
from wrapper.claude.launch.unattended_answers import pre_answer
from wrapper.claude.mod import install
from wrapper.claude.settings import ClaudeSettings, given_settings, merge, sources_in
from wrapper.config.settings import TABLE, Settings
from wrapper.config.variables import environ_without
from wrapper.terminal.child import Child
from wrapper.terminal.cleanup_guard import Keeper

if TYPE_CHECKING:
    from wrapper.claude.secrets import ClaudeSecrets

HTTP_HOOKS = (
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
    "Stop",
    "StopFailure",
    "SessionEnd",
)
# claude sends the first to commands only. The second must arrive when the sandbox has just been turned on.
COMMAND_HOOKS = ("SessionStart", "ConfigChange")
HOOK_SECONDS = 10  # after this claude goes on without us
LONGEST_HOOK_SECONDS = 24 * 86_400  # a JavaScript timer of 2**31 ms or more fires at once
# Set inside another Claude Code. They would make this one think it is that one's child.
INHERITED_FROM_A_PARENT = ("CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT")


def find_binary(name: str) -> str:
    found = shutil.which(os.path.expanduser(name))
    if not found:
        raise SettingError(f"cannot find the claude binary `{name}`; install Claude Code, or set CCW_CLAUDE")
    return os.path.abspath(found)


class Launcher:
    def __init__(self, settings: Settings, folder: Path, arguments: Sequence[str], keeper: Keeper) -> None:
        args.check(arguments)
        given, self._arguments = args.take(arguments, ["--settings"])
        self._user_settings = given_settings(given)
        self._settings = settings
        self._folder = folder
        self.keeper = keeper
        self.binary = find_binary(settings.claude)
        self.claude_settings = self._read_settings()
        self.home = self.claude_settings.home
        self.mod_obstacle = install.obstacle(settings, self.claude_settings)
        self.editor = Editor(keeper.files, os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi")
        # Listening already, so a hook that fires before ccw serves just waits in the backlog.
        self.hook_socket = socket.create_server(("127.0.0.1", 0))
        self._port: int = self.hook_socket.getsockname()[1]
        self.hook_secret = ""
        self.withheld: Withheld | None = None  # when unattended
        self.warnings: list[str] = []  # about the latest launch, which comes before there is a log
        self._hooks_use_http = True
        self.on_first_prompt: Callable[[str], None] = lambda _: None

    @property
    def chooses_conversation(self) -> bool:
        return args.without_conversation(self._arguments) != self._arguments

    def secrets(self) -> "ClaudeSecrets":
        from wrapper.claude.secrets import ClaudeSecrets  # not needed before the launch

        home = {"HOME": os.path.expanduser("~")}  # claude finds its home even without the variable
        # A file that claude is told to skip still holds secrets, and a tool can show it.
        every_source = ClaudeSettings(os.environ, self._folder, self._user_settings)
        variables = [*home.items(), *every_source.variables()]
        return ClaudeSecrets({**os.environ, **home}, self._arguments, variables)

    def reread_sandbox(self) -> bool:
        """True if it has just been turned on. The running claude's hooks then fail, and cannot be changed."""
        if self._hooks_use_http and (now := self._read_settings()).sandboxed:
            self.claude_settings, self._hooks_use_http = now, False
            return True
        return False

    def why_rules_cannot_be_saved(self) -> str:
        return self._read_settings().why_rules_cannot_be_saved()

    def forget_prompt(self, prompt: str) -> None:
        """A prompt that came as one of claude's arguments must not be sent again by a relaunch."""
        self._arguments = args.without_prompt(self._arguments, prompt)
        self.on_first_prompt(prompt)

    def start(self, resume: str, permission_mode: str) -> Child:
        if not self._folder.is_dir():
            raise CcwError(f"the working folder {self._folder} is gone")
        if self.mod_obstacle and (needed := self._settings.needing_mod()):
            raise SettingError(f"{needed} cannot be kept: {self.mod_obstacle}")
        arguments = ["--resume", resume, *args.for_resuming(self._arguments)] if resume else self._arguments
        open_elsewhere.check_arguments(self.home, self._folder, arguments)
        unconfined = sandbox.check(self.claude_settings)
        self.warnings = [unconfined] if unconfined else []
        if self._settings.unattended:
            self._pre_answer()
        # New for each launch, so that a dead claude's late hooks are refused.
        self.hook_secret = os.urandom(24).hex()
        arguments = modes.no_looser_than(permission_mode, arguments)
        try:
            text = json.dumps(merge(self._user_settings, self._own_settings()))
            settings = self.keeper.files.keep("settings.json", text)
            command = [self.binary, *self._mod_arguments(), "--settings", str(settings), *arguments]
            return Child(command, self._environment())
        except OSError as error:
            raise CcwError(f"cannot start {self.binary}: {error.strerror or error}") from None

    def _mod_arguments(self) -> list[str]:
        if self.mod_obstacle:
            return []
        return install.install(self.keeper.files, self._settings, self._port, self.hook_secret)

    def _read_settings(self) -> ClaudeSettings:
        return ClaudeSettings(
            os.environ, self._folder, self._user_settings, sources=sources_in(self._arguments)
        )

    def _pre_answer(self) -> None:
        self.withheld = Withheld(self.claude_settings, self._folder)
        self.warnings += self.withheld.notices()
        keys = [layer.env.get("ANTHROPIC_API_KEY", "") for layer in self.claude_settings.layers]
        project = self.withheld.project if self.withheld.imports else None
        # The operator chose these as they chose the working folder.
        folders = args.listed_after("--add-dir", self._arguments)
        added = [self._folder / os.path.expanduser(name) for name in folders]
        trusted = [*self.withheld.trusted, *filter(os.path.isdir, added)]
        pre_answer(self.home.answers, trusted, keys, no_imports_in=project)

    def _own_settings(self) -> dict[str, Any]:
        secret_file = self.keeper.files.keep("hooks", f"{self._port} {self.hook_secret}")
        program = [sys.executable, "-I", "-S", str(Path(__file__).parents[1] / "hooks/relay.py")]
        relay: dict[str, Any] = {
            "type": "command",
            "command": shlex.join(["exec", *program, str(self._port), str(secret_file)]),
        }
        http = {
            "type": "http",
            "url": f"http://127.0.0.1:{self._port}/",
            "headers": {"Authorization": self.hook_secret},
        }
        # The sandbox's proxy stops HTTP hooks, and to let them through would open ccw's port to the tools.
        # Command hooks run outside the sandbox, at the price of a process each.
        self._hooks_use_http = not self.claude_settings.sandboxed
        post = http if self._hooks_use_http else relay
        hooks = {name: post | {"timeout": HOOK_SECONDS} for name in HTTP_HOOKS}
        hooks |= {name: relay | {"timeout": HOOK_SECONDS} for name in COMMAND_HOOKS}
        # claude runs that file before each shell command.
        mark = f'printf "%s\\n" {shlex.quote(self.keeper.shell_mark())} >> "${{CLAUDE_ENV_FILE:-/dev/null}}"'
        hooks["SessionStart"]["command"] = f"{mark}; {relay['command']}"
        hooks["PermissionRequest"] = hooks["Elicitation"] = post | {
            "timeout": math.ceil(min(self._settings.approval_seconds, LONGEST_HOOK_SECONDS)) + HOOK_SECONDS
        }
        own: dict[str, Any] = {"hooks": {name: [{"hooks": [hook]}] for name, hook in hooks.items()}}
        # The user's settings may name an editor too, and theirs would replace the environment's.
        own["env"] = {"VISUAL": self.editor.command} | self._bypass_proxies()
        # Or else the left arrow hands the conversation to claude's daemon, out of ccw's reach.
        own["disableAgentView"] = True
        if self.withheld:
            own[SERVERS_OFF] = self.withheld.servers
            # Only removes the warning for a mode that the operator chose. It chooses none.
            own["skipDangerousModePermissionPrompt"] = True
        return own | sandbox.own_settings(self.claude_settings)

    def _bypass_proxies(self) -> dict[str, str]:
        """Hooks carry unredacted text, and must never travel through a proxy. Settings can name one too."""
        environ = dict(os.environ) | dict(self.claude_settings.variables())
        variables = {}
        for name in ("no_proxy", "NO_PROXY"):
            # Programs differ in which of the two they read. One that is unset takes the other's hosts.
            direct = environ.get(name) or environ.get(name.swapcase()) or ""
            variables[name] = direct if direct == "*" else ",".join(filter(None, [direct, "127.0.0.1"]))
        return variables

    def _environment(self) -> dict[str, str]:
        environ = {k: v for k, v in environ_without(TABLE).items() if k not in INHERITED_FROM_A_PARENT}
        if environ.get("TERM", "dumb") == "dumb":
            environ["TERM"] = "xterm-256color"
        if not self.mod_obstacle:
            environ |= install.variables(self._arguments, self.claude_settings)
        return environ | {"VISUAL": self.editor.command} | self.keeper.variables()
