"""The steps of a submitted turn: a new conversation first, then its prompt, then tries until it is accepted.

    clearing -> cleared -> asking -> checking -> asking again, or the end

An answer must fit its schema first, and then the files must pass the user's check, which `check.py` follows.
Each step runs until the machine would end a plain turn. This then says whether that is the end.
"""

from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from wrapper.claude.input import prompt
from wrapper.protocol.events import RETRY_OPENING
from wrapper.session.machine import messages as msg
from wrapper.session.machine.abort import ERRORS, Reason
from wrapper.session.machine.check import Check
from wrapper.text.escaping import fenced
from wrapper.transcript.parse.facts import Fact

# How many answers are checked. A model that has been told twice what is wrong rarely does better after that.
MAX_TRIES = 3
HOW_TO_ANSWER = "Give the JSON in one ```json block, with no other text."
# For a turn whose subagent reported during a scheduled prompt, so that no answer is the turn's alone.
BACK_TO_THE_TURN = (
    "A scheduled prompt came between. Go back to the request that I made before it. "
    "Use what your subagents have reported, and give your answer to that request."
)


def with_schema(text: str, schema: str) -> str:
    asked = f"Your final answer must be JSON that is valid against this JSON Schema. {HOW_TO_ANSWER}"
    return f"{text}\n\n{asked}\n\n{_fenced(schema)}"


class Steps(Struct):
    request: msg.Submit
    state: Literal["clearing", "cleared", "asking", "checking"] = "asking"
    check: Check = field(default_factory=Check)
    _halted: Reason | None = None
    _images: Literal["unknown", "taken", "missing"] = "unknown"
    _tries: int = 0
    _checked: msg.Validated | None = None

    @property
    def is_last(self) -> bool:
        """Whether the ending of this step is the turn's."""
        if self.request.schema or self.check.is_owed:
            return False
        return self.state == "asking" and not self.lacks_images

    @property
    def owes_check(self) -> bool:
        return self.check.is_owed and not self.is_clearing

    @property
    def is_halted(self) -> bool:
        return self._halted is not None

    @property
    def awaits_result(self) -> bool:
        return self.state == "checking" or self.check.has_processes

    @property
    def lacks_images(self) -> bool:
        return self._images == "missing"

    @property
    def is_clearing(self) -> bool:
        return self.state in ("clearing", "cleared")

    def conversation_began(self) -> None:
        if self.state == "clearing":
            self.state = "cleared"

    def halt(self, reason: Reason) -> None:
        """An abort can come between two steps, when claude has nothing to stop. The first reason stands."""
        self._halted = self._halted or reason
        self.check.stop()

    def count_images(self, fact: Fact) -> None:
        """Each was checked before Enter. Should claude still fail on one, it sends the prompt without it."""
        if fact.kind == "prompted" and self.state == "asking" and self._images == "unknown":
            self._images = "missing" if fact.images < len(self.request.images) else "taken"

    def take(self, checked: msg.Validated) -> None:
        self.state = "asking"
        self._checked = checked

    def after(self, end: msg.End) -> msg.End | msg.Submit | msg.Validate | msg.Verify | msg.Steer:
        """The turn's ending, or what to do next: deliver the prompt, check the work, or ask again."""
        if self.lacks_images:
            return self._failure("blocked")
        if end.error or self.is_last:
            return end
        if self.is_clearing:
            return self._after_clearing()
        following = self._after_answer(end) if self.request.schema else end
        if isinstance(following, msg.End) and not following.error and self.check.is_owed:
            return self._after_work(following)
        return following

    def _after_clearing(self) -> msg.End | msg.Submit:
        if self._halted:
            return self._failure(self._halted)
        if self.state != "cleared":
            error = "claude did not begin a new conversation"
            return msg.End(self.request.turn_id, "not_delivered", error=error)
        self.state = "asking"
        return self.request

    def _after_answer(self, end: msg.End) -> msg.End | msg.Validate | msg.Steer:
        """This is called twice for each answer: to order its check, and when the result is in."""
        checked = self._checked
        # claude may have gone on during the check, and then its new answer needs one too.
        if checked is None or checked.answer != end.final_text:
            self.state = "checking"
            return msg.Validate(end.turn_id, self.request.schema, end.final_text)
        if not checked.problem:
            return replace(end, output=checked.output)
        self._checked = None
        self._tries += 1
        if self._halted:
            return self._failure(self._halted)
        if self._tries >= MAX_TRIES or checked.is_hopeless:
            error = f"the answer does not fit outputSchema: {checked.problem}"
            return replace(end, stop_reason="invalid_output", error=error)
        return self._ask_again(checked.problem, f"try-{self._tries + 1}")

    def _after_work(self, end: msg.End) -> msg.End | msg.Verify | msg.Steer:
        """As `_after_answer`, for the user's check."""
        result = self.check.use_result()
        if result and result.passed:
            return end
        if self.request.schema:
            end = replace(end, final_text="")  # JSON is given only as the output of a complete turn.
        if self._halted:
            return replace(end, stop_reason=self._halted, error=ERRORS[self._halted])
        if result is None:
            if self.check.is_always_disturbed:
                error = "the check never got to its end, since claude kept going back to work"
                return replace(end, stop_reason="unverified", error=error)
            return self.check.run(end.turn_id)
        if not self.check.has_tries_left:
            return replace(end, stop_reason="unverified", error=f"the check {result.ending}")
        return self._ask_again(_failure_in_words(result), "after-check")

    def _ask_again(self, problem: str, steer_id: str) -> msg.Steer:
        paragraphs = [RETRY_OPENING, prompt.printable(problem)]
        if self.request.schema:  # It is repeated, as a long turn may have been compacted.
            paragraphs += [f"Answer again. {HOW_TO_ANSWER}", _fenced(self.request.schema)]
        return msg.Steer("\n\n".join(paragraphs), steer_id)

    def _failure(self, reason: Reason) -> msg.End:
        return msg.End(self.request.turn_id, reason, error=ERRORS[reason])


def _failure_in_words(result: msg.Verified) -> str:
    printed = result.output.strip()
    paragraphs = [
        f"The task is done only when this command succeeds, and it {result.ending}:",
        fenced(result.command),
        f"This is the end of its output:\n\n{fenced(printed)}" if printed else "It printed nothing.",
        "Fix the cause, and do not weaken the check. It runs again after your next answer.",
    ]
    return prompt.without_mentions("\n\n".join(paragraphs))


def _fenced(schema: str) -> str:
    return f"```json\n{prompt.printable(schema)}\n```"
