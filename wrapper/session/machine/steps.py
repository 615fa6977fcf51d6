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

MAX_TRIES = 3
HOW_TO_ANSWER = "Give the JSON in one ```json block, with no other text."
RETRY_OPENING = "Your answer does not fit the JSON Schema."


def with_schema(text: str, schema: str) -> str:
    asked = f"Your final answer must be JSON that is valid against this JSON Schema. {HOW_TO_ANSWER}"
    return f"{text}\n\n{asked}\n\n{_fenced(schema)}"


class Steps(Struct):
    request: msg.Submit
    state: Literal["clearing", "cleared", "asking", "checking"] = "asking"
    halted: Reason | None = None  # an abort can come between two steps, when claude has nothing to stop
    _images: Literal["unknown", "taken", "missing"] = "unknown"
    _tries: int = 0
    _checked: msg.Checked | None = None

    @property
    def is_last(self) -> bool:
        """Whether the ending of this step is the turn's."""
        return self.state == "asking" and not self.request.schema and self._images != "missing"

    @property
    def is_clearing(self) -> bool:
        return self.state in ("clearing", "cleared")

    def conversation_began(self) -> None:
        if self.state == "clearing":
            self.state = "cleared"

    def finds_images_missing(self, fact: Fact) -> bool:
        """Each was checked before Enter. Should claude still fail on one, it sends the prompt without it."""
        if fact.kind != "prompted" or self.state != "asking" or self._images != "unknown":
            return False
        self._images = "missing" if fact.images < len(self.request.images) else "taken"
        return self._images == "missing"

    def take(self, checked: msg.Checked) -> None:
        self.state, self._checked = "asking", checked

    def after(self, end: msg.End) -> msg.End | msg.Submit | msg.Check | msg.Steer:
        """The turn's ending, or what to do next: deliver the prompt, check the answer, or ask again."""
        if self._images == "missing":
            return self._failure("blocked")
        if end.error or self.is_last:
            return end
        if self.is_clearing:
            if self.halted:
                return self._failure(self.halted)
            if self.state != "cleared":
                return msg.End(end.turn_id, "not_delivered", error="claude did not begin a new conversation")
            self.state = "asking"
            return self.request
        checked, self._checked = self._checked, None
        if not checked or checked.answer != end.final_text:  # claude may have gone on during the check
            self.state = "checking"
            return msg.Check(end.turn_id, self.request.schema, end.final_text)
        if not checked.problem:
            return replace(end, output=checked.output)
        self._tries += 1
        if self.halted:
            return self._failure(self.halted)
        if self._tries >= MAX_TRIES or checked.is_hopeless:
            error = f"the answer does not fit outputSchema: {checked.problem}"
            return replace(end, stop_reason="invalid_output", error=error)
        # The schema is repeated, as a long turn may have been compacted.
        again = f"{RETRY_OPENING}\n\n{prompt.printable(checked.problem)}\n\nAnswer again. {HOW_TO_ANSWER}"
        return msg.Steer(f"{again}\n\n{_fenced(self.request.schema)}", f"try-{self._tries + 1}")

    def _failure(self, reason: Reason) -> msg.End:
        return msg.End(self.request.turn_id, reason, error=ERRORS[reason])


def _fenced(schema: str) -> str:
    return f"```json\n{prompt.printable(schema)}\n```"
