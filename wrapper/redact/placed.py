"""The kinds of rule that know a credential by its place, and not by a name. `places.py` lists them."""

import re
from collections.abc import Iterable

from wrapper.redact.find.assignments import kind_of
from wrapper.redact.find.encoded import KIND as ENCODED
from wrapper.redact.find.encoded import decoded
from wrapper.redact.judge import JUDGED_LENGTH, Place, is_uuid
from wrapper.redact.names import Claim, claim_of, claim_of_file
from wrapper.redact.patterns import BLANK, NEXT_LINE, QUOTE, Found, Rule, pattern
from wrapper.redact.reading import Value, credential_at, is_credential_at, is_open, read_value
from wrapper.redact.written import BEFORE_PASSWORD

MAX_COMMAND = 400
BELOW = rf"(?:{NEXT_LINE}|{BLANK}){{0,40}}+"


class Placed(Rule):
    """`lead` runs from the anchor to the value. If it has a group, that is the value."""

    def __init__(
        self,
        anchors: str,
        lead: str,
        claim: Claim = Claim.PASSWORD,
        place: Place = Place.BARE,
        *,
        any_case: bool = False,
        hint: str = "",
        needs: str = "",
    ) -> None:
        """For common anchors, `may_match` wants `hint` to match there, or `needs` to be found nearby."""
        self.anchors = anchors.encode().split(b"|")
        self.any_case = any_case
        self._lead = pattern(lead, re.IGNORECASE if any_case else 0)
        self._hint = pattern(hint, re.IGNORECASE if any_case else 0) if hint else None
        self._needs = pattern(needs) if needs else None
        self._claim, self._place = claim, place

    def may_match(self, rendered: bytes, at: int) -> bool:
        if self._needs:
            return self._needs.search(rendered, at, at + 4 * MAX_COMMAND) is not None
        return not self._hint or self._hint.match(rendered, at) is not None

    def find(self, text: bytes, at: int) -> Iterable[Found]:
        lead = (not self._needs or self.may_match(text, at)) and self._lead.match(text, at)
        if not lead:
            return ()
        value = Value(*lead.span(1), True) if lead.lastindex else read_value(text, lead.end())
        is_literal = value.quoted and not lead.lastindex and self._place is Place.BARE
        span = credential_at(text, value, self._claim, Place.QUOTED if is_literal else self._place)
        return [(*span, kind_of(self._claim))] if span else ()

    def undecided_from(self, text: bytes, at: int) -> int:
        lead = self._lead.match(text, at)
        return lead.end() if lead and not lead.lastindex and is_open(text, lead.end()) else len(text)


class NoUuid(Placed):
    """For a place where a UUID is no credential, but the id of something, such as an agent's session."""

    def find(self, text: bytes, at: int) -> Iterable[Found]:
        found = super().find(text, at)
        return [span for span in found if not is_uuid(text[span[0] : span[1]].decode(errors="replace"))]


class Echoed(Rule):
    """A value that is written to a file with a secret name, or piped to base64 or a login."""

    anchors = (b"echo ", b"printf ")
    _ECHO = (
        rf"\w+ (?:-[ne]{{1,2}} |{QUOTE}%s[\\n]{{0,5}}{QUOTE} )?"
        rf"""(?:{QUOTE})?([^\s"'\\]{{6,{JUDGED_LENGTH}}}+)(?:\\++n\1)?(?:\\++n)?(?:{QUOTE})? ?"""
    )
    _START = pattern(rf"{_ECHO}(?:(\| ?(?:sudo )?tee(?: -a)?|\||>>?) ?([^\n;&]{{0,{MAX_COMMAND}}})|\Z)")
    # A setting is left to the rules that read its name.
    _SETTING = pattern(r"(?:[a-z_.-]++|[A-Z_]++|(?:[A-Z]?[a-z]{2,}+)++)\d?=[^=]")
    _ROW = pattern(BEFORE_PASSWORD)
    _BASE64 = pattern(r"base64( +(?:-[dD]|--decode))?")
    _READER = pattern(
        r"-stdin|\b(?:ch|smb)?passwd(?![\w.-])|sudo -\w*S|--with-token|keyring set|\b(?:kinit|cryptsetup) "
        r"|\bsecrets? (?:set|create|put|versions)|\benv add \w*(?:KEY|TOKEN|SECRET|PASS)"
    )

    def may_match(self, rendered: bytes, at: int) -> bool:
        return bool(self.find(rendered, at))

    def find(self, text: bytes, at: int) -> Iterable[Found]:
        echo = self._START.match(text, at)
        if not echo or not echo[2] or self._SETTING.match(echo[1]):
            return ()
        start, end = echo.span(1)
        if echo[2] != b"|":
            start += row.end() if (row := self._ROW.match(echo[1])) else 0
            claim = claim_of_file(
                re.split(rb"""[\s\\"']""", echo[3].lstrip(b"\\\"'"))[0].decode(errors="replace")
            )
        elif base64 := self._BASE64.match(echo[3]):  # as for a Kubernetes Secret
            plain = (decoded(echo[1]) if base64[1] else echo[1]).rpartition(b":")[2]
            is_secret = is_credential_at(plain, Value(0, len(plain), True), Claim.SECRET, Place.BARE)
            return [(start, end, ENCODED if base64[1] else "credential")] if is_secret else ()
        elif reader := self._READER.search(echo[3]):
            claim = Claim.PASSWORD
            start += echo[1].find(b":") + 1 if reader[0] == b"chpasswd" else 0
        else:
            return ()
        span = credential_at(text, Value(start, end, True), claim, Place.BARE)
        return [(*span, kind_of(claim))] if span else ()

    def undecided_from(self, text: bytes, at: int) -> int:
        echo = self._START.match(text, at)
        return echo.start(1) if echo and echo.end() == len(text) else len(text)


