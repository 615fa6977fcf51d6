"""`ccw attach` and `ccw run --attach`: claude's own screen in this terminal."""

import contextlib
import signal
from typing import TYPE_CHECKING

import anyio
import click

from wrapper.base.errors import CcwError
from wrapper.base.first import first_of
from wrapper.cli.naming import name_argument
from wrapper.cli.options import setting_options
from wrapper.cli.output import tell
from wrapper.cli.terminal import detach_key_option, need_terminal
from wrapper.client.api import Client
from wrapper.client.attach.attached_terminal import AttachedTerminal
from wrapper.client.attach.console import read_input
from wrapper.client.local.sessions import choose
from wrapper.client.transport.unix import UnixSocket
from wrapper.config.settings import Settings
from wrapper.store.folder import SessionDir

if TYPE_CHECKING:
    from wrapper.runner.app import Companion
    from wrapper.session.manager import Session

LEAVE_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)


@click.command()
@name_argument
@detach_key_option
@setting_options("state_dir")
def attach(name: str | None, detach_key: str, settings: Settings) -> None:
    """Use a session's own Claude Code screen, unredacted. Ctrl-] detaches, and leaves it running."""
    need_terminal("attach")
    where = choose(settings, name)
    Client(UnixSocket(where)).describe()  # a dead or hung session is reported before the terminal is touched

    terminal = AttachedTerminal(where, detach_key)

    async def until_over() -> None:
        with anyio.open_signal_receiver(*LEAVE_SIGNALS) as signals:
            await first_of(terminal.run, signals.__anext__)

    anyio.run(until_over)
    if terminal.session_ended:
        _tell(f"{where.name} has ended")
    else:
        _tell(f"detached from {where.name}, which goes on running")


def in_this_terminal(where: SessionDir, detach_key: str, companion: "Companion") -> "Companion":
    """The session belongs to this terminal, so after a detach it goes on here, in the foreground."""

    async def attend(session: "Session") -> None:
        async def offer_return() -> None:
            _tell(f"detached; {where.name} goes on running here. Enter attaches again, and Ctrl-C stops it")
            while not await read_input():  # Ctrl-D, or a terminal that has gone and is for ever readable
                await anyio.sleep(1)

        while not session.stop_requested.is_set():
            try:
                await AttachedTerminal(where, detach_key).run()
            except CcwError as error:
                if not session.stop_requested.is_set():
                    _tell(str(error))
            if not session.stop_requested.is_set():
                await first_of(offer_return, session.stop_requested.wait)

    async def accompany(session: "Session") -> int:
        async def stop_on_quit() -> None:
            async for _ in quits:
                session.stop()

        with anyio.open_signal_receiver(signal.SIGQUIT) as quits:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(first_of, lambda: attend(session), stop_on_quit)
                status = await companion(session)
        return status

    return accompany


def _tell(message: str) -> None:
    with contextlib.suppress(OSError):  # the terminal has gone
        tell(message)
