"""Sends spans through the OpenTelemetry SDK, which reads the `OTEL_*` variables. Every call here blocks."""

import contextlib
import hashlib
import logging
import socket
from collections.abc import Sequence
from typing import Any

import requests
import structlog
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON, Decision
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from wrapper import __version__
from wrapper.sinks.outbound import Failure, cause_of, retry_after_seconds
from wrapper.sinks.traces.spans import TraceSpan

BAD_REQUEST = (400, 413, 422)  # these spans would never be taken, so they must not hold up the later ones
MAX_REMARK_CHARACTERS = 500

log = structlog.get_logger()


class _Ids(IdGenerator):
    """Ids follow from the turn, so a child can go before its parent, and a repeat is the same span."""

    trace_id = span_id = 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id


class _OneAttempt(requests.Session):
    """The exporter would retry for 10 s, and then not say what was wrong. The sink does the retrying."""

    failure: Failure | None = None
    answer = b""

    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        try:
            response = super().request(*arguments, **options)
            self.answer = response.content
        except Exception as error:
            self.failure = Failure(cause_of(error))
        else:
            status = response.status_code
            if status < 300:
                return response
            retry_after = retry_after_seconds(response.headers.get("retry-after", ""))
            self.failure = Failure(f"HTTP {status}", final=status in BAD_REQUEST, retry_after=retry_after)
        raise RuntimeError(self.failure.cause)


class Collector:
    def __init__(self, session: str) -> None:
        # Its messages can quote the endpoint and the headers, and so a credential.
        logging.getLogger("opentelemetry").setLevel(logging.CRITICAL)
        self._http = _OneAttempt()
        self._exporter = OTLPSpanExporter(session=self._http)
        self._ids = _Ids()
        self._last_remark = ""
        configured = TracerProvider(shutdown_on_exit=False)
        self._sampler = configured.sampler
        ours = {"service.version": __version__, "host.name": socket.gethostname(), "ccw.session": session}
        resource = Resource(ours).merge(configured.resource)
        if str(resource.attributes[SERVICE_NAME]).startswith("unknown_service"):
            resource = resource.merge(Resource({SERVICE_NAME: "ccw"}))
        provider = TracerProvider(ALWAYS_ON, resource, shutdown_on_exit=False, id_generator=self._ids)
        self._tracer = provider.get_tracer("ccw", __version__)

    def send(self, spans: Sequence[TraceSpan]) -> Failure | None:
        sampled = [made for made in map(self._record, spans) if made]
        if not sampled:
            return None
        self._http.failure = None
        self._http.answer = b""
        self._exporter.export(sampled)
        if not self._http.failure:
            self._report_partial_success(self._http.answer)
        return self._http.failure

    def _report_partial_success(self, answer: bytes) -> None:
        """OTLP forbids sending such a request again, so all that is left is to say what was lost."""
        response = ExportTraceServiceResponse()
        with contextlib.suppress(DecodeError):  # some backends answer with words of their own
            response.ParseFromString(answer)
        rejected = response.partial_success.rejected_spans
        remark = response.partial_success.error_message
        if len(remark) > MAX_REMARK_CHARACTERS:  # only between words, or half a secret would escape masking
            remark = remark[:MAX_REMARK_CHARACTERS].rpartition(" ")[0] + "…"
        if rejected > 0:
            log.error(
                "the collector rejected some spans, and they were dropped", cause=remark, count=rejected
            )
        elif remark and remark != self._last_remark:
            log.warning("the collector took the spans, with a warning", cause=remark)
        self._last_remark = remark

    def _record(self, span: TraceSpan) -> ReadableSpan | None:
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
