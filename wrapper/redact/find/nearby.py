"""A random value or an evident password soon after a secret name, in a syntax that no rule spells out."""

from wrapper.redact.judge import Place, is_random, is_uuid
from wrapper.redact.names import Claim, claim_of
from wrapper.redact.patterns import BREAK, NEXT_LINE, QUOTE, REACH, pattern
from wrapper.redact.reading import Value, credential_at

MAX_DISTANCE = 100
MIN_RANDOM = 16
MIN_PASSWORD = 10

# A digit among letters, which few names and words have.
_HINT = pattern(r"\d(?:[A-Za-z][\w+/-]{3}|(?<=[\w+/-]{4}[A-Za-z]\d))")
_DIGIT = pattern(r"\d")
_DIGIT_IN_LINE = pattern(rf"""(?:[^"\\\d]|\\[^n]){{0,{2 * MAX_DISTANCE}}}+\d""")
_AHEAD = r"""[^\s"'`\\<]{0,63}?"""
# Both cases, a digit and a mark, or else long words and a number with nothing after them.
_EVIDENT_PASSWORD = pattern(
    rf"""(?<![^\s"'`>({{=])(?:(?={_AHEAD}[a-z])(?={_AHEAD}[A-Z])(?={_AHEAD}\d)(?={_AHEAD}[!@#$%^&*])"""
    r"[\w!@#$%^&*+?~.=-]{8,64}+(?![(\[])"
    r"|(?:[A-Za-z]{10,24}+|(?:[A-Z][a-z\d]{3,9}+[_-]){1,3}+[A-Za-z]{0,9}+)\d{2,4}+"
    rf"(?={QUOTE}|<|{BREAK}|\Z))"
)
# Short words and what parts them, into the next line that is not empty, up to a long word with such a digit.
_SHORT = (
    r"""(?:[^\w"\\]{1,200}+|[\w+/.~-]{1,9}+(?![\w+/.~-])|[A-Za-z_+/.~-]{1,100}+(?!\d)"""
    r"|\\++(?:u\w{4}|[^n\\]))"
)
_STRETCH = pattern(
    rf"[\w.-]{{1,48}}+{_SHORT}{{0,64}}+(?:(?:{NEXT_LINE} *+(?={BREAK}))?{BREAK}{_SHORT}{{0,24}}+)?"
    r"[A-Za-z_+/.~-]{0,100}+\d"
)
_STEP = pattern(
    rf"(?P<line>{NEXT_LINE}(?: *+{NEXT_LINE})?)|\\++(?:u[0-9a-f]{{4}}|t)|\x1b\[[\d;]*m"
    rf"|(?P<word>\w[\w+/.~-]*+(?:=++(?!(?!{BREAK})[\w\"'\\]\w))?)"
)
# A line that ends so is continued on the next.
_OPEN_END = pattern(r"(?:[:{(\[=>|]|>-|\bdo)[ ]*\Z")
_SENTENCE = pattern(rf"(?: [a-z]+){{1,8}}:\s*+(?:{QUOTE})?")  # token refreshed: x
_LABEL = pattern(rf"([A-Za-z][\w.-]*)(?:{QUOTE})? ?(?:=>|[:=]=?|>) ?(?:{QUOTE})?\Z")
_LABELS_A_VALUE = pattern(
    r"(?i)(?:\w*value|val|s|td|dd|code|pre|span|plain\w*|content|default|data|text|string|str|const|none|now)\d?"
    r"|[\w.]+\.(?:com|dev|internal|io|net|org|test)"  # the host that it is for
)
_ANOTHER_SUBJECT = pattern(
    r"(?i:(?<![a-z])(?:ids?|hash|hashed|sha\d*|digest|commit|fingerprint|checksum|public|etag|request|trace"
    r"|name|arn|pod|container|session|branch)(?![a-z]))"
    r"|[a-z](?:Id|Hash)|ENC\[|REDACTED|&&|\|\s|; (?!\}|set)|\. [A-Z]"
)
# A hash, an id with its type before it, or a file.
_NO_SECRET = pattern(r"[0-9a-f]{7,31}|[0-9a-f]{40}|[a-z]{2,12}_[01]\w{20,}|.*(?:\.[a-z]{1,5}|/[a-z]{3,}/.*)")
# In a sentence, a word with a number in it is more often a user or a product than a password.
_AFTER_A_WORD = pattern(r"(?<![\w'-])[A-Za-z]++ \Z")
_CONTROL = pattern(r"\\+u00[01]\w")  # as JSON writes it, which would read as a label
_HEX = pattern(r"[0-9a-f]+")
_CLOSED = pattern(rf"{QUOTE}|<|{BREAK}|\Z")
_QUOTES = b"\"'`"


