"""Sends ccw's own log lines, and every library's, to the feed, where they are masked like events."""

import asyncio
import logging
import threading
from collections.abc import Callable
from typing import Any

import structlog
from structlog.typing import EventDict

from wrapper.base.clock import timestamp
from wrapper.feed.formats import LEVELS


def route_logs(level: str, sink: Callable[[dict[str, Any]], None]) -> None:
    """Call it on the event loop. The sink is only ever called there."""
    loop = asyncio.get_running_loop()
    loop_thread = threading.current_thread()

    def to_sink(_: object, method: str, fields: EventDict) -> EventDict:
        entry = _entry(method, fields)
        if loop.is_closed():
            pass  # A thread has outlived the session.
        elif threading.current_thread() is loop_thread:
            sink(entry)
        else:
            loop.call_soon_threadsafe(sink, entry)
        raise structlog.DropEvent

    structlog.configure(
        # Plain tracebacks: the structured kind would log local variables.
        processors=[structlog.contextvars.merge_contextvars, structlog.processors.format_exc_info, to_sink],
        wrapper_class=structlog.make_filtering_bound_logger(LEVELS[level]),
        logger_factory=structlog.ReturnLoggerFactory(),
    )
    logging.basicConfig(handlers=[_Libraries()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)


class _Libraries(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log = structlog.get_logger()
        write = log.warning if record.levelno < logging.ERROR else log.error
        write(
            "a library reports a problem",
            name=record.name,
            detail=record.getMessage(),
            exc_info=record.exc_info,
        )


def _entry(method: str, fields: EventDict) -> dict[str, Any]:
    entry = {
        "time": timestamp(),
        "level": method if method in LEVELS else "error",  # The others are `exception` and `critical`.
        "msg": _plain(fields.pop("event")),
        "action": "log",
    }
    for name, value in fields.items():
        if callable(value):
            # What changes while a task runs, such as the turn, is bound as a function. Empty means absent.
            value = value() or None
        if value is not None:
            entry[name] = _plain(value)
    return entry


def _plain(value: Any) -> Any:
    if isinstance(value, int | float):
        return value
    # A file name that is not UTF-8 holds surrogates, which JSON cannot carry.
    return str(value).encode(errors="replace").decode()
