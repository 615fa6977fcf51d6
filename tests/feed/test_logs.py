import json
import logging

import anyio
import pytest
import structlog

from wrapper.config.settings import Settings
from wrapper.feed.live import Feed
from wrapper.feed.renderer import Renderer
from wrapper.sinks.stdout import Printer
from wrapper.store.journal import Journal

SECRET = "n0t-for-" + "L0gs77qz"


@pytest.fixture
def logged(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("SOME_TOKEN", SECRET)
    monkeypatch.setattr(logging.root, "handlers", [])

    async def run(policy):
        settings = Settings(stream_policy=policy, log_format="json")
        journal = Journal(tmp_path / "journal", settings, printing=True)
        renderer = Renderer(settings, tmp_path)
        printer = Printer(settings, renderer, journal)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(printer.run, Feed(renderer, journal))
            try:
                raise ValueError(f"code and {SECRET}")
            except ValueError:
                structlog.get_logger().exception("failed", screen=f"code {SECRET[:8]}\n  {SECRET[8:]}")
            await anyio.to_thread.run_sync(logging.getLogger("library").warning, "code %s", SECRET)
            await printer.flush()
            tasks.cancel_scope.cancel()
        journal.close()
        return [json.loads(line) for line in capfd.readouterr().out.splitlines()]

    yield lambda policy: anyio.run(run, policy)
    structlog.reset_defaults()
    logging.captureWarnings(False)


def test_tracebacks_screens_and_library_logs_are_masked(logged):
    own, library = logged("full")
    assert own["exception"].endswith("ValueError: code and [REDACTED:SOME_TOKEN]")
    assert (own["screen"], library["detail"]) == ("code [REDACTED:SOME_TOKEN]",) * 2


def test_they_carry_no_content_under_the_rationale_policy(logged):
    lines = logged("rationale")
    assert [line["level"] for line in lines] == ["error", "warning"]
    assert "code" not in json.dumps(lines)
