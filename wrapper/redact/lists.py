"""Several credentials under one heading: the cookies of a header, and a column of a table."""

import re
from collections.abc import Iterable, Iterator

from wrapper.redact.looks import Place
from wrapper.redact.named import kind_of
from wrapper.redact.names import Claim, claim_of
from wrapper.redact.patterns import BLANK, BREAK, QUOTE, REACH, Found, Rule, pattern
from wrapper.redact.reading import Value, credential_at

MAX_HEADING = 400


class Cookies(Rule):
    anchors = (b"cookie", b"-b '", b'-b "', b"-b \\")
    any_case = True
    _HEADER = pattern(rf"(?i:cookies?|-b)(?:{QUOTE}|{BLANK}|[\]:=,\[]){{1,12}}+(?=[\w.%-]+=)")
    _COOKIE = pattern(rf"""([\w.%-]{{1,80}})=(?:{QUOTE}(?=\w))?([^\s;"'`\\,]*+)(?:(?:{QUOTE})?; ?)?""")

    def may_match(self, rendered: bytes, at: int) -> bool:
        return self._HEADER.match(rendered, at) is not None

    def find(self, text: bytes, at: int) -> Iterator[Found]:
        header = self._HEADER.match(text, at)
        here = header.end() if header else at + REACH
        while here < at + REACH and (cookie := self._COOKIE.match(text, here)):
            here = cookie.end()
            is_telling = re.search(rb"(?i)sess|sid|auth|token", cookie[1])
            claim = Claim.SECRET if is_telling else Claim.KEY
            span = credential_at(text, Value(*cookie.span(2), True), claim, Place.QUOTED)
            yield (*span, "cookie") if span else (here, here, "")


class Column(Rule):
    """In CSV, in Markdown, and as database clients draw it."""

    any_case = True
    anchors = (
        *b"password|passwd|secret|api_key|apikey|api key|,token".split(b"|"),
        *(b"_token" + after for after in (b" ", b",", b"|", b"\t", b"\r", b"\n", b"\\")),
        b"| token",
    )
    _HEADING_END = pattern(rf"[|,]? ?[\w ]{{1,40}}+(?:{QUOTE})?(?:\||│|\t|,[\w\"\\]|\\++t|{BREAK})")
    _HEADING = pattern(r"""[\w "'.()`*-]{0,40}""")
    _BREAK = pattern(BREAK)
    _BAR = pattern(r"[|,\t]|│|\\t")
    _CELL = pattern(rf"""\s*(?:{QUOTE})?([^\s"'`\\]*)""")

    def may_match(self, rendered: bytes, at: int) -> bool:
        end = self._HEADING_END.match(rendered, at)
        return bool(end and self._BAR.search(rendered, max(0, at - 48), end.end()))

    def find(self, text: bytes, at: int) -> Iterable[Found]:
        end = self._HEADING_END.match(text, at) and self._BREAK.search(text, at, at + MAX_HEADING)
        if not end:
            return ()
        heading = self._BREAK.split(text[max(0, at - MAX_HEADING) : end.start()])[-1]
        for bar in ("│".encode(), b"|", b",", b"\t"):
            # The first name may have a line number or a file name before it.
            first, *others = heading.split(bar)
            if others and all(self._HEADING.fullmatch(name.strip()) for name in others):
                names = [re.split(rb"[:\t]", first)[-1][-40:], *others]
                claims = [claim_of(name.decode(errors="replace")) for name in names]
                return self._cells(text, end.end(), bar, claims)
        return [(end.start(), end.start(), "")]

    def _cells(self, text: bytes, at: int, bar: bytes, claims: list[Claim]) -> Iterator[Found]:
        limit = min(len(text), at + REACH - 2 * MAX_HEADING)
        while at < limit:
            following = self._BREAK.search(text, at, at + REACH)
            row = text[at : following.start() if following else at + REACH]
            for cell, claim in zip(row.split(bar), claims, strict=False):
                word = self._CELL.match(text, at, at + len(cell))
                if claim >= Claim.SECRET and word and at < limit:
                    span = credential_at(text, Value(*word.span(1), True), claim, Place.NEARBY)
                    yield (*span, kind_of(claim)) if span else (at, at, "")
                at += len(cell) + len(bar)
            if not following or not (bar in row or re.search(rb"---|\xe2\x94", row)):
                return
            at = following.end()
