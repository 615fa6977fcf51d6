"""The prompt that `ccw run` is given: sending it and, under `--once`, waiting for its turn."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from wrapper.base.errors import CcwError
from wrapper.cli.task import answer_of

if TYPE_CHECKING:  # claude is launched before anything heavy is imported
    from wrapper.cli.patch_file import PatchFile
    from wrapper.cli.summary import Summary
    from wrapper.protocol.turns import Turn
    from wrapper.session.manager import Session

NEEDED_SECONDS, OPTIONAL_SECONDS = 600.0, 30.0


@dataclass
class Job:
    prompt: str | None
    once: bool
    fields: Mapping[str, Any] = field(default_factory=dict)  # more of the message
    background_seconds: float | None = None
    summary: "Summary | None" = None
    patch: "PatchFile | None" = None
    turn: "Turn | None" = None  # once it has ended, masked
    patch_failure: CcwError | None = None

    @property
    def answer(self) -> str:
        return answer_of(self.turn, is_json=self.fields.get("output_schema") is not None) if self.turn else ""

    async def run(self, session: "Session") -> int:
        """Returns the exit status."""
        from wrapper.base.users import user
        from wrapper.protocol.bodies import MessageRequest
        from wrapper.session.machine.messages import Linger
        from wrapper.session.refusal import Refusal

        if self.prompt is None:
            return 0
        limit, after = self.background_seconds, session.feed.last_seq
        lingers = Linger(limit or NEEDED_SECONDS, limit or OPTIONAL_SECONDS) if self.once else None
        message = MessageRequest(self.prompt, queue=True, **self.fields)
        traceparent = os.environ.get("TRACEPARENT", "") if self.once else ""
        try:
            turn_id = await session.intake.submit(
                message, user(os.getuid()), lingers=lingers, traceparent=traceparent
            )
        except Refusal:  # the message has been checked, so the session is stopping
            session.stop()
            return int(self.once)
        if not self.once:
            return 0
        await session.turns.ended(turn_id)
        session.stop()
        self.turn = turn = session.turns.get(turn_id)
        if turn is None:
            return 1
        if self.summary or self.patch:
            await session.changed.until(lambda: session.state == "dead")
        if self.patch:
            try:
                await self.patch.write(session, turn_id, user(os.getuid()))
            except CcwError as error:
                self.patch_failure = error
        if self.summary:
            await self.summary.write(turn, self.answer or turn.final_text, session, after)
        return 0 if turn.state == "complete" else 1
