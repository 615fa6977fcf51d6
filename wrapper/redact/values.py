"""Decides which named values are secrets. Pure: text in, (name, value) pairs out."""

import io
import re
from collections.abc import Collection, Iterable, Iterator
from urllib.parse import unquote

MIN_LENGTH = 8

Named = tuple[str, str]

_SECRET_NAME = re.compile(
    r"(?:(?:^|[_.-])(?:TOKEN|SECRET|PASS|CREDENTIALS?|APIKEY|AUTHTOKEN|AUTH|PAT)|[_.-](?:KEY|PWD)"
    r"|PASSWORD|PASSWD|PASSPHRASE|SECRET_KEY_BASE|SSHPASS|WEBHOOK_URL)(?:_?\d+|_B(?:ASE)?64)?$"
    r"|^(?:DOCKER_AUTH_CONFIG|GOOGLE_CREDENTIALS_JSON)$"
)
# A stock word is no secret, and masking it would damage every text that uses the word.
_STOCK_WORDS = frozenset(
    "anonymous changeit changeme change-me change_me credentials database default development disabled "  # noqa: SIM905
    "example external internal localhost mypassword mysecret optional pass passwd password placeholder "
    "postgres postgresql production pwd rabbitmq redacted replaceme required same-origin secret test token "
    "undefined username".split()
)
_PLACEHOLDER = re.compile(
    r"\$\{[^}]*\}?\}|\$\(.*|\$[A-Z_]+|<[\w .:/-]*>|\{\{?[\w .:\[\]()-]*\}\}?|\[[A-Za-z_ -]*\]|%\w|%\(\w+\)s"
    r"|[*.•…]+|(?i:x{1,16}|your[-_ ]?(?:[a-z]+[-_ ])*(?:key|token|secret|password|here))"
)
_PATH = re.compile(r"(?:~|\.\.?)?(?:/(?:[a-z0-9_.-]+|[A-Z][a-z]+)){2,}")
# SORT_KEY=created_at names a column, and USE_AUTH=kerberos a mode.
_SETTING_NAME = re.compile(r"(?:^|_)(?:(?:SORT|PARTITION|PRIMARY|FOREIGN|CACHE|ROUTING)_KEY|AUTH)$")
_IDENTIFIER = re.compile(r"[A-Za-z][a-z]*(?:[_.:-][a-z]+|[A-Z][a-z]{2,})*")

_USERINFO = re.compile(r"://([^\s/:@]*)(?::([^\s/]*))?@")
# One setting inside a longer value: JSON, YAML, INI, a query or a connection string.
_SETTING = re.compile(
    r"""(?<![\w.-])([\w.-]+)["']?[ \t]*[=:][ \t]*(?=(?:"([^"\n]{1,8192})"|'([^'\n]{1,8192})'"""
    r"""|([^\s"';&,]{1,8192})))"""
)


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name.upper()) is not None


def is_placeholder(value: str) -> bool:
    return value.lower() in _STOCK_WORDS or _PLACEHOLDER.fullmatch(value) is not None


def is_ordinary(name: str, value: str) -> bool:
    """True for a value that is no secret, whatever its name says."""
    return bool(
        is_placeholder(value)
        or value == name
        or _PATH.fullmatch(value)
        or (_SETTING_NAME.search(name.upper()) and _IDENTIFIER.fullmatch(value))
        or (value.startswith("-----BEGIN CERTIFICATE-----") and "PRIVATE KEY" not in value)
    )


def secrets_among(
    variables: Iterable[Named], names: Collection[str] = (), *, any_name: bool = False
) -> Iterator[Named]:
    """The secrets in some variables. One that is listed in `names` counts whatever its value looks like."""
    for name, padded in variables:
        value = padded.strip()
        if len(value) < MIN_LENGTH:
            continue
        parts = list(_embedded(value))
        if name in names or ((any_name or is_secret_name(name)) and not is_ordinary(name, value)):
            yield name, value
            parts += _short_lines(value)
            if value[0] == value[-1] and value[0] in "\"'":  # `docker run --env-file` keeps the quotes.
                parts.append(value[1:-1])
        for part in parts:
            if len(part) >= MIN_LENGTH and not is_ordinary(name, part):
                yield name, part


def _embedded(value: str) -> Iterator[str]:
    for user, password in _USERINFO.findall(value):
        if password:
            yield from (password, unquote(password))
        elif len(user) >= 20 and not _IDENTIFIER.fullmatch(user):  # A token in the user's place.
            yield user
    for key, *spellings in _SETTING.findall(value):
        if is_secret_name(key) or key.endswith(("Secret", "Token", "Key")):
            yield "".join(spellings).replace("\\n", "\n").strip()


def _short_lines(value: str) -> list[str]:
    """Lines that could be printed alone, and are too short to be found as a piece of the whole."""
    lines = (line.strip() for line in value.splitlines())
    return [line for line in lines if len(line) < 32 and re.fullmatch(r"""[^\s"\[]+(?<!:)""", line)]


def parse_dotenv(text: str) -> Iterator[Named]:
    from dotenv.parser import parse_stream  # Slow to import, and most folders have no such file.

    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value:
            yield binding.key, binding.value
        else:  # A line that is commented out or mistyped still shows its secret when the file is printed.
            for key, *spellings in _SETTING.findall(binding.original.string.replace('="', "=")):
                if is_secret_name(key):
                    yield key, "".join(spellings)
