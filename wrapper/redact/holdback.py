"""Which words of the model's text a later label could reveal as a secret.

Three kinds are doubtful: a hash that nothing calls an id, drawn characters, and a made-up password.
Whatever follows such a word waits with it, so the words of prose and code must seldom count.
"""

from wrapper.redact.judge import (
    JUDGED_LENGTH,
    TECHNICAL,
    UUID,
    Place,
    is_credential,
    is_phrase,
    is_random,
)
from wrapper.redact.known.variables import MIN_LENGTH
from wrapper.redact.matcher import Span
from wrapper.redact.names import Claim, word_set
from wrapper.redact.noise import noise_of
from wrapper.redact.patterns import Lazy, pattern

_WORD = pattern(rf"[!-~]{{{MIN_LENGTH},}}")  # Nothing shorter is remembered.
_LEAD_BYTES = 48  # how much of the text before a word can say what it is
_LONGEST_WORD = 4 * JUDGED_LENGTH
# A path, a file with its line, or a repository's ticket.
_PATH = Lazy(
    r"^\W*(?:~|\.\.?)?/(?:[a-z._-]{2,}|Users)/|(?:^|\W)[a-z._-]{3,}/[a-z._-]{2,}/"
    r"|^\W*[\w./@-]+(?:\.[a-z]{2,5}(?:\W*$|[:#]L?\d)|/[\w-]+#\d+\W*$)"
)
# A URL as far as it has only plain words. The rest is judged like any word.
_SITE = Lazy(
    r"\b[a-z]{1,12}://(?:[\d.]++|[a-z]++)(?::\d++|[/._-]++[a-z]{1,14}+(?=[/.:_-]|\W*$))*+(?![^\W_]|@)"
)

_HASH = Lazy(rf"(?<![^\W_])(?:{UUID}|(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{{7,}})(?![^\W_])")
_SHORT_HASH = 12
_CALLED_AN_ID = Lazy(
    r"(?i:commit|sha\d*\b|hash|digest|checksum|uuid|\bid\b|session|revision|merge)|[a-z]Id|_id|HEAD"
)
_CALLED_A_SECRET = Lazy(r"(?i)key|token|secret|passw|credential")

_NOISY, _NOISY_IN_A_PATH = 9, 14
# Times, sizes, colours, SQL and the parts of patterns, which would pass for noise.
_NOTATION = Lazy(
    r"\d{4}-\d\d-\d\dT[\d:.-]+Z?|(?<![^\W_])(?:[\d.]++(?:[hmsx]|ms|px|r?em|v[hw]|[KMG]i?B))++\d*+(?![^\W_])"
    r"|#[0-9a-fA-F]{6}\b|\[\^?(?:\w-\w)+(?:[\W_]{0,8}\][*+?]?)?|\\[dswnt*.][*+?]?|%20|![rs]\}|\.\*\?"
    r"|SQL|Sql|\.md#|(?:%[YmdHMS][-:_T/]?){3,}"
    r"|[?&][a-z_]{3,}="  # a query's names, whose values are judged by themselves
    r"|-[4-9bcdf]{8,10}-[^\W_aeiouA-Z]{5}\b"  # what Kubernetes adds to a pod's name
)
_LETTERS = Lazy(r"[A-Za-z\d]{9,}")
_CAMEL_CASE = Lazy(r"[a-z]*+(?:[A-Z][a-z]{2,}+|(?:As|At|By|Id|In|Is|Of|On|Or|Py|To|Up)(?![a-z]))++\d?")
_ACRONYM = Lazy(
    r"(?:API|AWS|CPU|CSS|CSV|DNS|DOM|HTML|HTTPS?|ISO|JSON|JWT|PDF|SDK|SS[HL]|TCP|TLS|UR[IL]|UUID|XML"
    r"|DB|ID|IO|MQ|OS|UI|EC2|OAuth2|Sha256|X509"
    r"|(?<=[a-z])(?:8|16|32|64|V\d|[123]d$))(?![a-z\d])"
)
_MARKS_AMONG_BOTH_CASES = Lazy(r"(?=.*[a-z])(?=.*[A-Z])(?=.*[!#$%&?@^~+*].*\w)(?:\W*+\w){8}\S*$")

_PIECE = Lazy(rf"[\w+.~!@#$%^&*-]{{{MIN_LENGTH},}}")  # what is left between quotes, brackets and the like
_GROUPS = Lazy(r"(?=.*\d)(?:[^\W_]{4,6}-){3,}[^\W_]{4,6}")  # as a licence key has them
_RUN_TOGETHER = Lazy(r"[a-z]{20,}(?<!ization)")
# As in `h4ck3r`, `my-s3cret` and `top_secret_99`.
_PLAYFUL = Lazy(
    r"[a-z][013457][a-z]{1,4}[013457][a-z]|(?i:s3cr|cr3t|p[4@]ss|w0rd|(?:secret|pass\w*)[_-]?\d\d)"
)
# As in `Welcome1`, `open@sesame` and `LetMeIn!`.
_ORNAMENT = Lazy(r"\d|[A-Za-z][!@$%&][a-z]+$|[a-z][A-Z][a-z]+!$")
_NAME = Lazy(
    r"[A-Z]?[a-z]+\d?(?:[_.-]+[a-z]+)+"  # Python3-based
    r"|[a-z\d]+(?:(?:[_.@+-]+|\*\*)[a-z\d]+)+"  # react@18.3.1, 2**attempt
    r"|[A-Z\d]*[_.-][A-Z\d_.-]*"  # PROJ-12345
    r"|[\d.]+(?:-[A-Za-z]+|[a-z]+|[A-Za-z]{1,3})?"  # 4096-Byte
    r"|[A-Z]{3,}[a-z]+\d"  # HTMLParser2
    r"|[A-Za-z]+-?\d+(?:\.\d+)+"  # Apache-2.0
    r"|[A-Za-z.]{4,}[123][dD]"  # nn.Conv2d
    r"|[a-z]+(?:[A-Z][a-z]+)*V\d(?:[A-Z][a-z]+)*"  # handleV2Login
)

