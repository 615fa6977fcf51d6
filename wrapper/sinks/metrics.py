"""The Prometheus metrics. Every label value comes from a bounded set.

They are plain numbers until a scrape, so a session that nobody scrapes never loads the Prometheus client.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, get_args

import msgspec

from wrapper.protocol import events as ev
from wrapper.protocol.events import Usage
from wrapper.protocol.states import Decision, Failure, SessionStateName
from wrapper.transcript.records import record_types, tools

if TYPE_CHECKING:
    from prometheus_client import Metric

STREAM_TYPES = record_types.KNOWN_TYPES.union(ev.OWN_STREAM_TYPES)
RESULTS = ("complete", *get_args(Failure))
CHECK_RESULTS = ("passed", "failed", "stopped")
TURN_SECONDS = ("1.0", "5.0", "15.0", "30.0", "60.0", "120.0", "300.0", "600.0", "1800.0", "3600.0", "+Inf")


class Metrics:
    def __init__(self, maskings: Mapping[str, int]) -> None:
        self._labelled: list[tuple[str, str, str, Sequence[str], Mapping[str, int]]] = [
            ("redactions", "Masked values, by kind.", "kind", ["known"], maskings)
        ]
        self._totals: list[tuple[str, str, Callable[[], float]]] = []
        self._gauges: list[tuple[str, str, Callable[[], float]]] = []

        def counter(name: str, help: str, label: str, known: Sequence[str] = ()) -> Counter[str]:
            counts: Counter[str] = Counter()
            self._labelled.append((name, help, label, known, counts))
            return counts

        self._events = counter(
            "stream_events", "Transcript events, by type.", "stream_type", ev.OWN_STREAM_TYPES
        )
        self._tools = counter("tool_calls", "Tool calls, by tool.", "tool")
        self._tokens = counter("tokens", "Tokens of ended turns, by kind.", "kind", Usage.__struct_fields__)
        self._turns = counter("turns", "Ended turns, by result.", "result", RESULTS)
        self.callbacks = counter(
            "callbacks", "Callback attempts.", "result", ("delivered", "retried", "dropped")
        )
        self._approvals = counter("approvals", "Approvals, by decision.", "decision", get_args(Decision))
        self._checks = counter("checks", "Runs of the check, by result.", "result", CHECK_RESULTS)
        self._restarts = self._stalls = self._turn_ms = 0
        self.total("restarts", "Relaunches of claude.", lambda: self._restarts)
        self.total("stalls", "Times that a turn went quiet.", lambda: self._stalls)
        self._turns_within: Counter[str] = Counter()
        self._state: SessionStateName = "booting"

    def gauge(self, name: str, help: str, read: Callable[[], float]) -> None:
        self._gauges.append((name, help, read))

    def total(self, name: str, help: str, read: Callable[[], float]) -> None:
        """A counter with no label."""
        self._totals.append((name, help, read))

    def count(self, events: Sequence[ev.Event]) -> None:
        streamed = [event for event in events if isinstance(event, ev.StreamEvent)]
        for kind, count in Counter(map(attrgetter("stream_type"), streamed)).items():
            self._events[kind if kind in STREAM_TYPES else "other"] += count
        for tool, count in Counter([e.tool for e in streamed if type(e) is ev.ToolUse]).items():
            self._tools[tools.family(tool)] += count
        for event in events if len(streamed) < len(events) else ():
            match event:
                case ev.TurnEnd():
                    self._turns[event.stop_reason if event.error else "complete"] += 1
                    if ms := event.duration_ms:  # a turn that never began has none
                        self._turn_ms += ms
                        self._turns_within.update(edge for edge in TURN_SECONDS if ms / 1000 <= float(edge))
                    for kind, tokens in msgspec.structs.asdict(event.usage or Usage()).items():
                        self._tokens[kind] += max(tokens, 0)
                case ev.VerifyEnd(passed=True):
                    self._checks["passed"] += 1
                case ev.VerifyEnd():
                    self._checks["stopped" if event.exit_code is msgspec.UNSET else "failed"] += 1
                case ev.SessionState():
                    self._state = event.state
                case ev.ApprovalResult():
                    self._approvals[event.decision] += 1
                case ev.ClaudeExit(expected=False):  # a relaunch follows, or ccw ends too
                    self._restarts += 1
                case ev.Stall():
                    self._stalls += 1

    def render(self) -> bytes:
        from prometheus_client import generate_latest

        return generate_latest(self)

    def collect(self) -> Iterator["Metric"]:
        """What the Prometheus client asks of a collector."""
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

        for name, help, label, known, counts in self._labelled:
            family = CounterMetricFamily(f"ccw_{name}", help, labels=[label])
            # A series that starts at 0 shows its first increase.
            for value, count in (dict.fromkeys(known, 0) | dict(counts)).items():
                family.add_metric([value], count)
            yield family
        yield from (CounterMetricFamily(f"ccw_{name}", help, read()) for name, help, read in self._totals)
        yield from (GaugeMetricFamily(f"ccw_{name}", help, read()) for name, help, read in self._gauges)
        buckets = [(edge, self._turns_within[edge]) for edge in TURN_SECONDS]
        yield HistogramMetricFamily("ccw_turn_duration_seconds", "Turn time.", buckets, self._turn_ms / 1000)
        states = GaugeMetricFamily("ccw_session_state", "1 for the session's state.", labels=["state"])
        for state in get_args(SessionStateName):
            states.add_metric([state], state == self._state)
        yield states
