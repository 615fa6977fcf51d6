"""A receiver that asks for a pause gets it."""

import time
from email.utils import formatdate

import anyio
import pytest

from tests.api.support import SIGNING_KEY, feed_in
from tests.sinks.test_callback_limits import eventually, sender  # noqa: F401
from wrapper.base.backoff import Backoff
from wrapper.config.settings import Settings
from wrapper.protocol import events as ev
from wrapper.sinks.approvals import ApprovalPosts
from wrapper.sinks.outbound import Failure, retry_after_seconds
from wrapper.sinks.webhook import Webhook

NOW = 1_800_000_000
LATER = (429, {"Retry-After": "120"}, b"")


@pytest.fixture
def pauses(monkeypatch):
    """Each pause that was worked out. None is really taken."""
    taken, real = [], Backoff.after_failure

    def note(*arguments, **options):
        taken.append(real(*arguments, **options))
        return 0

    monkeypatch.setattr(Backoff, "after_failure", note)
    monkeypatch.setenv("no_proxy", "*")
    return taken


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("7", 7),
        (formatdate(NOW + 90, usegmt=True), 90),
        (formatdate(NOW - 90, usegmt=True), 0),
        ("9" * 400, 3600),
        ("Fri, 31 Dec 99999999999 23:59:59 GMT", 0),
        ("", 0),
        ("-1", 0),
        ("soon", 0),
    ],
)
def test_the_header_is_seconds_or_a_date(monkeypatch, header, seconds):
    monkeypatch.setattr(time, "time", lambda: NOW)
    assert retry_after_seconds(header) == seconds


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("answer", "failure"),
    [
        ((204, {}, b""), None),
        (LATER, Failure("HTTP 429", retry_after=120)),
        ((410, {}, b""), Failure("HTTP 410", final=True)),
    ],
)
async def test_what_a_post_makes_of_the_answer(pauses, receiver, answer, failure):
    receiver.answer = lambda request: answer
    assert await Webhook(SIGNING_KEY).post(receiver.url, "id", b"{}") == failure


@pytest.mark.anyio
async def test_a_callback_waits_as_long_as_it_was_asked_to(pauses, sender, receiver):  # noqa: F811
    answers = iter([LATER, (204, {}, b"")])
    receiver.answer = lambda request: next(answers)
    await sender.settled(sender.end_turn(receiver.url))
    assert (pauses, sender.count("delivered")) == ([120], 1)


@pytest.mark.anyio
async def test_an_approval_that_waits_for_someone_is_posted_again_after_the_pause(pauses, receiver, tmp_path):
    answers = iter([LATER, (204, {}, b"")])
    receiver.answer = lambda request: next(answers)
    call = {"turn_id": "t", "tool": "Bash", "input": {}}
    with feed_in(tmp_path, Settings()) as feed:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(ApprovalPosts(receiver.url, Webhook(SIGNING_KEY), feed.journal).run)
            feed.emit([ev.ApprovalRequest(approval_id="nobodys", unasked=True, **call)])
            feed.emit([ev.ApprovalRequest(approval_id="waits", **call)])
            await eventually(lambda: len(receiver.requests) >= 2)
            tasks.cancel_scope.cancel()
    assert (pauses, [request.headers["webhook-id"] for request in receiver.requests]) == (
        [120],
        ["waits"] * 2,
    )
