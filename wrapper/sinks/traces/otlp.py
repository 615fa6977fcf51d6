"""Sends spans through the OpenTelemetry SDK, which reads the `OTEL_*` variables. Every call here blocks."""

import hashlib
import logging
import socket
from collections.abc import Sequence
from typing import Any

import requests
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON, Decision
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from wrapper import __version__
from wrapper.sinks.outbound import cause_of
from wrapper.sinks.traces.spans import Span

BAD_REQUEST = (400, 413, 422)  # these spans would never be taken, so they must not hold up the later ones


class _Ids(IdGenerator):
    """Ids follow from the turn, so a child can go before its parent, and a repeat is the same span."""

    trace_id = span_id = 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id


class _OneAttempt(requests.Session):
    """The exporter would retry for 10 s, and then not say what was wrong. The sink does the retrying."""

    problem = ""
    status = 0

    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        self.problem, self.status = "", 0
        try:
            response = super().request(*arguments, **options)
        except Exception as error:
            self.problem = cause_of(error)
        else:
            if response.status_code < 300:
                return response
            self.problem, self.status = f"HTTP {response.status_code}", response.status_code
        raise RuntimeError(self.problem)


class Collector:
    def __init__(self, session: str) -> None:
        # Its messages can quote the endpoint and the headers, and so a credential.
        logging.getLogger("opentelemetry").setLevel(logging.CRITICAL)
        self._http = _OneAttempt()
        self._exporter = OTLPSpanExporter(session=self._http)
        self._ids = _Ids()
        configured = TracerProvider(shutdown_on_exit=False)
        self._sampler = configured.sampler
        ours = {"service.version": __version__, "host.name": socket.gethostname(), "ccw.session": session}
        resource = Resource(ours).merge(configured.resource)
        if str(resource.attributes[SERVICE_NAME]).startswith("unknown_service"):
            resource = resource.merge(Resource({SERVICE_NAME: "ccw"}))
        provider = TracerProvider(ALWAYS_ON, resource, shutdown_on_exit=False, id_generator=self._ids)
        self._tracer = provider.get_tracer("ccw", __version__)

    def send(self, spans: Sequence[Span]) -> tuple[str, bool]:
        """What went wrong, if anything, and whether to try these spans again."""
        if not (recorded := [made for span in spans if (made := self._record(span))]):
            return "", False
        self._exporter.export(recorded)
        return self._http.problem, bool(self._http.problem) and self._http.status not in BAD_REQUEST

    def _record(self, span: Span) -> ReadableSpan | None:
        turn, ids = span.turn, self._ids
        context = TraceContextTextMapPropagator().extract({"traceparent": turn.traceparent or ""}, Context())
        caller = trace.get_current_span(context).get_span_context()
        ids.trace_id, ids.span_id = caller.trace_id or _id(turn.turn_id, 16), _id(turn.turn_id + span.key, 8)
        # Asked as for the turn's own span, so that a turn is sampled whole or not at all.
        if (
            self._sampler.should_sample(context, ids.trace_id, "invoke_agent").decision
            != Decision.RECORD_AND_SAMPLE
        ):
            return None
        if span.parent is not None:
            parent = trace.SpanContext(ids.trace_id, _id(turn.turn_id + span.parent, 8), is_remote=False)
            context = trace.set_span_in_context(trace.NonRecordingSpan(parent), Context())
        is_request = span.attributes.get("gen_ai.operation.name") == "chat"
        kind = trace.SpanKind.CLIENT if is_request else trace.SpanKind.INTERNAL
        made = self._tracer.start_span(span.name, context, kind, span.attributes, start_time=span.start)
        if span.error:
            made.set_attribute("error.type", span.error)
            made.set_status(trace.StatusCode.ERROR, span.detail or span.error)
        made.end(max(span.end, span.start))
        return made if isinstance(made, ReadableSpan) else None  # it is not, with OTEL_SDK_DISABLED


def _id(name: str, size: int) -> int:
    return int.from_bytes(hashlib.shake_128(name.encode()).digest(size))
