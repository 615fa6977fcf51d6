"""The start of `ccw run`. It launches claude first, so that claude boots while Python imports the rest."""

import contextlib
import os
import signal
import socket
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from wrapper.base.errors import CcwError, SettingError
from wrapper.claude.launch.launcher import Launcher
from wrapper.config.remembered import Guards
from wrapper.config.settings import Settings, with_flags
from wrapper.runner import guards, restoring
from wrapper.session.workplace import Workplace
from wrapper.store.folder import SessionDir
from wrapper.terminal.child import Child
from wrapper.terminal.cleanup_guard import Keeper

if TYPE_CHECKING:
    from wrapper.backup.takeover import Backup
    from wrapper.config.tls import Certificate

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


@dataclass
class Started:
    """All that exists before the event loop does."""

    settings: Settings  # with the guards that a backup has brought
    where: SessionDir
    workplace: Workplace
    launcher: Launcher
    child: Child
    unix: socket.socket
    tcp: socket.socket | None
    certificate: "Certificate | None"
    early_signals: list[int]
    backup: "Backup | None"
    is_once: bool


@contextlib.contextmanager
def start(
    settings: Settings,
    folder: Path,
    where: SessionDir,
    claude_arguments: Sequence[str],
    protections: Guards,
    *,
    once: str | None = None,
    holds_name: bool = False,
    after_restore: Callable[[], None] = lambda: None,
) -> Iterator[Started]:
    """`once` is the prompt of a `--once` run, which begins a new conversation unless it was cut off."""
    if settings.traces != "off":
        from wrapper.config.tracing import check_tracing

        check_tracing(os.environ)
    certificate = _certificate(settings)
    early_signals: list[int] = []
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # as under nohup
            signal.signal(number, lambda number, _: early_signals.append(number))
    with contextlib.ExitStack() as undo:
        fresh = once is not None
        backup = None
        if settings.backup_url:
            if not holds_name:
                where.claim()
                holds_name = True
            backup = restoring.take_over_backup(settings, where, folder, claude_arguments)
            undo.callback(backup.close)
            if backup.was_restored:
                after_restore()
            fresh = once is not None and not restoring.has_begun_task(where, once)
            if not fresh:
                protections = restoring.with_restored_guards(protections, backup)
                settings = with_flags(settings, protections.values)
        keeper = undo.enter_context(contextlib.closing(Keeper()))
        launcher = Launcher(settings, folder, claude_arguments, keeper)
        undo.enter_context(launcher.hook_socket)
        tcp = undo.enter_context(_listen(*settings.http_addr)) if settings.http_addr else None
        if not holds_name:
            where.claim()
        workplace = Workplace(
            where, folder, keeper.scratch, resumes=not launcher.chooses_conversation, fresh=fresh
        )
        undo.callback(workplace.close)
        unix = undo.enter_context(listen_privately(where.socket))
        undo.callback(where.socket.unlink, missing_ok=True)
        child = launcher.start(workplace.session_id, workplace.permission_mode)
        protections = guards.with_check(protections, folder)
        settings = with_flags(settings, {"verify": protections.values["verify"]})
        with contextlib.suppress(CcwError):  # A full disk must not stop the agent.
            guards.save(where, protections)
        _compile_masking_rules()
        yield Started(
            settings=settings,
            where=where,
            workplace=workplace,
            launcher=launcher,
            child=child,
            unix=unix,
            tcp=tcp,
            certificate=certificate,
            early_signals=early_signals,
            backup=backup,
            is_once=once is not None,
        )


def _compile_masking_rules() -> None:
    """Compiling frees a megabyte at its end. Done this early, the session's imports use that again."""
    from wrapper.redact.find.recogniser import default_recogniser

    default_recogniser()


def _certificate(settings: Settings) -> "Certificate | None":
    if not (settings.http_addr and settings.tls_cert_file and settings.tls_key_file):
        return None
    from wrapper.config.tls import Certificate  # most sessions launch claude without waiting for `ssl`

    return Certificate(settings.tls_cert_file, settings.tls_key_file)


def _listen(host: str, port: int) -> socket.socket:
    """`[::]` is every address: of both families, or of IPv4 where the kernel has no IPv6."""
    both = host == "::" and socket.has_dualstack_ipv6()
    host = "0.0.0.0" if host == "::" and not both else host
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, dualstack_ipv6=both)
    except OSError as error:
        cause = error.strerror if (error.errno or 0) <= 0 else os.strerror(error.errno or 0)
        raise SettingError(f"CCW_HTTP_ADDR: cannot listen on {host}:{port}: {cause}") from None


def listen_privately(path: Path) -> socket.socket:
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
