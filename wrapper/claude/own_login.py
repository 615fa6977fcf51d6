"""Lends the person's login, gateway and model to a claude that keeps its files in a folder of its own."""

import contextlib
import json
import os
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from wrapper.base.checkouts import checkout_of, main_checkout
from wrapper.base.errors import CcwError
from wrapper.base.files import write_whole
from wrapper.claude.home import LOGIN_FOLDER, Home
from wrapper.claude.launch.blockers import OTHER_PROVIDER, is_on
from wrapper.claude.settings import SOURCES, ClaudeSettings, merge, read

# The settings that say where requests go, and as whom. Hooks, plugins and permissions are not among them.
CHOICES = ("model", "modelOverrides", "availableModels", "forceLoginMethod", "forceLoginOrgUUID")
COMMANDS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "proxyAuthHelper")
# These would lead claude back to the person's files.
PLACES = (
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_CODE_TMPDIR",
    "CLAUDE_CODE_DEBUG_LOGS_DIR",
    "CLAUDE_CODE_PLUGIN_DIRS",
    "CLAUDE_CODE_PLUGIN_CACHE_DIR",
    "TMPDIR",
)
API_KEY = "ANTHROPIC_API_KEY"
OUTPUT_LIMIT = "CLAUDE_CODE_MAX_OUTPUT_TOKENS"
MOST_OUTPUT_TOKENS = 2048  # It bounds the one request that can overshoot a cap, and leaves room to think.
# These keep claude from spending, waiting or writing more than the trial needs.
FRUGAL = {
    "CLAUDE_CODE_MAX_RETRIES": "1",  # With claude's own number, a failure takes minutes to show.
    "CLAUDE_CODE_DISABLE_TERMINAL_TITLE": "1",
    "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
    "CLAUDE_CODE_AUTO_CONNECT_IDE": "false",
    "ENABLE_CLAUDEAI_MCP_SERVERS": "false",
    "DISABLE_AUTOUPDATER": "1",
}


class OwnLogin:
    """`unattended` is the person's own setting, with which ccw would trust the folder and any API key."""

    def __init__(self, environ: Mapping[str, str], folder: Path, *, unattended: bool) -> None:
        self._environ = environ
        self._folder = folder
        self._answers = read("user", Home(environ).answers).values
        self._unattended = unattended
        # A repository's settings can run a command, or send the key to a host of their choice.
        is_trusted = unattended or self._is_trusted()
        self._settings = ClaudeSettings(environ, folder, sources=SOURCES if is_trusted else ("user",))
        self.skips_project = self._lent(ClaudeSettings(environ, folder)) != self._lent(self._settings)

    @property
    def destination(self) -> str:
        """Where the requests go, in words. It leaves out the parts of a URL that can hold a secret."""
        for layer in self._settings.layers:
            for name in filter(OTHER_PROVIDER.fullmatch, layer.env):
                if is_on(self._settings.variable(name)[1]):
                    return f"the provider that {name} chooses"
        _, url = self._settings.variable("ANTHROPIC_BASE_URL")
        if not url:
            return "Anthropic's API"
        try:
            host = urlsplit(url).netloc.rpartition("@")[2]
        except ValueError:
            host = ""
        return f"the gateway at {host or 'ANTHROPIC_BASE_URL'}"

    def lend_to(self, config: Path) -> dict[str, str]:
        """Fills that new folder, and returns the environment of a claude that uses it."""
        source, _ = self._settings.variable("CLAUDE_CONFIG_DIR", "managed")
        if source:
            raise CcwError(f"not tried, as claude would write among your files: {source} sets its folder")
        settings = self._lent(self._settings)
        settings["env"] = settings.get("env", {}) | FRUGAL | {OUTPUT_LIMIT: str(self._output_limit())}
        settings["disableDeepLinkRegistration"] = "disable"  # It would add a file to the desktop's.
        answers = {k: v for k, v in self._answers.items() if k not in ("projects", "mcpServers")}
        files = {"settings.json": settings, ".claude.json": answers}
        if from_server := read("server", self._settings.home.config / "remote-settings.json").values:
            files["remote-settings.json"] = from_server
        config.mkdir()
        for name, values in files.items():
            write_whole(config / name, json.dumps(values).encode())
        places = {"CLAUDE_CONFIG_DIR": str(config), LOGIN_FOLDER: self._login()}
        # claude reads some variables before its settings, which then outrank them.
        return self._usable(self._environ) | FRUGAL | places

    def _login(self) -> str:
        """claude uses the login where it is. A copy that it renewed would log the person out of the first."""
        source, folder = self._settings.variable(LOGIN_FOLDER, "environment", "user")
        if not source:
            _, folder = self._settings.variable("CLAUDE_CONFIG_DIR", "environment", "user")
        # An absolute path keeps its spelling, since the name of the entry in macOS's keychain is made of it.
        return folder if not folder or folder.startswith("/") else str(self._folder / folder)

    def _lent(self, settings: ClaudeSettings) -> dict[str, Any]:
        lent: dict[str, Any] = {}
        for layer in (layer for layer in settings.layers if layer.scope in SOURCES):
            lent = merge(lent, {name: layer.values[name] for name in CHOICES if name in layer.values})
            lent = merge(lent, {"env": self._usable(layer.env)} if layer.env else {})
            for name in filter(layer.values.get, COMMANDS):
                # The command may name a file by its path from the project.
                lent[name] = f"cd {shlex.quote(str(self._folder))} || exit; {layer.values[name]}"
        return lent

    def _usable(self, variables: Mapping[str, str]) -> dict[str, str]:
        usable = {name: value for name, value in variables.items() if name not in PLACES}
        if self._is_declined(usable.get(API_KEY, "")):
            del usable[API_KEY]
        return usable

    def _is_declined(self, key: str) -> bool:
        """The person has told claude to use their login, and not this key."""
        responses = self._answers.get("customApiKeyResponses")
        declined = responses.get("rejected") if isinstance(responses, dict) else None
        return (
            bool(key)
            and not self._unattended
            and isinstance(declined, list)
            and key.strip()[-20:] in declined
        )

    def _is_trusted(self) -> bool:
        """Trust in a folder covers those below it, but not a repository that was cloned there."""
        folder = self._folder.resolve()
        checkout = checkout_of(folder)
        places = [place for place in (folder, *folder.parents) if place.is_relative_to(checkout or "/")]
        projects = self._answers.get("projects")
        if not isinstance(projects, dict):
            return False
        answers = [projects.get(str(place)) for place in (*places, main_checkout(folder))]
        return any(isinstance(answer, dict) and answer.get("hasTrustDialogAccepted") for answer in answers)

    def _output_limit(self) -> int:
        _, own = self._settings.variable(OUTPUT_LIMIT)
        return min(int(own), MOST_OUTPUT_TOKENS) if own.isdecimal() and int(own) else MOST_OUTPUT_TOKENS


@contextlib.contextmanager
def tidying_home() -> Iterator[None]:
    """claude runs gsettings at each start, and no variable moves the cache that this makes in the home."""
    cache = Path(os.path.expanduser("~/.cache/dconf/user"))
    new = [path for path in (cache, *cache.parents[:2]) if not os.path.lexists(path)]
    try:
        yield
    finally:
        for path in new:
            with contextlib.suppress(OSError):  # It was not made, or something else is in it by now.
                (path.unlink if path == cache else path.rmdir)()
