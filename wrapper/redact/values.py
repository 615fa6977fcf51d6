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
_PATH = re.compile(
    r"(?:~|\.\.?)?(?:/(?:[a-z0-9_.-]+|[A-Z][a-z]+)){2,}"
    r"|[\w ./@~-]+\.(?:json|pem|key|p12|p8|pub|txt|ya?ml)|[\w./@~-]*/\.ssh/[\w.-]+"
)
# SORT_KEY=created_at names a column, and USE_AUTH=kerberos a mode.
_SETTING_NAME = re.compile(r"(?:^|_)(?:(?:SORT|PARTITION|PRIMARY|FOREIGN|CACHE|ROUTING)_KEY|AUTH)$")
_IDENTIFIER = re.compile(r"[A-Za-z][a-z]*(?:[_.:-][a-z]+|[A-Z][a-z]{2,})*")

# A slash in a password is not allowed, but generated passwords have them.
_USERINFO = re.compile(r"://([^\s/:@]*)(?::([^\s/]*|(?!\d+/)[^\s@]{1,128}))?@")
# One setting inside a longer text: JSON, YAML, INI, a query or a connection string.
_SETTING_KEY = re.compile(r"""(?<![\w.-])([\w.-]+)["']?[ \t]*[=:][ \t]*""")
_SETTING_VALUE = re.compile(r""""[^"\n]*"|'[^'\n]*'|["']?[^\s"';&,]*""")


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
    yield from (secret for _, secret in _secret_settings(value))


def _secret_settings(text: str) -> Iterator[Named]:
    at = 0
    while key := _SETTING_KEY.search(text, at):
        at, name = key.end(), re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key[1])
        if is_secret_name(name) and (spelled := _SETTING_VALUE.match(text, at)):
            at, value = spelled.end(), spelled[0].strip("\"'").replace("\\n", "\n").strip()
            if not is_ordinary(name, value):
                yield key[1], value


def _short_lines(value: str) -> list[str]:
    """Lines that could be printed alone, and are too short to be found as a piece of the whole."""
    lines = (line.strip() for line in value.splitlines())
    return [line for line in lines if len(line) < 32 and re.fullmatch(r"""[^\s"\[]+(?<!:)""", line)]


def parse_dotenv(text: str) -> Iterator[Named]:
    from dotenv.parser import parse_stream  # Slow to import, and most folders have no such file.

    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value:
            yield binding.key, binding.value
        # A line that is commented out, mistyped or swallowed by an open quote still shows its secret.
        if not binding.value or "\n" in binding.value:
            yield from _secret_settings(binding.original.string)
