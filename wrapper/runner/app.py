"""Wires a session together, and takes it apart in order."""

import contextlib
import functools
import math
import signal
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import anyio
import structlog
from anyio.abc import TaskGroup
from starlette.types import ASGIApp

from wrapper import __version__
from wrapper.api.attach import attach_routes
from wrapper.api.auth import Auth
from wrapper.api.callers import Callers
from wrapper.api.hook_listener import hook_app
from wrapper.api.routes import Api
from wrapper.api.server import serving
from wrapper.base.errors import CcwError, SettingError
from wrapper.base.watch import Watcher
from wrapper.feed.live import Feed
from wrapper.feed.renderer import Renderer
from wrapper.protocol.events import SetupEnd
from wrapper.runner.boot import STOP_SIGNALS, Started, listen_privately
from wrapper.session.manager import Session
from wrapper.session.supervisor import Supervisor
from wrapper.sinks.callbacks import Callbacks
from wrapper.sinks.metrics import Metrics
from wrapper.sinks.stdout import Printer
from wrapper.store.folder import make_private
from wrapper.store.journal import Journal

if TYPE_CHECKING:
    from wrapper.backup.writer import Writer
    from wrapper.sinks.notify import Notifier
    from wrapper.sinks.traces.sink import Traces

# When each last step must be over, as a share of CCW_SHUTDOWN_SECONDS from the request to stop.
RESULTS_BY = 0.6
CALLBACKS_BY = 0.7
BACKUP_BY = 0.85
STDOUT_BY = 0.9
LISTENER_SHARE, LISTENER_SECONDS = 0.03, 1.0

# Runs beside the session, from its start. Its result is the exit status.
Companion = Callable[[Session], Awaitable[int]]

log = structlog.get_logger()


def serve(
    started: Started, companion: Companion | None, *, setup: SetupEnd | None = None, to_stdout: bool = True
) -> int:
    """`setup` tells of a set-up that ran before there was a journal to store it in."""
    return anyio.run(_App(started, companion, setup).run, to_stdout)


