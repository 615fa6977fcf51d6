"""Several credentials under one heading: cookies, a section of a config file, a column, an INSERT."""

import re
from collections.abc import Iterable, Iterator
from itertools import cycle

from wrapper.redact.find.assignments import kind_of
from wrapper.redact.judge import Place
from wrapper.redact.names import Claim, claim_of, is_about_a_credential
from wrapper.redact.patterns import BLANK, BREAK, NEXT_LINE, QUOTE, REACH, Found, Rule, pattern
from wrapper.redact.reading import Value, credential_at, is_open, read_value

MAX_HEADING = 400
MAX_INSERT = REACH - 1024
_OF_USERS = (b"users", b"admins")
_OF_PASSWORDS = (b"pass", b"auth", *_OF_USERS)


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


class Section(Rule):
    """The random values in a map such as `api_keys:`, whose entries are named after services or users."""

    any_case = True
    anchors = (
        *(b"passwords", b"secrets", b"api_keys", b"apikeys", b"api-keys", b"stringdata", b"-oauth"),
        *(b"cookies", b"auth_users", b"creds", b"credentials", b"securejsondata"),
        *(b"users = {", b"users: {", b"users]", b"admins]"),
        # Tokens are counted all the time, so this anchor includes the opening of the map.
        *(
            b"tokens" + quote + opening
            for quote in (b"", b"'", b'"', b'\\"')
            for opening in (b":{", b": {", b" {", b" = {", b"={", b":\n", b":\r", b":\\")
        ),
        *(b"tokens]", b"tokens\\\\"),
    )
    _HEADING = pattern(rf"[\w-]{{1,48}}+(?:(?:{QUOTE})?(?: ?[:=]? ?\{{|:(?={BREAK}))|\](?={BREAK}))")
    _ID = pattern(r"[A-Z\d_-]+|[a-f\d-]+|[a-z]+[_-]\w+")  # which a map of users holds more often
    _ENTRY = pattern(
        rf",?(?:{NEXT_LINE})?( {{0,40}}+)(?:{QUOTE})?([\w.-]{{1,48}}+)(?:{QUOTE})? ?[:=] ?"
        rf"""(?:{QUOTE})?([^\s"'`\\,{{}}]{{1,256}}+)(?:{QUOTE})?"""
    )

    def may_match(self, rendered: bytes, at: int) -> bool:
        heading = self._HEADING.match(rendered, at)
        return bool(heading and self._ENTRY.match(rendered, heading.end()))

    def find(self, text: bytes, at: int) -> Iterator[Found]:
        if not (heading := self._HEADING.match(text, at)):
            return
        here, indent = heading.end(), int(heading[0].endswith(b":"))  # YAML's entries must be indented
        claim = Claim.PASSWORD if heading[0].lower().startswith(_OF_PASSWORDS) else Claim.KEY
        while here < at + REACH // 2 and (entry := self._ENTRY.match(text, here)) and len(entry[1]) >= indent:
            here, indent, span = entry.end(), len(entry[1]), None
            is_id = heading[0].lower().startswith(_OF_USERS) and self._ID.fullmatch(entry[3])
            if not is_id and not is_about_a_credential(entry[2].decode()):
                span = credential_at(text, Value(*entry.span(3), True), claim, Place.NEARBY)
            yield (*span, "credential") if span else (here, here, "")


class StaticKey(Rule):
    """OpenVPN's, which is rows of hex."""

    anchors = (b"BEGIN OpenVPN Static key",)
    _ROW = pattern(rf"(?:BEGIN[\w ]{{1,40}}-----)?{NEXT_LINE} {{0,16}}([0-9a-f]{{32}})")

    def find(self, text: bytes, at: int) -> Iterator[Found]:
        here = at
        while here < at + REACH // 2 and (row := self._ROW.match(text, here)):
            here = row.end()
            yield *row.span(1), "credential"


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
    _CELL = pattern(rf"""\s*(?:\d+→)?(?:{QUOTE})?([^\s"'`\\]*)""")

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