class ValueFirst(Rule):
    """A record whose value stands before the field that names it, as where keys are sorted."""

    any_case = True
    anchors = (b'value":', b'value\\":', b"value\\\\", b"value':", b"value: ", b"value=", b"value = ")
    _SETTING = rf"""(?:{QUOTE})? ?[:=] ?(?:{QUOTE})?"""
    _NEXT = rf"(?:{QUOTE})?(?:[, ]|{BELOW}){{1,3}}+(?:{QUOTE})?"
    _START = rf"""(?i)value{_SETTING}([^\s"'\\,]{{8,{JUDGED_LENGTH}}}+)"""
    _VALUE = pattern(_START)
    _HINT = pattern(r"""\w{5}\W{1,16}(?=[^\s"'\\,]{8})[^\s"'\\,]{0,32}?(?:\d|[A-Z][a-z]?[A-Z])""")
    _RECORD = pattern(
        rf"{_START}{_NEXT}"
        rf"""(?:(?:version|datatype|enabled|description){_SETTING}[\w .]{{0,40}}+{_NEXT}){{0,2}}"""
        rf"(?:type{_SETTING}(?:secure_?string|secret)\b|(?:name|key){_SETTING}([\w./:-]{{1,80}}+))"
    )

    def may_match(self, rendered: bytes, at: int) -> bool:
        return bool(self.find(rendered, at))

    def find(self, text: bytes, at: int) -> Iterable[Found]:
        if not (record := self._HINT.match(text, at) and self._RECORD.match(text, at)):
            return ()
        claim = claim_of(record[2].decode()) if record[2] else Claim.PASSWORD
        span = credential_at(text, Value(*record.span(1), True), claim, Place.NEARBY)
        return [(*span, kind_of(claim))] if span else ()

    def undecided_from(self, text: bytes, at: int) -> int:
        value = self._VALUE.match(text, at)
        if value and len(text) - value.end() < 300 and not self._RECORD.match(text, at):
            is_possible = is_credential_at(text, Value(*value.span(1), True), Claim.PASSWORD, Place.NEARBY)
            return value.start(1) if is_possible else len(text)
        return len(text)


class Around(Rule):
    """A word of which the anchor is only a part. The pattern's group is the credential."""

    def __init__(self, anchors: str, source: str, hint: str, place: Place) -> None:
        self.anchors = anchors.encode().split(b"|")
        self._pattern, self._hint, self._place = pattern(source), pattern(hint), place

    def may_match(self, rendered: bytes, at: int) -> bool:
        return self._hint.match(rendered, at) is not None

    def find(self, text: bytes, at: int) -> Iterable[Found]:
        if not self._hint.match(text, at):
            return ()
        floor = max(0, at - JUDGED_LENGTH // 2)
        floor = max(floor, text.rfind(b" ", floor, at), text.rfind(b"\n", floor, at))
        for match in self._pattern.finditer(text, floor, at + 2 * JUDGED_LENGTH):
            if match.start() <= at + 1 and at <= match.end():
                span = credential_at(text, Value(*match.span(1), True), Claim.PASSWORD, self._place)
                return [(*span, "password")] if span else ()
        return ()


# The value in `x is the password`. It has no Chinese or Japanese, which a stream does not take word by word.
SUBJECT = (
    r"""((?:[^\s"'`*\\\x80-\xff]|(?<=[^\s*])\*(?![\s*`])|[\xc2-\xdf][\x80-\xbf]){6,128}+)[\\"'`*]{0,4} """
)
CALLED = r"(?:[ai]s|(?<=[`\"'] )for) (?:\w{1,12} ){1,3}(?:password|API key|secret key)\b(?! [a-z]{4})"
_OPEN_SUBJECT = pattern(rf"{SUBJECT}(?:(?:[ai]s|for) (?:\w{{1,12}} ){{0,5}})?\Z")


def open_subject(text: bytes, start: int) -> int:
    """For a text that ends between two words: where a value starts that more could call a password."""
    subject = _OPEN_SUBJECT.search(text, max(start, len(text) - 2 * JUDGED_LENGTH))
    span = subject and credential_at(text, Value(*subject.span(1), True), Claim.PASSWORD, Place.NEARBY)
    return span[0] if span else len(text)
