"""The values of a column that has a secret name, however long the table is."""

import re
from collections.abc import Iterable, Iterator

from wrapper.redact.find.candidates import Candidate
from wrapper.redact.find.mentions import Mention
from wrapper.redact.find.setting import is_in_source
from wrapper.redact.find.values import line_end, line_start
from wrapper.redact.judge import Certainty
from wrapper.redact.names import Claim, claim_of
from wrapper.redact.patterns import pattern

MAX_HEADING = 2000
MAX_ROW = 1 << 16
MAX_GAP = 800  # Between a list of names and its values, or between two lists of values.

Bounds = tuple[int, int]

_BARS = ("│", "┃", "|", "\t", ",", ";")
_COLUMN_NAME = pattern(r"""\s*+["'`*\[]*+(?:[\w #./?\\-]|\([\w ]*\)){0,80}+["'`*\]]*+\s*+""")
_RULE_LINE = pattern(r"(?:[-+=|: ~]|\xe2[\x94\x95].)+")
_CONTENT = pattern(r"""\s*(?:b?["'`]|N')?(.*?)["'`]?\s*\Z""")
_SPACED_NAME = pattern(r"\S+(?: [A-Za-z]+\b(?!\S))?")
_WORD = pattern(r"\S+")
_NAME = r"""["'`\[]?[\w.]++["'`\]]?"""
_LIST_OF_NAMES = pattern(rf"[(\[]((?:\s*+{_NAME}\s*+,)*+\s*+{_NAME}\s*+)[)\]]")
_CREATE_TABLE = pattern(r"(?i:CREATE TABLE) [^(\n]{1,120}+\(((?:[^()]++|\([^()]*+\))*+)\)")
_CONSTRAINT = pattern(r"(?i)\s*(?:primary|unique|key|constraint|foreign|check|index)\b")
_ITEM = r"""(?:[bN]?'(?:[^'\n]|'')*+'|"[^"\n]*+"|[^\s,()\[\]'"]++(?:\([^()\n]{0,200}\))?)"""
_LIST_OF_VALUES = pattern(rf"[(\[]\s*+{_ITEM}(?:\s*+,\s*+{_ITEM})*+\s*+,?[)\]]")
_ONE_ITEM = pattern(_ITEM)
_HTML_PART = pattern(
    r"(?i)<(?P<tag>t[rhd]|/table)\b[^<>]*+>(?:\s*+<(?:code|pre|span)[^<>]*+>)?(?P<content>[^<]*+)"
)


def column_values(text: bytes, mentions: Iterable[Mention]) -> Iterator[Candidate]:
    read_to = 0
    for mention in mentions:
        if mention.claim < Claim.SECRET or mention.start < read_to:
            continue
        start = line_start(text, mention.start, MAX_HEADING)
        end = line_end(text, mention.end, MAX_HEADING)
        read_to = end
        for read in (_listed_rows, _html_rows, _barred_rows, _spaced_rows):
            for claim, cell in read(text, mention, start, end):
                read_to = max(read_to, cell[1])
                content = _CONTENT.match(text, *cell)
                if content and claim >= Claim.SECRET:
                    certainty = Certainty.ASSIGNED if claim is Claim.PASSWORD else Certainty.LIKELY
                    yield Candidate(*content.span(1), claim, certainty)
            if read_to > end:
                break


def _rows_below(text: bytes, heading_end: int) -> Iterator[Bounds]:
    """Up to an empty line, and without the lines that only draw the table."""
    start = heading_end + 1
    while start < len(text):
        end = line_end(text, start, MAX_ROW)
        if start == end:
            return
        if not _RULE_LINE.fullmatch(text, start, end):
            yield start, end
        start = end + 1


def _claims(names: Iterable[bytes]) -> list[Claim]:
    return [claim_of(name.decode(errors="replace")) for name in names]


def _barred_rows(text: bytes, mention: Mention, start: int, end: int) -> Iterator[tuple[Claim, Bounds]]:
    """In CSV, in Markdown, and as database clients draw it."""
    heading = text[start:end].replace("┃".encode(), "│".encode())
    bar = next((bar.encode() for bar in _BARS if bar.encode() in heading), None)
    if bar is None or (bar == b"|" and b"'" in heading):  # Those bars are a regular expression's.
        return
    names = heading.split(bar)
    # Anything may stand before the first name, such as the command that printed the table.
    names[0] = re.split(rb"""[:"']\s*(?=\w)""", names[0])[-1][-60:]
    # A list in code is indented or ends with a comma.
    is_code = bar in (b",", b";") and (heading.startswith((b" ", b"\t")) or not names[-1].strip())
    if not is_code and all(map(_COLUMN_NAME.fullmatch, names)):
        yield from _cells_below(text, end, bar, _claims(names))


