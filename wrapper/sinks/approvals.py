"""Posts each approval request to `CCW_APPROVAL_URL`, and tries again for as long as it waits.

Nothing is owed across a restart, which withdraws every request.
"""

import anyio
import structlog

from wrapper.base.backoff import Backoff
from wrapper.protocol import events as ev
from wrapper.protocol.decoding import decode
from wrapper.protocol.lines import with_action
from wrapper.sinks.webhook import Webhook
from wrapper.store.journal import Journal

FIRST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 60.0
MAX_AT_ONCE = 8
_WANTED = with_action("approval_request", "approval_result")

log = structlog.get_logger()


class ApprovalPosts:
    def __init__(self, url: str, webhook: Webhook, journal: Journal) -> None:
        self._url = url
        self._webhook = webhook
        self._journal = journal
        self._after = journal.last_seq
        self._decided: dict[str, anyio.Event] = {}  # for each that is being posted
        self._at_once = anyio.Semaphore(MAX_AT_ONCE)

    async def run(self) -> None:
        async with anyio.create_task_group() as posts:
            while True:
                chunk = await self._journal.next_after(self._after)
                self._after = chunk.last_seq
                for line in _WANTED.findall(chunk.lines):
                    match event := decode(line):
                        case ev.ApprovalRequest() if not event.unasked:
                            self._decided[event.approval_id] = anyio.Event()
                            posts.start_soon(self._post, event.approval_id, line)
                        case ev.ApprovalResult() if event.approval_id in self._decided:
                            self._decided[event.approval_id].set()
                await anyio.sleep(0)

    async def _post(self, approval_id: str, line: bytes) -> None:
        decided = self._decided[approval_id]
        backoff = Backoff(FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS)
        while True:
            async with self._at_once:
                # One that was decided at once is still posted, unless others wait.
                others_wait = len(self._decided) > MAX_AT_ONCE
                if decided.is_set() and (backoff.failures or others_wait):
                    break
                failure = await self._webhook.post(self._url, approval_id, line)
            if failure and not backoff.failures:
                log.warning("an approval could not be posted to CCW_APPROVAL_URL", cause=failure.cause)
            if not failure or failure.final:
                break
            with anyio.move_on_after(backoff.after_failure(at_least=failure.retry_after)):
                await decided.wait()
        del self._decided[approval_id]
