"""The start of `ccw run`. It launches claude first, so that claude boots while Python imports the rest."""

import contextlib
import os
import signal
import socket
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wrapper.base.errors import SettingError
from wrapper.claude.launch import Launcher
from wrapper.config.settings import Settings
from wrapper.store.folder import Card, SessionDir, default_name, state_root
from wrapper.terminal.child import Child
from wrapper.terminal.keeper import Keeper, clear_up

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


@dataclass
class Started:
    """All that exists before the event loop does."""

    where: SessionDir
    launcher: Launcher
    child: Child
    unix: socket.socket
    tcp: socket.socket | None
    early_signals: list[int]


@contextlib.contextmanager
def start(settings: Settings, name: str | None, claude_arguments: Sequence[str]) -> Iterator[Started]:
    early_signals: list[int] = []
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # as under nohup
            signal.signal(number, lambda number, _: early_signals.append(number))
    folder = Path.cwd()
    with contextlib.ExitStack() as undo:
        keeper = undo.enter_context(contextlib.closing(Keeper()))
        launcher = Launcher(settings, claude_arguments, keeper)
        undo.enter_context(launcher.hook_socket)
        tcp = undo.enter_context(_listen(*settings.http_addr)) if settings.http_addr else None
        where = SessionDir(state_root(settings.state_dir), name or default_name(folder))
        where.claim()
        card = _take_over(where, folder, keeper.scratch, fresh=launcher.chooses_conversation)
        undo.callback(lambda: where.write_card(where.read_card() | {"scratch": ""}))
        unix = undo.enter_context(_listen_privately(where.socket))
        undo.callback(where.socket.unlink, missing_ok=True)
        child = launcher.start(card.get("session_id", ""))
        yield Started(where, launcher, child, unix, tcp, early_signals)


def _take_over(where: SessionDir, folder: Path, scratch: Path, *, fresh: bool) -> Card:
    card = where.read_card()
    if card.get("scratch"):
        # The last ccw of this name was killed. Its claude must be gone before ours opens the conversation.
        clear_up(Path(card["scratch"]))
    if fresh or card.get("folder") != str(folder) or not os.path.isfile(card.get("transcript", "")):
        card["session_id"] = ""
    card |= {"folder": str(folder), "pid": os.getpid(), "scratch": str(scratch)}
    where.write_card(card)
    return card


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = error.strerror if (error.errno or 0) <= 0 else os.strerror(error.errno or 0)
        raise SettingError(f"CCW_HTTP_ADDR: cannot listen on {host}:{port}: {cause}") from None


def _listen_privately(path: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    try:
        path.unlink(missing_ok=True)
        listener.bind(os.fspath(path))
        path.chmod(0o600)
        listener.listen()
    except OSError as error:
        listener.close()
        raise SettingError(f"CCW_STATE_DIR: cannot listen on {path}: {error.strerror}") from None
    return listener