def _cells_below(text: bytes, at: int, bar: bytes, claims: list[Claim]) -> Iterator[tuple[Claim, Bounds]]:
    cell_pattern = re.compile(
        rb'(?:^|(?<=%b)) *(?:"(?:[^"]|"")*"|.*?) *(?=%b|$)' % (re.escape(bar), re.escape(bar))
    )
    has_begun = False
    for start, end in _rows_below(text, at):
        row = text[start:end]
        if bar not in row:
            return
        cells = [(start + cell.start(), start + cell.end()) for cell in cell_pattern.finditer(row)]
        # A first column of numbers that a tab follows was taken off as line numbers.
        missing = 1 if bar == b"\t" and len(cells) == len(claims) - 1 else 0
        if not has_begun and len(cells) + missing != len(claims):
            return
        has_begun = True
        yield from zip(claims[missing:], cells, strict=False)


def _html_rows(text: bytes, mention: Mention, start: int, end: int) -> Iterator[tuple[Claim, Bounds]]:
    if not re.match(rb"(?i)\s*</th>", text[mention.end : mention.end + 40]):
        return
    floor = max(0, mention.start - MAX_HEADING)
    row_start = text[floor : mention.start].lower().rfind(b"<tr")
    claims: list[Claim] = []
    column = 0
    at = floor + max(0, row_start)
    while part := _HTML_PART.search(text, at, at + MAX_HEADING):
        at = part.end()
        tag = part["tag"].lower()
        if tag == b"/table":
            return
        if tag == b"tr":
            column = 0
        elif tag == b"th" and column == len(claims):
            claims += _claims([part["content"]])
            yield Claim.NONE, part.span("content")
            column += 1
        else:
            yield claims[column] if column < len(claims) else Claim.NONE, part.span("content")
            column += 1


def _spaced_rows(text: bytes, mention: Mention, start: int, end: int) -> Iterator[tuple[Claim, Bounds]]:
    """In a table that is drawn with spaces, where a cell is known by standing under its heading."""
    heading = text[start:end]
    if b"  " not in heading.strip() or not re.fullmatch(rb"[\w ./()#%-]+", heading):
        return
    # Code is lined up with spaces too, and a row with a number is no heading.
    if re.search(rb" \d+\b", heading) or is_in_source(text, start):
        return
    columns = [(name.span(), claim_of(name[0].decode())) for name in _SPACED_NAME.finditer(heading)]
    if len(columns) == 2 and not columns[1][1]:
        return  # A name and its value.
    secret_columns = [column for column in columns if column[1] >= Claim.SECRET]
    for row_start, row_end in _rows_below(text, end):
        words = list(_WORD.finditer(text, row_start, row_end))
        if len(words) < 2:
            return
        for (left, right), claim in secret_columns:
            for word in words:
                if word.start() - row_start < right and word.end() - row_start > left:
                    yield claim, word.span()
        yield Claim.NONE, (row_end, row_end)


def _listed_names(text: bytes, mention: Mention) -> tuple[list[bytes], int]:
    """The names in the brackets around a mention, and where they end."""
    floor = max(0, mention.start - MAX_HEADING)
    limit = mention.end + MAX_HEADING
    opening = max(text.rfind(bracket, floor, mention.start) for bracket in (b"(", b"["))
    names = _LIST_OF_NAMES.match(text, max(floor, opening), limit)
    if names and names.end() >= mention.end:
        return names[1].split(b","), names.end()
    opening = max(text.rfind(words, floor, mention.start) for words in (b"CREATE TABLE", b"create table"))
    table = _CREATE_TABLE.match(text, max(floor, opening), limit)
    if table and table.end() >= mention.end:
        columns = re.sub(rb"\([^()]*\)", b"", table[1]).split(b",")
        return [x.split()[0] for x in columns if x.strip() and not _CONSTRAINT.match(x)], table.end()
    return [], 0


def _listed_rows(text: bytes, mention: Mention, start: int, end: int) -> Iterator[tuple[Claim, Bounds]]:
    """Names in brackets, and then lists of as many values: a dump, a statement's parameters, or JSON rows."""
    names, at = _listed_names(text, mention)
    if not names:
        return
    claims = _claims(names)
    if text.startswith(b" FROM stdin;", at):
        yield from _cells_below(text, end, b"\t", claims)
        return
    is_an_insert = re.match(rb"(?i)\s*values", text[at : at + 40])
    if not is_an_insert and (len(names) == 1 or _is_a_call_in_source(text, mention)):
        return
    limit = at + MAX_GAP
    while True:
        values = _next_list(text, at, limit)
        if not values:
            return
        at = values.end()
        items = [item.span() for item in _ONE_ITEM.finditer(text, values.start() + 1, at - 1)]
        if len(items) == len(claims):
            limit = at + MAX_GAP
            yield from zip(claims, items, strict=True)


def _is_a_call_in_source(text: bytes, mention: Mention) -> bool:
    opening = text.rfind(b"(", line_start(text, mention.start, MAX_HEADING), mention.start)
    return opening > 0 and text[opening - 1 : opening].isalnum() and is_in_source(text, opening)


def _next_list(text: bytes, at: int, limit: int) -> re.Match[bytes] | None:
    for bracket in re.finditer(rb"[(\[]", text[at:limit]):
        values = _LIST_OF_VALUES.match(text, at + bracket.start(), at + MAX_ROW)
        if values:
            return values
    return None
