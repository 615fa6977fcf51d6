"""The Prometheus metrics. Every label value comes from a bounded set."""

import collections
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import get_args

import msgspec
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from wrapper.protocol import events as ev
from wrapper.protocol.events import Usage
from wrapper.protocol.states import Decision, Failure, SessionStateName

BLOCK_TYPES = ("text", "thinking", "tool_use", "tool_result", "image", "document", "message_end", "raw")
RESULTS = ("complete", *get_args(Failure))
TURN_SECONDS = (1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600)


class Metrics:
    def __init__(
        self,
        maskings: Mapping[str, int],
        record_types: Iterable[str] = (),
        tool_family: Callable[[str], str] = str,
    ) -> None:
        self._known_types, self._tool_family = {*BLOCK_TYPES, *record_types}, tool_family
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = registry = CollectorRegistry()

        def counter(name: str, help: str, label: str, known: Sequence[str] = ()) -> Counter:
            metric = Counter(f"ccw_{name}", help, [label], registry=registry)
            for value in known:  # a series that starts at 0 shows its first increase
                metric.labels(value)
            return metric

        self._events = counter("stream_events", "Transcript events, by type.", "stream_type", BLOCK_TYPES)
        self._tools = counter("tool_calls", "Tool calls, by tool.", "tool")
        self._tokens = counter("tokens", "Tokens of ended turns, by kind.", "kind", Usage.__struct_fields__)
        self._turns = counter("turns", "Ended turns, by result.", "result", RESULTS)
        self.callbacks = counter(
            "callbacks", "Callback attempts.", "result", ("delivered", "retried", "dropped")
        )
        self._approvals = counter("approvals", "Approvals, by decision.", "decision", get_args(Decision))
        self._restarts = Counter("ccw_restarts", "Relaunches of claude.", registry=registry)
        self._stalls = Counter("ccw_stalls", "Times that a turn went quiet.", registry=registry)
        self._turn_time = Histogram(
            "ccw_turn_duration_seconds", "Turn time.", buckets=TURN_SECONDS, registry=registry
        )
        self._state = Gauge("ccw_session_state", "1 for the session's state.", ["state"], registry=registry)
        registry.register(_Maskings(maskings))

    def gauge(self, name: str, help: str, read: Callable[[], float]) -> None:
        Gauge(f"ccw_{name}", help, registry=self._registry).set_function(read)

    def total(self, name: str, help: str, read: Callable[[], float]) -> None:
        """A counter that someone else keeps."""
        self._registry.register(_Total(f"ccw_{name}", help, read))

    def count(self, events: Sequence[ev.Event]) -> None:
        streamed = [event for event in events if isinstance(event, ev.StreamEvent)]
        for kind, count in collections.Counter(map(attrgetter("stream_type"), streamed)).items():
            self._events.labels(kind if kind in self._known_types else "other").inc(count)
        for tool, count in collections.Counter([e.tool for e in streamed if type(e) is ev.ToolUse]).items():
            self._tools.labels(self._tool_family(tool)).inc(count)
        for event in events if len(streamed) < len(events) else ():
            match event:
                case ev.TurnEnd():
                    self._turns.labels(event.stop_reason if event.error else "complete").inc()
                    if event.duration_ms:  # a turn that never began has none
                        self._turn_time.observe(event.duration_ms / 1000)
                    for kind, tokens in msgspec.structs.asdict(event.usage or Usage()).items():
                        self._tokens.labels(kind).inc(max(tokens, 0))
                case ev.SessionState():
                    for name in get_args(SessionStateName):
                        self._state.labels(name).set(name == event.state)
                case ev.ApprovalResult():
                    self._approvals.labels(event.decision).inc()
                case ev.ClaudeExit(expected=False):  # a relaunch follows, or ccw ends too
                    self._restarts.inc()
                case ev.Stall():
                    self._stalls.inc()

    def render(self) -> bytes:
        return generate_latest(self._registry)


class _Total(Collector):
    def __init__(self, name: str, help: str, read: Callable[[], float]) -> None:
        self._name, self._help, self._read = name, help, read

    def collect(self) -> Iterator[CounterMetricFamily]:
        yield CounterMetricFamily(self._name, self._help, self._read())


class _Maskings(Collector):
    def __init__(self, counts: Mapping[str, int]) -> None:
        self._counts = counts

    def collect(self) -> Iterator[CounterMetricFamily]:
        family = CounterMetricFamily("ccw_redactions", "Masked values, by kind.", labels=["kind"])
        for kind, count in ({"known": 0} | dict(self._counts)).items():
            family.add_metric([kind], count)
        yield family
