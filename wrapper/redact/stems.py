"""The parts of secret names that the scanner looks for, and the quick ways to rule out a hit on one."""

from collections.abc import Iterable

from wrapper.redact.find import assignments
from wrapper.redact.find.nearby import may_be_near
from wrapper.redact.names import NAMING_FIELDS, Claim
from wrapper.redact.patterns import Found, Rule, pattern
from wrapper.redact.ties import MAX_NAME, ORDINARY, OTHER_FIELDS, TIE, TYING, UNWRAPPING

_RARE_STEMS = (
    "passw passphrase passcode secret credential creds mnemonic pwd psw psk pepper masterauth salt jwt"
)
_OTHER_ANCHORS = (
    "_keys ikeys authtok kennwort senha access_code recovery_code otp_seed wallet_seed _cookie bearer "
    "keymaterial _signing= hmac seed_phrase seedphrase backup_code api_hash access_hash _pat_ totp "
    "plaintext_value service_role authorizationcode authorization_code client_assertion code_verifier "
    "device_code oobcode erlangcookie"
)
# These are parts of common words too, so the anchor includes what follows them.
_AFTER_ANY = "=:\"'\\ \t>]"
_AFTER_COMMON = [*_AFTER_ANY, *"`\r\n\x1b_.(<*[%?&12-", "val", "str", "data", ", v", ', "', ", \\"]
_AFTER_COMMON += ["{", ") {", ").to", ", '", ", `"]
_SHORT_STEMS = {
    **dict.fromkeys(("token", "key", "pass"), _AFTER_COMMON),
    "tokens": [":\n", ":\r", ":\\", " = ["],
    ".keys": [" ="],
    "auth": [*_AFTER_ANY, *"_.(\x1b\r\n"],
    "pw": [*_AFTER_ANY, ', "', ", \\"],
    "_pat": [*_AFTER_ANY],
    # These are too short or too common to count anywhere but just before a value.
    **dict.fromkeys(("pat", "otp", "_sk", "_seed"), ("=", ":", '":', '\\":', " =")),
}

_IDENTIFIER = r"(?:[a-z]{1,12}+(?:[._][a-z]{1,12}+)++|[A-Za-z]{1,5}+)"
# In a rendered event, the rest of a name, unless its value is a mask or a name in code that ends the line.
# The other groups say that it ends its string, or that no syntax can tie a value to it.
_AHEAD = pattern(
    rf"([\w.-]{{1,{MAX_NAME}}}+)(?!(?:=|: )\[REDACTED:"
    rf"|(?:\\\")?(?: ?= ?|: )(?:{_IDENTIFIER}|:?\.\.\.)\)?,?\\n(?![^a-z]*+(?:t[ +]*+)?(?i:value|default)))"
    rf'(?:(?P<end>(?:/[\w./-]{{0,{MAX_NAME}}}+)?"(?:[,}}\]]|:[\[{{]))'
    rf"|(?P<untied>{ORDINARY}| (?!(?i:{TYING}|{OTHER_FIELDS}|\w+ to)\b)"
    r"[A-Za-z][a-z]{1,14}+(?:[:*](?!\w)|\\n| [A-Za-z])"
    rf"""|(?:\\")?(?:><[a-ru]\w*+ |\)(?:;|\.(?!{UNWRAPPING})))|[/;}}]|\?\(| [%}}])|)"""
)
# A mask, the end of the string, or a name in code, which most values are.
_NO_VALUE = pattern(
    r'\[REDACTED:|"(?:[}\]]|,"\w+":)|[a-z]{2,12}+(?:[._][a-z]{2,12}+)++(?:[,;)]{0,3}(?: |\\n)|\([a-z)])'
)
# Too short, or snake case, and followed by no more of a phrase, a tuple or a change.
_ENDED = r"""(?:\\"|')?(?:[,;:)]{0,3}\\n|[;:)]{0,3} (?!->)|, [a-z])"""
_NO_KEY = pattern(rf"""(?:\\"|')?+(?:[^\s"'\\]{{0,15}}+|{_IDENTIFIER}){_ENDED}""")
_NO_PASSWORD = pattern(rf"""(?:\\"|')?+(?:[^\s"'\\]{{0,5}}+|{_IDENTIFIER})(?! [a-z]{{3}}){_ENDED}""")
_PLAIN_VALUE = pattern(
    r"""(?![a-z]+ [a-z ]+")[^\s"'`\\]{1,200}+(?: |\\n|['`](?!\w)|\\"(?!\w))"""
    r"""|\\"[^"\\]{0,200}+\\"(?! (?:->|to|with|:))|'[^'"\\]{0,200}+'|`[^`"\\]{0,200}+`"""
)


class NamedValue(Rule):
    any_case = True
    anchors = tuple(
        anchor.encode()
        for anchor in (
            *_RARE_STEMS.split(),
            *_OTHER_ANCHORS.split(),
            *(stem + after for stem, afters in _SHORT_STEMS.items() for after in afters),
        )
    )

    def may_match(self, rendered: bytes, at: int) -> bool:
        """Nearly every hit is prose or code, so the cheapest reasons to drop one come first."""
        if not (ahead := _AHEAD.match(rendered, at)):
            return False
        if (form := ahead.lastgroup) == "end" and _may_name_a_field(rendered, at):
            return True
        claim, is_sure = assignments.at_most(rendered, at, ahead[1])
        if claim and not form and _may_be_tied(rendered, at, claim):
            return True
        if not is_sure:
            return False
        if not form and assignments.further(rendered, at):
            return True
        return may_be_near(rendered, at, claim) and bool(assignments.near(rendered, at))

    def find(self, text: bytes, at: int) -> Iterable[Found]:
        return assignments.values_at(text, at)

    def undecided_from(self, text: bytes, at: int) -> int:
        return assignments.undecided_from(text, at)


def _may_be_tied(rendered: bytes, at: int, claim: Claim) -> bool:
    tie = TIE.match(rendered, at)
    if not tie or _NO_VALUE.match(rendered, tie.end()):
        return False
    is_alone = tie["wrapped"] is None and tie["below"] is None  # and not the first of a list
    if is_alone and (_NO_KEY if claim is Claim.KEY else _NO_PASSWORD).match(rendered, tie.end()):
        return False
    # Within one string and with no escape in the value, the rendering reads as the text would.
    if _PLAIN_VALUE.match(rendered, tie.end()) and b'"' not in tie[0].replace(b'\\"', b""):
        return bool(assignments.tied(rendered, at, tie))
    return True


def _may_name_a_field(rendered: bytes, at: int) -> bool:
    """For a name that ends a string: whether that is a key, a word of a command, or names another field."""
    opening = rendered.rfind(b'"', max(0, at - 300), at)
    if opening >= 0 and rendered.startswith(b'":', opening - 2):
        return rendered[max(0, opening - 18) : opening - 2].decode("latin-1").lower().endswith(NAMING_FIELDS)
    return opening >= 0
