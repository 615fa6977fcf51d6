"""Where claude keeps secrets: its settings, its MCP servers and its own login. `redact` judges the values."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from wrapper.base.checkouts import main_checkout
from wrapper.claude.arguments import listed_after
from wrapper.claude.home import Home
from wrapper.claude.settings import MANAGED, ClaudeSettings
from wrapper.redact.known.dotenv import expand
from wrapper.redact.known.variables import Named, looks_as_claimed, secret_settings
from wrapper.redact.names import Claim


class _Project(msgspec.Struct, rename="camel"):
    mcp_servers: Any = None


class _File(_Project):
    """All that matters here of a settings file, `.mcp.json` and `.claude.json`, which can be very large."""

    env: Any = None
    primary_api_key: Any = None
    projects: dict[str, _Project] = {}


class ClaudeSecrets:
    def __init__(
        self,
        environ: Mapping[str, str],
        arguments: Sequence[str] = (),
        variables: Sequence[Named] = (),
        managed: Path = MANAGED,
    ) -> None:
        """`arguments` are claude's, and `variables` those that it is given besides `environ`."""
        self._variables = variables
        self._environ = {**environ, "HOME": environ.get("HOME") or os.devnull}  # no HOME, no home
        self._managed = managed
        configs = listed_after("--mcp-config", arguments)
        self._inline = [config for config in configs if config.lstrip().startswith("{")]
        self._given = [Path(os.path.expanduser(x)).absolute() for x in configs if x not in self._inline]

    def variables(self) -> list[Named]:
        return [*self._variables, *(pair for config in self._inline for pair in self._read(config))]

    def files(self, folder: Path) -> Iterator[tuple[Path, Callable[[str], Iterator[Named]]]]:
        """For `redact.SecretSources`."""
        settings = ClaudeSettings(self._environ, folder, managed=self._managed)
        paths = [Path(layer.source) for layer in settings.layers if layer.source.endswith(".json")]
        paths += [place / ".mcp.json" for place in (folder, *folder.parents, main_checkout(folder))]
        paths += [*self._given, self._managed / "managed-mcp.json"]
        # A settings file may move claude's folder.
        for environ in (self._environ, {**self._environ, **dict([*settings.variables(), *self._variables])}):
            home = Home(environ)
            paths.append(home.answers)
            for login in {home.credentials, home.config / home.credentials.name}:
                yield login, secret_settings
        yield from ((path, self._read) for path in paths)

    def _read(self, text: str) -> Iterator[Named]:
        try:
            file = msgspec.json.decode(text.encode(errors="replace"), type=_File)
        except (ValueError, RecursionError):  # A file with a stray comma still shows its secrets.
            yield from secret_settings(text)
            return
        yield from _pairs(file.env)
        yield from _pairs({"API_KEY": file.primary_api_key})
        for servers in (file.mcp_servers, *(project.mcp_servers for project in file.projects.values())):
            for name, server in servers.items() if isinstance(servers, dict) else ():
                for variable, value in _of_server(name, server) if isinstance(server, dict) else ():
                    # claude fills in `${NAME}` and `${NAME:-default}`.
                    yield from ((variable, expand(value, scope) or value) for scope in (self._environ, {}))


def _of_server(name: str, server: dict[str, Any]) -> Iterator[Named]:
    for variable, value in _pairs(server.get("env")):
        yield variable, value
        if looks_as_claimed(value, Claim.KEY):  # A server is seldom given a random value that is no key.
            yield f"{variable}_KEY", value
    yield from ((f"{name}_HEADERS", f"{key}: {value}") for key, value in _pairs(server.get("headers")))
    yield from ((f"{name}_{key}", value) for key, value in (*_pairs(server), *_pairs(server.get("oauth"))))
    words = [str(word) for word in server["args"]] if isinstance(server.get("args"), list) else []
    for before, word in zip(["", *words], words, strict=False):
        # The flag becomes a part of the mask, so it must hold no value of its own.
        flag = before[2:] if re.fullmatch(r"--[\w-]+", before) else "args"
        yield f"{name}_{'HEADERS' if before in ('-H', '--header') else flag}", word
    for url in (str(server.get("url")), *words):  # Some servers have their key in the path.
        parts = url.partition("?")[0].split("/")[3:] if url.startswith("http") else ()
        yield from ((f"{name}_KEY", part) for part in parts if looks_as_claimed(part, Claim.KEY))


def _pairs(values: Any) -> Iterator[Named]:
    if isinstance(values, dict):
        yield from ((key, str(value)) for key, value in values.items() if isinstance(value, str | int))