class Copy(Column):
    """The rows of a PostgreSQL dump."""

    any_case = False
    anchors = (b") FROM stdin;",)
    _START = pattern(rf"\) FROM stdin;{BREAK}")
    _NUMBER = pattern(r" +\d+\t")

    def may_match(self, rendered: bytes, at: int) -> bool:
        return True

    def find(self, text: bytes, at: int) -> Iterable[Found]:
        if not (start := self._START.match(text, at)):
            return ()
        names = text[max(0, at - MAX_HEADING) : at].rpartition(b"(")[2].split(b",")
        numbers = [Claim.NONE] if self._NUMBER.match(text, start.end()) else []
        claims = [*numbers, *(claim_of(name.decode(errors="replace")) for name in names)]
        return self._cells(text, start.end(), b"\t" if b"\n" in start[0] else b"\\t", claims)


class SpacedColumn(Rule):
    """In a table that is drawn with spaces, where a cell is known by standing under its heading."""

    any_case = True
    anchors = tuple(
        anchor
        for stem in (b"password", b"secret", b"token", b"key")
        for anchor in (stem + b"  ", *(b"  " + stem + end for end in (b"\n", b"\r", b"\\")))
    )
    _REST = pattern(rf" {{0,2}}[A-Za-z]++(?: {{2,}}+[\w./()-]++(?: [\w./()-]++){{0,2}}+){{0,12}}+ *+{BREAK}")
    _NAME = pattern(r"(?<![\w-])(?<!REDACTED:)[A-Za-z][\w-]*+(?: [A-Za-z]++)?+(?= {2}| ?\Z)")
    _BREAK = pattern(BREAK)
    _CELL = pattern(r"""(?<=[ \t])[^\s"`\\\x80-\xff]++""")

    def may_match(self, rendered: bytes, at: int) -> bool:
        return self._REST.match(rendered, at) is not None

    def find(self, text: bytes, at: int) -> Iterator[Found]:
        if not (rest := self._REST.match(text, at)):
            return
        before = self._BREAK.split(text[max(0, at - MAX_HEADING) : at])[-1]
        names = list(self._NAME.finditer(before + self._BREAK.split(rest[0])[0]))
        claims = {x.start(): claim for x in names if (claim := claim_of(x[0].decode())) >= Claim.SECRET}
        here = rest.end()
        if b'"' in before:  # The table starts inside a JSON string, and its heading is shifted by that.
            claims = {column - before.rindex(b'"') - 1: claim for column, claim in claims.items()}
        while len(names) > 1 and claims and here < at + REACH // 2:
            following = self._BREAK.search(text, here, here + 2 * MAX_HEADING)
            end = following.start() if following else min(len(text), here + 2 * MAX_HEADING)
            for cell in self._CELL.finditer(text, here, end):
                # A line number can grow by a digit.
                column = cell.start() - here
                claim = claims.get(column) or claims.get(column - 1) or Claim.NONE
                if span := claim and credential_at(text, Value(*cell.span(), True), claim, Place.NEARBY):
                    yield *span, kind_of(claim)
            if not following or b"  " not in text[here:end].strip():
                break
            here = following.end()
        yield here, here, ""


class Insert(Rule):
    any_case = True
    anchors = (b"insert into",)
    _COLUMNS = pattern(
        rf"(?i)insert into [^\s(]{{1,80}} ?\(([^()]{{1,{MAX_HEADING}}})\)(?:\s|{BREAK})*+values"
    )
    # A string or another value, and what follows it.
    _ITEM = pattern(rf"(?:{NEXT_LINE}|[\s(]){{0,80}}+('[^'\n]{{0,400}}'|[\w.$?:-]{{1,80}}(?:\(\))?)?(\)?,?)")

    def find(self, text: bytes, at: int) -> Iterator[Found]:
        for start, claim in self._values(text, at):
            if span := credential_at(text, read_value(text, start), claim, Place.QUOTED):
                yield *span, kind_of(claim)

    def undecided_from(self, text: bytes, at: int) -> int:
        return next((start for start, _ in self._values(text, at) if is_open(text, start)), len(text))

    def _values(self, text: bytes, at: int) -> Iterator[tuple[int, Claim]]:
        """Where each string starts whose column has a secret name."""
        columns = self._COLUMNS.match(text, at)
        if not columns:
            return
        here = columns.end()
        for claim in cycle([claim_of(name.decode(errors="replace")) for name in columns[1].split(b",")]):
            item = self._ITEM.match(text, here)
            if not item or here > at + MAX_INSERT:
                return
            start = item.start(1) if item[1] else item.start(2)
            if claim and text.startswith(b"'", start):
                yield start, claim
            if not (item[1] and item[2].endswith(b",")):
                return
            here = item.end()
