"""Quick reasons to drop an anchor in rendered events, so that few lines have to be decoded.

Each test here must be true wherever the finder of that anchor could find something in the decoded line.
"""

from collections.abc import Callable

from wrapper.redact.find import generated, mentions
from wrapper.redact.find.commands import MAX_COMMAND
from wrapper.redact.names import Claim
from wrapper.redact.patterns import pattern

# From rendered events and the end of an anchor in them, to whether that line must be decoded.
Screen = Callable[[bytes, int], bool]

_REACH = 400
# What a key has, and a password that is evident.
_UNLIKE_A_NAME = pattern(
    r"\d(?:[A-Za-z]|(?<=[A-Za-z]{2}\d)|(?<=[a-z][_.!@#-]\d))|[a-z][A-Z][a-z]?[A-Z]|-[a-z]{3,}-[a-z]{3,}\\?[\"']"
)
# In a sentence, or as Python's statement.
_PASS_AS_A_VERB = pattern(r"(?<=[a-z] )pass(?: [a-z]+ [a-z]|[.)])|(?<=\\n {4})pass\\n|(?<= {8})pass\\n")
_LONG_WORD = pattern(r"[^\s\"',]{16,}+")
_OWN_ID = pattern(r'"tool_use_id":"[\w-]++"\Z')


def always(_rendered: bytes, _end: int) -> bool:
    return True


def has_a_name_that_matters(rendered: bytes, end: int) -> bool:
    if _PASS_AS_A_VERB.match(rendered, max(0, end - 5)):
        return _is_in_a_call(rendered, end)
    mention = mentions.mention_in_rendered(rendered, end)
    if not mention:
        return False
    if max(mention.claim, mention.claim_nearby) >= Claim.SECRET or _is_in_a_call(rendered, end):
        return True
    if mention.claim_nearby:
        return _UNLIKE_A_NAME.search(rendered, max(0, end - _REACH // 2), end + _REACH) is not None
    return any(map(_UNLIKE_A_NAME.search, _LONG_WORD.findall(rendered, end, end + _REACH)))


def _is_in_a_call(rendered: bytes, at: int) -> bool:
    """`echo $MAPS_KEY` has no value, but its result will."""
    opening = rendered.rfind(b'":"', max(0, at - MAX_COMMAND), at)
    return rendered.endswith((b'"command', b'"summary', b'"tool'), 0, max(0, opening))


def has_a_generated_word(rendered: bytes, end: int) -> bool:
    if rendered.startswith(b'"', end - 1) and _OWN_ID.search(rendered, max(0, end - 64), end):
        return False  # Nearly every event has one in its tool's id.
    return generated.may_be_generated(rendered, end)


def followed_by(sign: str) -> Screen:
    wanted = pattern(sign)
    return lambda rendered, end: wanted.match(rendered, end) is not None
