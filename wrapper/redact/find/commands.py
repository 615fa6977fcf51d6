"""Whether a shell command says that it prints a credential, as `gh auth token` and `cat master.key` do."""

import re
from collections.abc import Iterator

from wrapper.redact.names import Claim, claim_of_file, word_set
from wrapper.redact.patterns import Lazy

MAX_COMMAND = 4096

_TOKEN = Lazy(r"""(?:'[^']*+'|"(?:[^"\\]|\\.)*+"|\\.|\$\([^()]*+\)|>&|[^\s|&;])++|\|\||[|&;\n]""", re.DOTALL)
# What may stand before a command's program.
_PREFIX = Lazy(r"(?:[A-Z\d_]+=|\w+=[$\"']).*|[({!]|sudo|time|env|if|then|else|do|\\\n", re.DOTALL)
# These print a stored or a new secret, whatever it is called.
_SOURCES = Lazy(
    r"^(?:go)?pass |\bop (?:read|item get)\b|\bvault (?:kv get|read)\b|--with-decryption|\bkeyring get\b"
    r"|\bopenssl rand\b|\bpwgen\b|urandom|\brandomBytes\b|\btoken_urlsafe\b"
)
# What these print is a name, an id or a hash, even of a secret.
_ABOUT = Lazy(
    r"(?:cd|pwd|ls|find|test|\[\[?|wc|stat|which|mkdir|touch|chmod|rm|mv|cp|export|unset|read|for|#\S*|\w+sum"
    r"|git(?! config)|docker (?:\w+ )?(?:create|build|ps|run(?=.* (?:-i?t?d|--detach)))|openssl dgst"
    r"|\w*grep -\w*[lc]\w*)(?: |$)"
)
# These pass on a part of what they are given.
_FILTERS = word_set("awk base64 cat cut fold grep head sed sort tail tee tr uniq xargs")
_WHOLE_FIELD = Lazy(r"[jy]q .*(?i:\bvalue|\bdata\b|\.(?:\[\d*\])?['\"]?$)")
_TO_A_FILE = Lazy(r"1?>>?(?!&)")
# A setting, a header or a variable hands a secret to the program. Of `-field=password`, the value is left.
_HANDED = Lazy(r"(?<![\w-])[\w-]++(?:=[\"']\w+ .*|=|: .*)|\$\{?\w++(?<!_FILE)")
_VARIABLE = Lazy(r"\$(?:\{|env:)?(\w+)")
_NAME = Lazy(r"[\w.-]++(?:/[\w.-]++)*+")
# A command that asks has a secret name in it, or else one of these.
ANCHORS = (
    *("userlist.txt", "op read", "op item get", "vault kv get", "vault read", "--with-decryption"),
    *("openssl rand", "pwgen", "urandom", "randomBytes"),
)


def claim_of_command(command: str) -> Claim:
    """The most that any of its pipelines says about its own output. A lone path counts as its content."""
    return max(map(_claim_of_pipeline, _pipelines(command[:MAX_COMMAND])), default=Claim.NONE)


def _pipelines(command: str) -> Iterator[list[list[str]]]:
    """Each is a list of stages, and each of those a list of words."""
    stages: list[list[str]] = [[]]
    for token in (*_TOKEN.findall(command), ";"):
        if token == "|":
            stages.append([])
        elif token not in ("||", "&", ";", "\n"):
            if stages[-1] or not _PREFIX.fullmatch(token):
                stages[-1].append(token)
        elif stages[-1]:
            yield [stage for stage in stages if stage]
            stages = [[]]


def _claim_of_pipeline(stages: list[list[str]]) -> Claim:
    """The last stage that chooses what is printed decides: `curl …/token | jq .id` prints an id."""
    claim = Claim.NONE
    for words in reversed(stages):
        line = " ".join(words)
        if _ABOUT.match(line) or any(map(_TO_A_FILE.match, words)):
            break
        claim = max(claim, Claim.SECRET if _SOURCES.search(line) else Claim.NONE, *_claims(words))
        if words[0] not in _FILTERS and not _WHOLE_FIELD.match(line):
            break
    return claim


def _claims(words: list[str]) -> Iterator[Claim]:
    is_echo = re.search(r"\b(?:echo|printf)\b", " ".join(words))
    for word, following in zip(words, [*words[1:], "-"], strict=True):
        if is_echo:  # It prints its variables, and its other words are a message.
            yield from map(claim_of_command, re.findall(r"\$\(([^()]*)\)", word))
            yield from map(claim_of_file, _VARIABLE.findall(word))
        elif not re.fullmatch(r"-[\w-]+", word) or following.startswith("-"):  # `--token x` hands one over.
            yield from map(claim_of_file, _NAME.findall(_HANDED.sub(" ", word)))
