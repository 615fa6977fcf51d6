"""Values with no names, in a text that is written to or shown from a file with a secret name."""

import re
from collections.abc import Iterator

from wrapper.redact.find.assignments import kind_of
from wrapper.redact.find.commands import claim_of_command
from wrapper.redact.judge import JUDGED_LENGTH, Place
from wrapper.redact.names import Claim, claim_of_file
from wrapper.redact.patterns import BREAK, NEXT_LINE, REACH, Found, Rule, pattern
from wrapper.redact.reading import Value, credential_at

# In a file of passwords: `user:`, pgpass's `host:port:database:user:`, or PgBouncer's `"user" "`.
BEFORE_PASSWORD = (
    r"""(?:(?:(?:[\w.*/-]++:[\d*]++:)?[\w.*-]++:)?[a-z*][\w.@*/-]*+:(?!//|\d+:)|"[\w.@-]++" ")"""
)
MAX_LINE = 200
_REST_OF_LINE = r"(?:[^\r\n\\]++|\\++(?![rn]))*+"


def as_written_to(path: str) -> str:
    """The lead that makes a text count as the content of this file."""
    return f"cat > {path} <<EOF\n"


class HereDocument(Rule):
    """Each line that is one word, or a row of a file of passwords."""

    anchors = tuple(b"<<" + gap + start for gap in (b"", b" ", b"-") for start in (b"E", b"'", b'"', b"\\"))
    _OPENING = pattern(rf"""<<[ -]?[\\'"]*+(\w{{1,32}}+){_REST_OF_LINE}""")
    _FILE = pattern(r"""(?:>|\btee(?: -a)? ) ?[\\'"]*+([\w./~$-]++)""")
    _LINE = pattern(rf"{NEXT_LINE}({_REST_OF_LINE})")
    # A setting is left to the rules that read its name.
    _VALUE = pattern(rf"""(?![\w.-]++=[^=\r\n]){BEFORE_PASSWORD}?+([^\s"]{{6,{JUDGED_LENGTH}}}+)"?""")

    def may_match(self, rendered: bytes, at: int) -> bool:
        return bool(self._claim(rendered, at))

    def find(self, text: bytes, at: int) -> Iterator[Found]:
        for line, claim in self._lines(text, at):
            value, end = self._VALUE.fullmatch(text, *line.span(1)), line.end()
            span = value and credential_at(text, Value(*value.span(1), True), claim, Place.NEARBY)
            yield (*span, kind_of(claim)) if span else (end, end, "")

    def undecided_from(self, text: bytes, at: int) -> int:
        return next((x.start(1) for x, _ in self._lines(text, at) if x.end() == len(text)), len(text))

    def _claim(self, text: bytes, at: int) -> Claim:
        """That of the file, which may be named before or after the `<<`."""
        before = text[max(0, at - MAX_LINE) : at].rpartition(b"\n")[2].rpartition(b"\\n")[2]
        after = text[at : at + MAX_LINE].partition(b"\n")[0].partition(b"\\n")[0]
        claims = [claim_of_file(path.decode()) for path in self._FILE.findall(before + after)]
        return max((claim for claim in claims if claim >= Claim.SECRET), default=Claim.NONE)

    def _lines(self, text: bytes, at: int) -> Iterator[tuple[re.Match[bytes], Claim]]:
        if not (opening := self._OPENING.match(text, at, at + MAX_LINE)) or not (
            claim := self._claim(text, at)
        ):
            return
        here = opening.end()
        while here < at + REACH // 2 and (line := self._LINE.match(text, here, at + REACH)):
            if line[1].strip() == opening[1] and line.end() < len(text):
                return
            here = line.end()
            yield line, claim


class Shown(Rule):
    """A line of one word, below a command that asks for a credential or the heading of a file of one."""

    anchors = (b"$ ", b"==> /", b"==> .", b"==> secret", b"+++ b/")
    _SHOWN = pattern(
        rf"(?:\$ (?P<command>[a-z](?:[^\r\n\\]|\\++[^rn\\]){{4,{MAX_LINE}}}+)"
        rf"|(?:==> |\+\+\+ b/)(?P<file>[\w./-]{{1,{MAX_LINE}}}+)(?: <==|{NEXT_LINE}@@ [-+\d, ]++@@))"
        rf"""{NEXT_LINE}(?P<value>[^\s"'`\\]{{8,{JUDGED_LENGTH}}}+)(?={BREAK}|\\*+["`]|\Z)"""
    )

    def may_match(self, rendered: bytes, at: int) -> bool:
        return self._SHOWN.match(rendered, at) is not None

    def find(self, text: bytes, at: int) -> Iterator[Found]:
        if not (shown := self._SHOWN.match(text, at)):
            return
        source = (shown["file"] or shown["command"]).decode(errors="replace")
        claim = claim_of_file(source) if shown["file"] else claim_of_command(source)
        is_setting = re.match(rb"[\w.-]+[=:][^=]", shown["value"])
        value = Value(*shown.span("value"), True)
        if (
            claim >= Claim.SECRET
            and not is_setting
            and (span := credential_at(text, value, claim, Place.NEARBY))
        ):
            yield *span, kind_of(claim)