def may_be_near(rendered: bytes, at: int, claim: Claim) -> bool:
    """Only what stands in the same string counts."""
    if claim is Claim.PASSWORD and _DIGIT_IN_LINE.match(rendered, at):
        return True
    return _STRETCH.match(rendered, at) is not None


def has_digits_near(text: bytes, name_end: int) -> bool:
    return _DIGIT.search(text, name_end, name_end + 2 * MAX_DISTANCE) is not None


def value_near(text: bytes, name_end: int, claim: Claim) -> tuple[int, int] | None:
    """The first such value after a name, unless something on the way says that it is another thing."""
    lines = 0
    for step in _STEP.finditer(text, name_end, name_end + REACH):
        start, end = step.span()
        if start > name_end + MAX_DISTANCE:
            break
        if step["line"]:
            if (lines := lines + 1) > 1 or not _OPEN_END.search(text, name_end, start):
                break
        elif claim is Claim.PASSWORD and not lines and (password_end := _end_of_password(text, start)):
            return _if_it_belongs(text, name_end, start, password_end, claim)
        elif step["word"] and not _HINT.search(step[0]):
            if claim_of(step[0][-48:].decode()) >= Claim.SECRET:
                break  # That name is nearer, and may be tied to all of the value.
        elif step["word"] and _is_drawn(text, start, end, claim):
            return _if_it_belongs(text, name_end, start, end, claim)
    return None


def _end_of_password(text: bytes, start: int) -> int:
    evident = _EVIDENT_PASSWORD.match(text, start)
    return evident.end() if evident and not _AFTER_A_WORD.search(text, max(0, start - 32), start) else 0


def _if_it_belongs(text: bytes, name_end: int, start: int, end: int, claim: Claim) -> tuple[int, int] | None:
    value = Value(start, start + len(text[start:end].rstrip(b".")), True)
    return credential_at(text, value, claim, Place.NEARBY) if _belongs(text, name_end, value) else None


def _is_drawn(text: bytes, start: int, end: int, claim: Claim) -> bool:
    word = text[start:end].rstrip(b".")
    is_alone = claim is Claim.PASSWORD and _CLOSED.match(text, start + len(word))
    return len(word) >= (MIN_PASSWORD if is_alone else MIN_RANDOM) and is_random(word.decode())


def _belongs(text: bytes, name_end: int, value: Value) -> bool:
    word, between = text[value.start : value.end], _CONTROL.sub(b"\x1b", text[name_end : value.start])
    label = not _SENTENCE.fullmatch(between) and _LABEL.search(between)
    if label and not _LABELS_A_VALUE.fullmatch(label[1].rpartition(b"-")[2]):
        return False
    if _ANOTHER_SUBJECT.search(between) or is_uuid(word.decode()):
        return False
    if between[-1:] not in _QUOTES and len(between.split()) > 2 and _HEX.fullmatch(word):
        return False
    return not _NO_SECRET.fullmatch(word) or (len(word) == 40 and word.isalnum() and between[-1:] in _QUOTES)
