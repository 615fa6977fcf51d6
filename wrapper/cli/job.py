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
ALL_TURNS = ""  # of the conversation, as `ccw patch` takes them without `--turn`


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
        if self.prompt is None:
            return 0
        if not self.once:
            await self._submit(session, self.prompt)
            return 0
        after = session.feed.last_seq
        if session.backup.is_closed:
            changes_of = await self._run_or_go_on(session, self.prompt)
        else:
            changes_of = await self._run_turn(session, self.prompt)
        session.stop()
        turn = self.turn
        if turn is None:
            return 1
        if self.summary or self.patch:
            await session.changed.until(lambda: session.state == "dead")
        if self.patch:
            try:
                await self.patch.write(session, changes_of, _caller())
            except CcwError as error:
                self.patch_failure = error
        if self.summary:
            answer = self.answer or turn.final_text
            await self.summary.write(turn, changes_of, answer, session, after, str(self.patch_failure or ""))
        return 0 if turn.state == "complete" else 1

    async def _run_or_go_on(self, session: "Session", prompt: str) -> str:
        """With a backup, an earlier run may have begun the task. Returns the turns that hold its change."""
        import structlog

        from wrapper.backup import task

        tries = await task.earlier_tries(session, prompt)
        cap = session.costs.turn_cap
        left = task.left_of(cap, tries) if cap and tries else None
        if not tries:
            await self._run_turn(session, prompt)
        elif not task.was_cut_off(tries[-1]):
            self.turn = tries[-1]  # Its machine was lost between the result and the exit.
        elif left is not None and left <= 0:
            structlog.get_logger().error("the task cannot go on: its earlier tries have used up its cap")
            self.turn = tries[-1]
            return ALL_TURNS
        else:
            text = task.prompt_to_go_on(prompt) if session.workplace.resumed else prompt
            await self._run_turn(session, text, max_cost_usd=left)
        if self.turn is None or task.was_cut_off(self.turn):
            session.stop(resume_next_time=True)
        return ALL_TURNS if tries or self.turn is None else self.turn.turn_id

    async def _run_turn(self, session: "Session", text: str, **more: Any) -> str:
        """Returns the turn's id, or nothing if the session did not take it."""
        turn_id = await self._submit(session, text, **more)
        if turn_id:
            await session.turns.ended(turn_id)
            turn = session.turns.get(turn_id)
            self.turn = turn if turn and turn.ended else None  # A result that no backup has is not told.
        return turn_id

    async def _submit(self, session: "Session", text: str, **more: Any) -> str:
        from wrapper.protocol.bodies import MessageRequest
        from wrapper.session.machine.messages import Linger
        from wrapper.session.refusal import Refusal

        lingers = None
        traceparent = ""
        if self.once:
            limit = self.background_seconds
            lingers = Linger(limit or NEEDED_SECONDS, limit or OPTIONAL_SECONDS)
            traceparent = os.environ.get("TRACEPARENT", "")
            if session.machine.check_tries:
                more["verify"] = True  # "I could not fix it" changes no file, and must not pass.
        message = MessageRequest(text, queue=True, **self.fields, **more)
        try:
            return await session.intake.submit(message, _caller(), lingers=lingers, traceparent=traceparent)
        except Refusal:  # the message has been checked, so the session is stopping
            session.stop()
            return ""


def _caller() -> str:
    from wrapper.base.users import user

    return user(os.getuid())