# Only their words tell `Windows11` from `Welcome1`, and `eslint-plugin-react-hooks` from a passphrase.
_NUMBERED = Lazy(
    r"(?i:android|angular|bootstrap|centos|claude|cortex|covid|cuda|debian|deepseek|django|fedora|gemini"
    r"|gemma|gpt|html|ipad|iphone|java|jquery|laravel|llama|macos|mistral|mongodb|mysql|node(?:js)?|office"
    r"|openapi|openjdk|openssl|postgres(?:ql)?|pydantic|python|qwen|react|resnet|sqlalchemy|sqlite"
    r"|tailwind|typescript|ubuntu|webpack|win(?:dows)?"
    r"|address|chapter|column|example|layer|level|option|phase|section|stage|step|tier|top|version|worker)"
    r"-?[A-Z]?(?:3\d\d|\d\d?(?:\.\d+)*o?)(?:API|lib)?(?:-(?:[A-Za-z]+|\d+B))*"
)
_SOFTWARE = word_set(
    "access action adapter add agent allow api app async auth aws azure babel backend background balancer "
    "border bottom build cache cdk check cli client cloud cluster code color column config content context "
    "control controller core create css data default deploy dev docker docs dom driver error eslint event "
    "feature file fix flex font form frontend gateway git github google grid handler header helm hook "
    "hooks html http image import ingress inline java json kube left limit lint list load loader log "
    "login loop manager margin max middleware min module native network nginx node only operator padding "
    "page parser plugin policy preset prod provider proxy python query radius rate react redirect "
    "refactor release remove report request resolver right router runtime scroll sdk security server "
    "service setup spring staging start starter state storage style support sync terraform test text "
    "top transform type types typescript update user utils view vite vue web webpack width worker"
)


def first_doubt(text: bytes, merged: list[Span], start: int, end: int) -> int:
    """Where the first doubtful word outside the masks begins, or else `end`. Neither bound may cut a word."""
    unmasked = bytearray(text)
    for span in merged:
        unmasked[span.start : span.end] = bytes(span.end - span.start)
    for word in _WORD.finditer(unmasked, start, end):
        lead = text[max(0, word.start() - _LEAD_BYTES) : word.start()].decode(errors="replace")
        if len(word[0]) > _LONGEST_WORD or _is_doubtful(word[0].decode(), lead):
            return word.start()
    return end


def _is_doubtful(word: str, lead: str) -> bool:
    is_path = "://" not in word and bool(_PATH.search(word))
    if not is_path and _has_bare_hash(word, lead):
        return True
    word = _HASH.sub(" ", _NOTATION.sub(" ", _SITE.sub(" ", word)))
    noise = max(map(noise_of, TECHNICAL.sub("_", word).split(" ")))
    if is_path:
        return noise >= _NOISY_IN_A_PATH
    return (
        noise >= _NOISY
        or any(map(_has_odd_capitals, _LETTERS.findall(word)))
        or _has_odd_marks(word)
        or any(_is_made_up(piece.strip(".*")) for piece in _PIECE.findall(word))
    )


def _has_bare_hash(word: str, lead: str) -> bool:
    """Hex digits or a UUID look the same whether they are an id or a key, so the words before them decide."""
    for found in _HASH.finditer(word):
        before = (lead + word[: found.start()])[-_LEAD_BYTES:]
        could_be_a_key = len(found[0]) > _SHORT_HASH or _CALLED_A_SECRET.search(before)
        if could_be_a_key and not _CALLED_AN_ID.search(before):
            return True
    return False


def _has_odd_capitals(letters: str) -> bool:
    """For drawn values that are too short to add up to much noise. In a name, a capital starts a word."""
    if letters.isupper() or letters[1:].islower():
        return False
    if _CAMEL_CASE.fullmatch(name := _ACRONYM.sub("Name", letters)):
        return noise_of(name) >= 0.7 * len(name)
    return noise_of(letters) >= 0.4 * len(letters) or is_random(letters, 0.75)


def _has_odd_marks(word: str) -> bool:
    """Code has marks among letters of both cases too, but seldom with a digit as well."""
    if not _MARKS_AMONG_BOTH_CASES.match(word):
        return False
    return is_random(word, 0.75) if any(map(str.isdigit, word)) else is_random(word)


def _is_made_up(value: str) -> bool:
    """As people make up passwords: words with digits or marks among them, or a row of plain words."""
    if len(value) < MIN_LENGTH or not is_credential(value[:JUDGED_LENGTH], Claim.PASSWORD, Place.VARIABLE):
        return False
    if _NUMBERED.fullmatch(value):
        return False
    if is_phrase(value, 4):
        return len(_SOFTWARE.intersection(value.split("-"))) < 2  # A passphrase may draw one by chance.
    if _GROUPS.fullmatch(value) or _RUN_TOGETHER.fullmatch(value):
        return True
    own = TECHNICAL.sub("", value)
    return bool(_PLAYFUL.search(own) or (_ORNAMENT.search(own) and not _NAME.fullmatch(value)))
