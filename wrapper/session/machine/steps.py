"""The steps of a submitted turn: a new conversation first, then its prompt, then tries for a valid output.

    clearing -> cleared -> asking -> checking -> asking again, or the end

Each step runs until the machine would end a plain turn. This then says whether that is the end.
"""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from wrapper.claude.input import prompt
from wrapper.session.machine import messages as msg
from wrapper.session.machine.abort import ERRORS, Reason
from wrapper.transcript.parse.facts import Fact

# How many answers are checked. A model that has been told twice what is wrong rarely does better after that.
MAX_TRIES = 3
HOW_TO_ANSWER = "Give the JSON in one ```json block, with no other text."
RETRY_OPENING = "Your answer cannot be accepted."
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
    _halted: Reason | None = None
    _images: Literal["unknown", "taken", "missing"] = "unknown"
    _tries: int = 0
    _checked: msg.Checked | None = None

    @property
    def is_last(self) -> bool:
        """Whether the ending of this step is the turn's."""
        return self.state == "asking" and not self.request.schema and not self.lacks_images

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

    def count_images(self, fact: Fact) -> None:
        """Each was checked before Enter. Should claude still fail on one, it sends the prompt without it."""
        if fact.kind == "prompted" and self.state == "asking" and self._images == "unknown":
            self._images = "missing" if fact.images < len(self.request.images) else "taken"

    def take(self, checked: msg.Checked) -> None:
        self.state = "asking"
        self._checked = checked

    def after(self, end: msg.End) -> msg.End | msg.Submit | msg.Check | msg.Steer:
        """The turn's ending, or what to do next: deliver the prompt, check the answer, or ask again."""
        if self.lacks_images:
            return self._failure("blocked")
        if end.error or self.is_last:
            return end
        if self.is_clearing:
            return self._after_clearing()
        return self._after_answer(end)

    def _after_clearing(self) -> msg.End | msg.Submit:
        if self._halted:
            return self._failure(self._halted)
        if self.state != "cleared":
            error = "claude did not begin a new conversation"
            return msg.End(self.request.turn_id, "not_delivered", error=error)
        self.state = "asking"
        return self.request

    def _after_answer(self, end: msg.End) -> msg.End | msg.Check | msg.Steer:
        """This is called twice for each answer: to order its check, and when the result is in."""
        checked = self._checked
        self._checked = None
        # claude may have gone on during the check, and then its new answer needs one too.
        if checked is None or checked.answer != end.final_text:
            self.state = "checking"
            return msg.Check(end.turn_id, self.request.schema, end.final_text)
        if not checked.problem:
            return replace(end, output=checked.output)
        self._tries += 1
        if self._halted:
            return self._failure(self._halted)
        if self._tries >= MAX_TRIES or checked.is_hopeless:
            error = f"the answer does not fit outputSchema: {checked.problem}"
            return replace(end, stop_reason="invalid_output", error=error)
        return msg.Steer(_asking_again(checked.problem, self.request.schema), f"try-{self._tries + 1}")

    def _failure(self, reason: Reason) -> msg.End:
        return msg.End(self.request.turn_id, reason, error=ERRORS[reason])


def _asking_again(problem: str, schema: str) -> str:
    """The schema is repeated, as a long turn may have been compacted."""
    paragraphs = [RETRY_OPENING, prompt.printable(problem), f"Answer again. {HOW_TO_ANSWER}", _fenced(schema)]
    return "\n\n".join(paragraphs)


def _fenced(schema: str) -> str:
    return f"```json\n{prompt.printable(schema)}\n```"
