"""Takes colours, escapes and line prefixes off a text, so that no rule has to know about them."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from urllib.parse import unquote_to_bytes

from wrapper.redact.patterns import pattern

# A regular expression keeps other threads waiting while it runs, so a long text is rewritten in slices.
SLICE_BYTES = 1 << 17

# How a colour starts in a rendered event.
RENDERED_COLOURS = (rb"\u001b", rb"\x1b[", rb"\033[", rb"\e[")

_COLOUR = pattern(r"\x1b(?:\[[\d;:?]{0,40}[A-Za-z]|\(B)")
_SPELLED_COLOUR = pattern(r"\\\\{0,7}(?:u001[bB]|x1[bB]|033|e)\[[\d;]{0,40}[mK]")
_BACKSLASH_ESCAPE = pattern(r"""\\\\{0,15}(?:[nrt"'/]|u00[2-7][0-9a-fA-F])""")
_HTML_ESCAPE = pattern(r"&(?:quot|apos|amp|lt|gt|\#0?3[49]|\#x2[27]);")
# Only those that part a query inside a query. Any other may be a character of a password.
_URL_ESCAPE = pattern(r"%(?:3[DdFf]|26|5[BbDd])")
_WORD_DIFF = pattern(r"\{\+|\+\}|\[-|-\]")
_CARRIAGE_RETURN = pattern(r"\r\n?")
_LINE_PREFIX = pattern(
    r"""\n(?:
        [ ]{0,8}+\d{1,7}+(?:\t|→)                                   # cat -n, and the Read tool
      | (?=[\w.-]{0,80}+/|[\w-]{1,80}+\.\w{1,4}:\d{1,3}:)         # grep -rn,
        (?![\w./-]{0,160}?(?:secret|passw|token|key)[\w./-]{0,160}+:\d++:[ ]?[^\s=:]++\n)  # unless the path
        [\w./-]{1,160}?[:-]\d{1,7}+[:-]                             # is all that names a lone value
      | [a-z][\w-]{1,40}(?<=[_-]\d)[ ]++\|[ ]                       # docker compose logs
      | \+(?![+-]{2}) | -(?![ -])                                   # a diff
    )""",
    re.VERBOSE,
)


@lru_cache(maxsize=256)
def _unescaped(escape: bytes) -> bytes:
    if escape.startswith(b"&"):
        return html.unescape(escape.decode()).encode()
    if escape.startswith(b"%"):
        return unquote_to_bytes(escape)
    code = escape.lstrip(b"\\")
    if code.startswith(b"u"):
        return bytes.fromhex(code[3:].decode())
    return {b"n": b"\n", b"r": b"\r", b"t": b"\t"}.get(code, code)


def _unescape(escape: re.Match[bytes]) -> bytes:
    return _unescaped(escape[0])


Replacement = bytes | Callable[[re.Match[bytes]], bytes]


class DerivedText:
    """A text that was made from another, and can say where each of its stretches came from."""

    def __init__(self, text: bytes) -> None:
        self.text = text

    def original(self, start: int, end: int) -> tuple[int, int]:
        return start, end

    def rewritten(self, sign: bytes, wanted: re.Pattern[bytes], replacement: Replacement) -> "DerivedText":
        """Only a text with the `sign` is searched, since that is much quicker to look for."""
        if sign not in self.text:
            return self
        return _Rewritten(self, wanted, replacement)


class _Framed(DerivedText):
    """With a line break at each end, so that the first and the last line are like any other."""

    def __init__(self, source: DerivedText) -> None:
        super().__init__(b"\n%b\n" % source.text)
        self._source = source

    def original(self, start: int, end: int) -> tuple[int, int]:
        return self._source.original(max(0, start - 1), min(end - 1, len(self._source.text)))


class _Rewritten(DerivedText):
    def __init__(self, source: DerivedText, wanted: re.Pattern[bytes], replacement: Replacement) -> None:
        super().__init__(b"".join(wanted.sub(replacement, piece) for piece in _slices(source.text)))
        self._source = source
        self._wanted = wanted
        self._replacement = replacement

    def original(self, start: int, end: int) -> tuple[int, int]:
        """What was taken off just before or after the stretch stays outside it."""
        return self._source.original(self._bounds_of(start)[0], self._bounds_of(end - 1)[1])

    def _bounds_of(self, at: int) -> tuple[int, int]:
        """Of what one byte was made from."""
        places, changes = self._changes
        index = bisect_right(places, at) - 1
        if index < 0:
            return at, at + 1
        start, end, length = changes[index]
        beyond = at - places[index] - length
        if beyond < 0:
            return start, end
        return end + beyond, end + beyond + 1

    @cached_property
    def _changes(self) -> tuple[list[int], list[tuple[int, int, int]]]:
        """Where each replacement stands, and its old bounds and new length. Few texts ever need this."""
        places = []
        changes = []
        offset = removed = 0
        for piece in _slices(self._source.text):
            for match in self._wanted.finditer(piece):
                new = self._replacement(match) if callable(self._replacement) else self._replacement
                places.append(offset + match.start() - removed)
                changes.append((offset + match.start(), offset + match.end(), len(new)))
                removed += len(match[0]) - len(new)
            offset += len(piece)
        return places, changes


def _slices(text: bytes) -> Iterator[bytes]:
    """Cut before a line break, or else a comma, which nothing that is taken off has inside it."""
    start = 0
    while len(text) - start > SLICE_BYTES:
        limit = start + SLICE_BYTES
        end = text.rfind(b"\n", start + 1, limit)
        if end < 0:
            end = text.rfind(b",", start + 1, limit)
        if end < 0:
            end = limit
        yield text[start:end]
        start = end
    yield text[start:]


def without_colours(text: bytes) -> DerivedText:
    return DerivedText(text).rewritten(b"\x1b", _COLOUR, b"").rewritten(b"\\", _SPELLED_COLOUR, b"")


def plain(uncoloured: DerivedText) -> DerivedText:
    """What the rules read. It starts and ends with a line break."""
    view = uncoloured.rewritten(b"\\", _BACKSLASH_ESCAPE, _unescape)
    view = view.rewritten(b"&", _HTML_ESCAPE, _unescape)
    view = view.rewritten(b"%", _URL_ESCAPE, _unescape)
    view = view.rewritten(b"{+", _WORD_DIFF, b" ")
    view = _Framed(view).rewritten(b"\r", _CARRIAGE_RETURN, b"\n")
    return view.rewritten(b"\n", _LINE_PREFIX, b"\n")
