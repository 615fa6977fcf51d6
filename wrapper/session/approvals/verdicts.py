"""Turns a caller's decision into the answer that claude waits for.

The caller saw the request masked, and claude needs it as it was. So what comes back unchanged is put back.
"""

import re
from collections.abc import Callable
from typing import Any

import msgspec

from wrapper.claude.hooks import mcp_forms, payloads
from wrapper.claude.signals import Asked, Suggestion
from wrapper.protocol.bodies import Decision
from wrapper.session.machine import messages as msg
from wrapper.session.refusal import BadInput
from wrapper.transcript.records.questions import questions_in

_MASK = re.compile(rb"\[REDACTED:[^\]\s]{1,100}\]")

# A request's input, as callers see it.
Masking = Callable[[dict[str, Any]], dict[str, Any]]


def verdict(approval: msg.Approval, decision: Decision, caller: str, masked: Masking) -> msg.Decide:
    """Raises BadInput, and the request then stays open."""
    asked, message = approval.asked, decision.message or ""
    if decision.decision == "deny":
        if decision.always or decision.input is not None:
            raise BadInput("always and input go only with allow")
        answer = payloads.deny(asked, message or "The operator denied this.")
        return msg.Decide(approval.id, "deny", "api", answer, message, caller)
    shown = masked(asked.input)
    edited, accepted = None, asked.suggestion if decision.always else Suggestion()
    if asked.is_form:
        answer = payloads.accept_form(_filled(asked, shown, decision))
    else:
        if decision.input is not None:
            edited = _unmasked(asked.input, shown, decision.input)
        answers = _answers(asked, shown, decision.answers or {})
        answer = payloads.allow(asked, edited, answers, accepted)
    return msg.Decide(approval.id, "allow", "api", answer, message, caller, edited, accepted.rule)


def _questions(asked: Asked, shown: dict[str, Any]) -> dict[str, str]:
    """Each question's text, and how it was shown."""
    pairs = zip(questions_in(asked.input), questions_in(shown), strict=True)
    return {real.text: seen.text for real, seen in pairs} if asked.kind == "question" else {}


def _answers(asked: Asked, shown: dict[str, Any], given: dict[str, Any]) -> dict[str, str]:
    answers = {q: given.get(q) or given.get(seen, "") for q, seen in _questions(asked, shown).items()}
    if not all(answer and isinstance(answer, str) for answer in answers.values()):
        raise BadInput("answers needs a string for each question, keyed by the question's text")
    return answers


def _filled(asked: Asked, shown: dict[str, Any], decision: Decision) -> dict[str, Any]:
    real = {seen: question for question, seen in _questions(asked, shown).items()}
    given = (decision.input or {}) | (decision.answers or {})
    try:
        return mcp_forms.filled(asked.input, {real.get(key, key): value for key, value in given.items()})
    except ValueError as error:
        raise BadInput(str(error)) from None


def _unmasked(real: dict[str, Any], shown: dict[str, Any], given: dict[str, Any]) -> dict[str, Any] | None:
    """None when nothing was edited."""
    edited: dict[str, Any] = _restored(real, shown, given)
    if _masks_in(edited) - _masks_in(real):
        raise BadInput("input has a [REDACTED:…] mask in a value that was edited, and would run with it")
    return None if edited == real else edited


def _masks_in(value: object) -> set[bytes]:
    return set(_MASK.findall(msgspec.json.encode(value)))


def _restored(real: Any, shown: Any, given: Any) -> Any:
    if given == shown:
        return real
    if type(given) is type(shown) is type(real) is dict:
        return {key: _restored(real.get(key), shown.get(key), value) for key, value in given.items()}
    return given
