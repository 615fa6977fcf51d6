"""Decides which named values are secrets. Pure: text in, (name, value) pairs out."""

import re
from collections.abc import Collection, Iterable, Iterator
from urllib.parse import unquote

from wrapper.redact.base64_text import decoded
from wrapper.redact.judge import Certainty, is_credential, is_placeholder
from wrapper.redact.names import Claim, claim_of, ends_in_stem
from wrapper.redact.patterns import Lazy

MIN_LENGTH = 8

Named = tuple[str, str]

_FOLDERS = ("PWD", "OLDPWD")
# These hold a credential although their last word does not say so.
_HOLDERS = Lazy(
    r"WEBHOOK_URL$|^DOCKER_AUTH_CONFIG$|^GOOGLE_CREDENTIALS_JSON$|BEARER_TOKEN_(?!FILE|PATH|URL)[A-Z]+$"
)
_ENDS_IN_KEY = Lazy(r"(?i)(?:[_.-]KEY|(?:^|[_.-])(?:AUTH|PAT))(?:_?\d+|_B(?:ASE)?64)?$")
_PATH = Lazy(
    r"(?:~|\.\.?)?(?:/(?:[a-z0-9_.-]+|[A-Z][a-z]+)){2,}"
    r"|[\w ./@~-]+\.(?:json|pem|key|p12|p8|pub|txt|ya?ml)|[\w./@~-]*/\.ssh/[\w.-]+"
)
# PRIMARY_KEY=created_at names a column, and USE_AUTH=kerberos a mode.
_SETTING_NAME = Lazy(r"(?:^|_)(?:(?:PRIMARY|ROUTING)_KEY|AUTH)$")
_IDENTIFIER = Lazy(r"[A-Za-z][a-z]*(?:[_.:-][a-z]+|[A-Z][a-z]{2,})*")

# A slash in a password is not allowed, but generated passwords have them.
_USERINFO = Lazy(r"://([^\s/:@]*)(?::([^\s/]*|(?!\d+/)[^\s@]{1,128}))?@")
# One setting inside a longer text: JSON, YAML, INI, a query or a connection string.
_SETTING_KEY = Lazy(r"""(?<![\w.-])([\w.-]+)["']?[ \t]*[=:][ \t]*""")
_SETTING_VALUE = Lazy(r""""[^"\n]*"|'[^'\n]*'|["']?[^\s"';&,]*""")
_HEADER = Lazy(r"(?<![\w-])([\w-]+)[ \t]*[:=][ \t]*((?:[^\n,]|,(?! ?[\w-]+[:=]))+)")
_SCHEME = Lazy(r"^[A-Za-z-]{3,12} +(?=\S+$)")


def is_secret_name(name: str) -> bool:
    """Whether a variable of this name holds a secret, whatever its value looks like."""
    if _HOLDERS.search(name.upper()):
        return True
    claim = claim_of(name)
    if claim is Claim.KEY:
        # In a text, `key` may be anything. At the end of a variable's name it is a credential.
        return _ENDS_IN_KEY.search(name) is not None
    return claim >= Claim.SECRET and ends_in_stem(name) and name not in _FOLDERS


def looks_as_claimed(value: str, claim: Claim) -> bool:
    return bool(claim) and is_credential(value, claim, Certainty.LITERAL)


def _is_secret(name: str, value: str, *, any_name: bool) -> bool:
    if any_name or is_secret_name(name):
        return not is_ordinary(name, value)
    return name not in _FOLDERS and looks_as_claimed(value, claim_of(name))


def is_ordinary(name: str, value: str) -> bool:
    """True for a value that is no secret, whatever its name says."""
    if is_placeholder(value) or value == name or _PATH.fullmatch(value):
        return True
    if _SETTING_NAME.search(name.upper()) and _IDENTIFIER.fullmatch(value):
        return True
    return value.startswith("-----BEGIN CERTIFICATE-----") and "PRIVATE KEY" not in value


def secrets_among(
    variables: Iterable[Named], names: Collection[str] = (), *, any_name: bool = False
) -> Iterator[Named]:
    """The secrets in some variables. One that is listed in `names` counts whatever its value looks like."""
    for name, padded in variables:
        value = padded.strip()
        if len(value) < MIN_LENGTH:
            continue
        parts = list(embedded(value))
        if name.upper().endswith("HEADERS"):
            parts += _header_secrets(value)
        if name in names or _is_secret(name, value, any_name=any_name):
            yield name, value
            parts += _short_lines(value)
            if value[0] == value[-1] and value[0] in "\"'":  # `docker run --env-file` keeps the quotes.
                parts.append(value[1:-1])
        for part in parts:
            if len(part) >= MIN_LENGTH and not is_ordinary(name, part):
                yield name, part


def embedded(value: str) -> Iterator[str]:
    yield from url_secrets(value)
    yield from (secret for _, secret in secret_settings(value))


def _header_secrets(headers: str) -> Iterator[str]:
    """In lines of `Name: value`, in a list of `name=value` with commas between, or in JSON."""
    if headers.startswith("{"):
        headers = "\n".join(map(": ".join, re.findall(r'"([\w-]+)"\s*:\s*"([^"]*)"', headers)))
    for name, value in _HEADER.findall(headers.replace("\\n", "\n")):
        credential = _SCHEME.sub("", unquote(value).strip())
        is_named = claim_of(name) or name.lower().endswith(("authorization", "cookie"))
        if is_named or looks_as_claimed(credential, Claim.SECRET):
            yield credential
            if name.lower() == "cookie":
                cookies = re.findall(r"=([^;\s]+)", credential)
                yield from (cookie for cookie in cookies if looks_as_claimed(cookie, Claim.SECRET))
            yield decoded(credential.encode(errors="replace")).decode().partition(":")[2]


def url_secrets(text: str) -> Iterator[str]:
    for user, password in _USERINFO.findall(text):
        if password not in ("", "x-oauth-basic"):
            yield from (password, unquote(password))
        elif len(user) >= 20 and not _IDENTIFIER.fullmatch(user):  # A token in the user's place.
            yield user


def secret_settings(text: str) -> Iterator[Named]:
    at = 0
    while key := _SETTING_KEY.search(text, at):
        at = key.end()
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key[1])
        if not is_secret_name(name) and not claim_of(name):
            continue
        spelled = _SETTING_VALUE.match(text, at)
        if spelled:
            at = spelled.end()
            value = spelled[0].strip("\"'").replace("\\n", "\n").strip()
            if _is_secret(name, value, any_name=False):
                yield key[1], value


def _short_lines(value: str) -> list[str]:
    """Lines that could be printed alone, and are too short to be found as a piece of the whole."""
    lines = (line.strip() for line in value.splitlines())
    return [line for line in lines if len(line) < 32 and re.fullmatch(r"""[^\s"\[]+(?<!:)""", line)]
