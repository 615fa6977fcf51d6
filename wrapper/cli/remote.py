"""`--remote`. Nothing that it needs is imported unless it is given."""

import contextlib
import functools
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import click

from wrapper.base.errors import SettingError
from wrapper.cli.options import Command
from wrapper.config.settings import Settings, read_settings

if TYPE_CHECKING:
    from wrapper.client.api import Client
    from wrapper.client.fleet.discovery import Fleet

MaybeFleet: TypeAlias = "Fleet | None"  # None without `--remote`


def _remote_option(help: str, with_local: bool, command: Command) -> Command:
    """Passes the command a `fleet`, or None. It goes below `setting_options`."""

    @click.option("--remote", "urls", multiple=True, metavar="URL", help=f"{help} Needs CCW_API_TOKEN.")
    @functools.wraps(command)
    def with_fleet(urls: tuple[str, ...], settings: Settings, **others: Any) -> Any:
        fleet = None
        if urls:
            from wrapper.client.fleet.discovery import Fleet

            fleet = Fleet(urls, settings, _token_source(), with_local=with_local)
        return command(fleet=fleet, settings=settings, **others)

    return with_fleet


def _token_source() -> Callable[[], str]:
    """A file is read again for each use, since `watch` and the page outlive a token that is renewed."""

    def read() -> str:
        return read_settings(os.environ, {}, ["api_token"]).api_token

    token = read()

    def current() -> str:
        nonlocal token
        if os.path.isfile(os.environ.get("CCW_API_TOKEN_FILE", "").strip()):  # a pipe can be read only once
            with contextlib.suppress(SettingError):
                token = read() or token
        return token

    return current


remote_too = functools.partial(_remote_option, "Also the sessions at this URL; repeatable.", True)
remote_instead = functools.partial(_remote_option, "Look for the session at this URL; repeatable.", False)


def client_of(settings: Settings, fleet: MaybeFleet, name: str | None) -> "Client":
    from wrapper.client.api import Client
    from wrapper.client.local.sessions import choose
    from wrapper.client.transport.unix import UnixSocket

    return Client(fleet.only(name).transport(30) if fleet else UnixSocket(choose(settings, name)))


def named_again(client: "Client") -> str:
    """The arguments with which another command reaches this session."""
    import shlex

    url = getattr(client.transport, "url", "")
    return f"--remote {shlex.quote(url)}" if url else client.name
