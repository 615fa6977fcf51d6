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

# It gives a request's input as callers see it.
Masking = Callable[[dict[str, Any]], dict[str, Any]]


def verdict(approval: msg.Approval, decision: Decision, caller: str, masked: Masking) -> msg.Decide:
    """Raises BadInput, and the request then stays open."""
    asked = approval.asked
    message = decision.message or ""
    if decision.decision == "deny":
        if decision.always or decision.save or decision.input is not None:
            raise BadInput("always, save and input go only with allow")
        answer = payloads.deny(asked, message or "The operator denied this.")
        return msg.Decide(approval.id, "deny", "api", answer, message, caller)

    shown = masked(asked.input)
    accepted = accepted_by(decision, asked)
    edited = None
    if asked.is_form:
        answer = payloads.accept_form(_form_content(asked, shown, decision))
    else:
        if decision.input is not None:
            edited = _edited_input(asked.input, shown, decision.input)
        answers = _answers(asked, shown, decision.answers or {})
        answer = payloads.allow(asked, edited, answers, accepted)
    is_saved = decision.save and bool(accepted.rule)
    return msg.Decide(approval.id, "allow", "api", answer, message, caller, edited, accepted.rule, is_saved)


def accepted_by(decision: Decision, asked: Asked) -> Suggestion:
    if decision.save:
        return asked.suggestion.saved or Suggestion()
    return asked.suggestion if decision.always else Suggestion()


def _questions_as_shown(asked: Asked, shown: dict[str, Any]) -> dict[str, str]:
    """From each question's real text to its masked one."""
    if asked.kind != "question":
        return {}
    pairs = zip(questions_in(asked.input), questions_in(shown), strict=True)
    return {real.text: seen.text for real, seen in pairs}


def _answers(asked: Asked, shown: dict[str, Any], given: dict[str, Any]) -> dict[str, str]:
    answers = {}
    for real, seen in _questions_as_shown(asked, shown).items():
        answer = given.get(real) or given.get(seen)
        if not answer or not isinstance(answer, str):
            raise BadInput("answers needs a string for each question, keyed by the question's text")
        answers[real] = answer
    return answers


def _form_content(asked: Asked, shown: dict[str, Any], decision: Decision) -> dict[str, Any]:
    real_texts = {seen: real for real, seen in _questions_as_shown(asked, shown).items()}
    given = (decision.input or {}) | (decision.answers or {})
    answers = {real_texts.get(key, key): value for key, value in given.items()}
    try:
        return mcp_forms.filled(asked.input, answers)
    except ValueError as error:
        raise BadInput(str(error)) from None


def _edited_input(
    real: dict[str, Any], shown: dict[str, Any], given: dict[str, Any]
) -> dict[str, Any] | None:
    """None when nothing was edited."""
    edited: dict[str, Any] = _restored(real, shown, given)
    if _masks_in(edited) - _masks_in(real):
        raise BadInput("input has a [REDACTED:…] mask in a value that was edited, and would run with it")
    return None if edited == real else edited


def _masks_in(value: object) -> set[bytes]:
    return set(_MASK.findall(msgspec.json.encode(value)))


def _restored(real: Any, shown: Any, given: Any) -> Any:
    """`given`, with the real value wherever it is still what the caller was shown."""
    if given == shown:
        return real
    if all(isinstance(value, dict) for value in (real, shown, given)):
        return {key: _restored(real.get(key), shown.get(key), value) for key, value in given.items()}
    return given
