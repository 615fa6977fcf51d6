"""`ccw ui`."""

import contextlib
import os
import signal

import click

from wrapper.base.errors import CcwError, SettingError
from wrapper.cli.options import setting_options
from wrapper.cli.output import say
from wrapper.cli.remote import MaybeFleet, remote_too
from wrapper.config.settings import Settings


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The loopback port; a free one by default."
)
@click.option("--no-open", is_flag=True, help="Print the link, and start no browser.")
@setting_options("state_dir")
@remote_too
def ui(settings: Settings, fleet: MaybeFleet, port: int, no_open: bool) -> None:
    """Watch and answer all sessions on one page."""
    import secrets
    import socket

    import anyio

    from wrapper.client.local.sessions import known_sessions
    from wrapper.ui import browser, server

    known_sessions(settings)  # an unreadable state folder is an error here, and not an empty page
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise SettingError(f"--port: cannot listen on {port}: {os.strerror(error.errno or 0)}") from None
    token = secrets.token_urlsafe(32)
    # A fragment is never sent, so it reaches no log and no Referer.
    link = f"http://127.0.0.1:{listener.getsockname()[1]}/#token={token}"

    failures: list[Exception] = []

    def ready() -> None:
        try:
            say(link)
        except (CcwError, BrokenPipeError) as error:  # the page is no use without its link
            failures.append(error)
            signal.raise_signal(signal.SIGTERM)
            return
        click.echo(
            "Anyone on this machine who has that link controls your sessions. Ctrl-C ends it.", err=True
        )

    with (
        listener,
        browser.opened(link) if browser.is_available() and not no_open else contextlib.nullcontext(),
    ):
        anyio.run(server.serve, settings, fleet, listener, token, ready)
    if failures:
        raise failures[0]
