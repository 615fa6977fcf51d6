"""A private key, even one that is cut short or has lost its first line. Its armour alone is just code."""

from collections.abc import Iterable, Iterator

from wrapper.redact.find.candidates import Evidence, Span
from wrapper.redact.patterns import pattern

LABEL = "private-key"
ANCHORS = (b"PRIVATE KEY-----", b"PRIVATE KEY BLOCK-----", b"Static key V1-----")
MAX_KEY_BYTES = 1 << 15

_ARMOUR = pattern(r"-----(BEGIN|END) [\w ]{1,40}-----")
# Room for a log's prefix or the headers of an encrypted key, but not for other armour.
_GAP = r"(?:(?!-----)[\s\S]){0,200}?"
# With a capital, unlike a hash. OpenVPN's key is rows of hex.
_ROW = pattern(rf"{_GAP}((?=[a-z0-9+/=]{{0,31}}[A-Z])[A-Za-z0-9+/=]{{32,}}|(?<=\n)[0-9a-f]{{32}}(?=\n))")
_LAST_ROW = pattern(rf"{_GAP}-----END[\w ]{{1,40}}-----|\s+[A-Za-z0-9+/=]+(?=\n\Z)")
_WORDY = pattern(r"(?:/?[A-Za-z][a-z]{2,}+\d{0,2}+|/[a-z\d]*+)++")
_SENTENCE = pattern(r"""[`'"*).,]{0,4}\s{1,2}[A-Za-z][a-z']{0,11},? [A-Za-z]""")


def private_keys(text: bytes, anchor_ends: Iterable[int]) -> Iterator[Span]:
    read_to = 0
    for anchor_end in anchor_ends:
        armour = _ARMOUR.search(text, max(read_to, anchor_end - 60), anchor_end)
        if not armour:
            continue
        start, end = armour.span()
        if armour[1] == b"BEGIN":
            end = _end_of_rows(text, end)
        else:
            start = _start_of_rows(text, start)
        read_to = end
        if (start, end) != armour.span():
            yield Span(start, end, LABEL, Evidence.SHAPE)


def _end_of_rows(text: bytes, armour_end: int) -> int:
    end = armour_end
    while row := _ROW.match(text, end):
        end = row.end()
    if end == armour_end:
        return end
    last = _LAST_ROW.match(text, end)
    return last.end() if last else end


def _start_of_rows(text: bytes, armour_start: int) -> int:
    """Reads backwards, up to a path, a long name or a token in a sentence."""
    floor = max(0, armour_start - MAX_KEY_BYTES)
    floor = max(floor, text.rfind(b"-----", floor, armour_start))
    backwards = text[floor:armour_start][::-1]
    length = 0
    while row := _ROW.match(backwards, length):
        following = backwards[length : row.start(1)][::-1]
        if _WORDY.fullmatch(row[1][::-1]) or _SENTENCE.match(following):
            break
        length = row.end()
    return armour_start - length