class _App:
    def __init__(self, started: Started, companion: Companion | None, setup: SetupEnd | None) -> None:
        self._settings = started.settings
        self._started = started
        self._companion = companion
        self._setup = setup
        self._stop_began = math.inf
        self._status = 0
        self._failure: CcwError | None = None

    async def run(self, to_stdout: bool) -> int:
        renderer = Renderer(
            self._settings,
            self._started.workplace.launch_folder,
            self._started.launcher.secrets(),
        )
        where = self._started.where
        renderer.session = where.name
        structlog.contextvars.bind_contextvars(session=where.name)  # for every task that starts from here on
        renderer.inherit_secrets(where.read_fingerprints(), save=where.write_fingerprints)
        journal = Journal(where.journal, self._settings, printing=to_stdout)
        printer = Printer(self._settings, renderer, journal)
        journal.open()
        feed = Feed(renderer, journal)
        with contextlib.closing(printer), contextlib.closing(journal):
            async with anyio.create_task_group() as output:
                output.start_soon(printer.run, feed)
                try:
                    await self._run_session(feed, printer)
                except* CcwError as errors:
                    self._failure = _first(errors)
                except* Exception:
                    log.exception("ccw failed")
                    self._failure = CcwError(
                        "an internal error stopped the session; the log has the traceback"
                    )
                with self._until(STDOUT_BY):
                    await printer.flush()
                output.cancel_scope.cancel()
        if self._failure:
            raise type(self._failure)(feed.renderer.mask(str(self._failure)))
        return self._status

    async def _run_session(self, feed: Feed, printer: Printer) -> None:
        settings, started = self._settings, self._started
        metrics = Metrics(feed.renderer.mask_counts)
        feed.counters.append(metrics.count)
        async with anyio.create_task_group() as tasks, contextlib.AsyncExitStack() as listeners:
            session = Session(settings, started.workplace, started.launcher, feed, tasks)
            supervisor = Supervisor(settings, session, started.launcher)
            callbacks = Callbacks(settings, feed.journal, feed.renderer, metrics)
            _add_gauges(metrics, session, feed.journal, printer)
            notifier = self._start_notifier(feed.journal, tasks)
            tasks.start_soon(self._take_signals, session)
            tasks.start_soon(self._note_stop, session)
            traces = self._start_traces(feed, metrics, tasks)
            backup = self._start_backup(session, metrics, tasks)
            await supervisor.fail_inherited_turns()
            if self._setup:
                feed.emit([self._setup])
            tasks.start_soon(session.conversation.tailer.run)
            tasks.start_soon(callbacks.run)
            if settings.approval_url:
                from wrapper.sinks.approvals import ApprovalPosts

                tasks.start_soon(ApprovalPosts(settings.approval_url, callbacks.webhook, feed.journal).run)
            tasks.start_soon(feed.journal.tidy_when_quiet)

            grace = min(settings.shutdown_seconds * LISTENER_SHARE, LISTENER_SECONDS)
            apps = {started.launcher.hook_socket: hook_app(session, started.launcher)}
            callers = Callers(started.where, started.launcher.keeper)
            api = functools.partial(Api, settings, session, metrics, callers)
            apps[started.unix] = api(None).app(*attach_routes(session))
            if started.tcp:
                apps[started.tcp] = api(Auth(settings)).app()
            for listener, app in apps.items():
                certificate = started.certificate if listener is started.tcp else None
                await listeners.enter_async_context(
                    serving(app, listener, grace=grace, certificate=certificate)
                )
            tasks.start_soon(self._keep_socket, apps[started.unix], listeners, grace)
            self._announce(session)

            async with anyio.create_task_group() as companions:
                if self._companion:
                    companions.start_soon(self._accompany, self._companion, session)
                try:
                    await supervisor.run(started.child)
                except CcwError as error:
                    log.error("the session cannot go on", error=error)
                    self._failure = error
                session.viewers.close()
                if backup:
                    with self._until(RESULTS_BY):
                        await backup.flush()
            if not session.resumes_next_time:
                session.workplace.forget_conversation()
                session.workplace.set_mode("")
            with self._until(CALLBACKS_BY):
                async with anyio.create_task_group() as flushes:
                    flushes.start_soon(callbacks.flush)
                    flushes.start_soon(session.changes.flush)
                    if notifier:
                        flushes.start_soon(notifier.flush)
                    if traces:
                        flushes.start_soon(traces.flush)
            if backup:
                with self._until(BACKUP_BY):
                    await backup.write_last()
                self._failure = self._failure or backup.failure
            feed.end_streams()
            await listeners.aclose()
            tasks.cancel_scope.cancel()

    def _start_backup(self, session: Session, metrics: Metrics, tasks: TaskGroup) -> "Writer | None":
        if not self._started.backup:
            return None
        from wrapper.backup.writer import Writer

        writer = Writer(self._started.backup, session)
        metrics.gauge(
            "backup_failing", "1 while the backup cannot be written.", lambda: session.backup.is_down
        )
        tasks.start_soon(writer.run)
        return writer

    def _start_notifier(self, journal: Journal, tasks: TaskGroup) -> "Notifier | None":
        if not self._settings.notify:
            return None
        from wrapper.sinks.notify import Notifier

        notifier = Notifier(self._settings.notify, self._started.where.name, journal)
        tasks.start_soon(notifier.run)
        return notifier

    def _start_traces(self, feed: Feed, metrics: Metrics, tasks: TaskGroup) -> "Traces | None":
        if self._settings.traces == "off":
            if "trace_next_seq" in feed.journal.counters:  # what happens now must not be sent later
                feed.journal.counters["trace_next_seq"] = 0
            return None
        from wrapper.claude.provider import provider_name
        from wrapper.sinks.traces.sink import Traces

        provider = provider_name(self._started.launcher.claude_settings)
        name = feed.renderer.mask(self._started.where.name)
        traces = Traces(
            feed.journal, metrics, name, content=self._settings.traces == "content", provider=provider
        )
        tasks.start_soon(traces.run)
        return traces

    async def _keep_socket(self, app: ASGIApp, listeners: contextlib.AsyncExitStack, grace: float) -> None:
        """A socket that the state folder's path is too long for lies in /tmp, within a cleaner's reach."""
        where = self._started.where
        if where.socket.parent == where.path:
            return
        with Watcher() as watcher:
            watcher.watch(where.socket.parent)
            while True:
                await watcher.changed()
                if not where.socket.exists():
                    with contextlib.suppress(OSError, SettingError):  # until the next change
                        make_private(where.socket.parent)
                        await listeners.enter_async_context(
                            serving(app, listen_privately(where.socket), grace=grace)
                        )

    def _announce(self, session: Session) -> None:
        address = ""
        if tcp := self._started.tcp:
            host, port = tcp.getsockname()[:2]
            address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
            # The image opens the port for its probes, and a job that runs one task has no use for more.
            if not (self._settings.api_token or self._settings.oidc_issuer or self._started.is_once):
                log.warning("/v1 over TCP refuses everyone until CCW_API_TOKEN or CCW_OIDC_ISSUER is set")
        log.info("ccw started", name=session.name, version=__version__, address=address)
        session.tick()

    async def _accompany(self, companion: Companion, session: Session) -> None:
        self._status = await companion(session)

    async def _take_signals(self, session: Session) -> None:
        def stop(number: int) -> None:
            # Ctrl-C is a person who is done. The others come from a system that will start us again.
            session.stop(resume_next_time=number != signal.SIGINT)

        wanted = [number for number in STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
        try:
            with anyio.open_signal_receiver(*wanted) as arrivals:
                for early in self._started.early_signals:
                    stop(early)
                async for number in arrivals:
                    stop(number)
        finally:
            for number in wanted:  # a second signal must not cut the last steps short
                signal.signal(number, signal.SIG_IGN)

    async def _note_stop(self, session: Session) -> None:
        await session.stop_requested.wait()
        self._stop_began = anyio.current_time()

    def _until(self, share: float) -> anyio.CancelScope:
        self._stop_began = min(self._stop_began, anyio.current_time())
        return anyio.CancelScope(deadline=self._stop_began + self._settings.shutdown_seconds * share)


def _add_gauges(metrics: Metrics, session: Session, journal: Journal, printer: Printer) -> None:
    metrics.gauge("journal_failing", "1 while the journal cannot be written.", lambda: journal.failing)
    metrics.gauge("stdout_lag_events", "Events that stdout has not taken yet.", lambda: printer.lag)
    metrics.gauge(
        "tailer_lag_bytes", "Transcript bytes not yet read.", lambda: session.conversation.tailer.lag_bytes
    )
    metrics.gauge("mod_loaded", "1 while costs, caps and the shield can work.", lambda: session.mod.loaded)
    metrics.total(
        "cost_usd", "claude's estimate of the dollars spent.", lambda: session.costs.spent_in_this_run
    )
    metrics.gauge("queued_turns", "Turns that wait to start.", lambda: len(session.machine.queue))
    metrics.gauge("open_approvals", "Approvals that wait for an answer.", lambda: len(session.approvals.open))


def _first(error: CcwError | ExceptionGroup[CcwError]) -> CcwError:
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
