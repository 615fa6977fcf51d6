"""What the sink makes of a collector's answers."""

import anyio
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from structlog.testing import capture_logs

from tests.api.support import feed_in
from tests.client.support import ending
from tests.sinks.test_callback_limits import eventually
from tests.sinks.test_retry_after import LATER, pauses  # noqa: F401
from wrapper.config.settings import Settings
from wrapper.protocol import events as ev
from wrapper.sinks.metrics import Metrics
from wrapper.sinks.traces.sink import Traces

pytestmark = pytest.mark.anyio

TAKEN = (200, {}, b"")


def partly(rejected, remark):
    response = ExportTraceServiceResponse(
        partial_success={"rejected_spans": rejected, "error_message": remark}
    )
    return 200, {"Content-Type": "application/x-protobuf"}, response.SerializeToString()


@pytest.fixture
async def export(tmp_path, monkeypatch, receiver):
    """Call it with the collector's answers to one turn. It returns the sink and the log."""
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
    monkeypatch.setenv("no_proxy", "*")
    with feed_in(tmp_path, Settings()) as feed, capture_logs() as logs:
        traces = Traces(feed.journal, Metrics({}), "api", content=False, provider="aws.bedrock")

        async def export(*answers):
            remaining = iter(answers)
            receiver.answer = lambda request: next(remaining, TAKEN)
            feed.emit([ev.TurnStart(turn_id="mine", origin="api"), ending(0)])
            await eventually(lambda: logs or not traces.lag)
            return traces, logs

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(traces.run)
            yield export
            tasks.cancel_scope.cancel()


@pytest.mark.parametrize(
    ("answer", "logged"),
    [
        (TAKEN, []),
        ((200, {}, b'{"status": "ok"}'), []),
        (partly(0, ""), []),
        (partly(1, "too old"), [("error", "too old", 1)]),
        (partly(0, "deprecated"), [("warning", "deprecated", None)]),
        ((400, {}, b""), [("error", "HTTP 400", 1)]),
    ],
)
async def test_an_answer_that_settles_the_spans_is_reported_and_nothing_is_sent_again(
    export, receiver, answer, logged
):
    traces, logs = await export(answer)
    await eventually(lambda: not traces.lag)
    assert [(line["log_level"], line["cause"], line.get("count")) for line in logs] == logged
    assert len(receiver.requests) == 1


async def test_the_same_spans_go_again_after_retry_after(export, receiver, pauses):  # noqa: F811
    traces, _ = await export(LATER)
    await eventually(lambda: not traces.lag)
    first, second = receiver.requests
    assert (pauses, first.body) == ([120], second.body)


async def test_a_shutdown_within_retry_after_leaves_the_spans_in_the_journal(export, receiver):
    traces, _ = await export(LATER)
    await traces.flush()
    assert (len(receiver.requests), traces.lag) == (1, 2)


async def test_the_spans_name_the_provider(export, receiver):
    await export()
    assert b"aws.bedrock" in receiver.requests[0].body
