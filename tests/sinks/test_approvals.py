"""Which approval requests are posted, and for how long."""

from unittest.mock import AsyncMock, Mock, call

import anyio
import msgspec
import pytest

from wrapper.protocol import events as ev
from wrapper.sinks import approvals
from wrapper.sinks.outbound import Failure

pytestmark = pytest.mark.anyio

DOWN = Failure("HTTP 500")
DECIDED = msgspec.json.encode(
    {"time": "", "level": "info", "msg": "", "action": "approval_result", "approval_id": "a", "turn_id": "t"}
    | {"tool": "T", "decision": "allow", "decided_by": "api"}
)


def asked(**fields):
    return msgspec.json.encode(ev.ApprovalRequest(approval_id="a", turn_id="t", tool="T", input={}, **fields))


async def posts_for(lines, answers):
    async def next_after(seq):
        if seq != 3:
            await anyio.sleep_forever()
        return Mock(last_seq=5, lines=b"\n".join(lines))

    webhook = Mock(post=AsyncMock(side_effect=answers))
    posts = approvals.ApprovalPosts("url", webhook, Mock(last_seq=3, next_after=next_after))
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(posts.run)
        for _ in range(60):  # Nothing here takes time, so this many rounds of the loop see it all through.
            await anyio.sleep(0)
        tasks.cancel_scope.cancel()
    return webhook.post.call_args_list


@pytest.mark.parametrize(
    ("lines", "answers", "count"),
    [
        pytest.param([asked()], [None], 1, id="delivered"),
        pytest.param([asked()], [DOWN, DOWN, None], 3, id="repeated"),
        pytest.param([asked()], [Failure("HTTP 410", final=True)], 1, id="gone"),
        pytest.param([asked()], [Failure("HTTP 429", retry_after=60)], 1, id="told to wait"),
        pytest.param([asked(), DECIDED], [DOWN], 1, id="decided"),
        pytest.param([asked(unasked=True), DECIDED], [], 0, id="waits for nobody"),
    ],
)
async def test_a_request_is_posted_until_that_is_of_no_use(monkeypatch, lines, answers, count):
    monkeypatch.setattr(approvals, "FIRST_PAUSE_SECONDS", 0)
    assert await posts_for(lines, answers) == [call("url", "a", asked())] * count
