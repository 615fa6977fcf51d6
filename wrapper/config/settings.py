"""The settings: one table, read from flags first and then from `CCW_*` variables."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from wrapper.base.errors import SettingError
from wrapper.config.variables import SECRETS, variable

T = TypeVar("T")

# Room for the fields that every part of a split event repeats, and for some of its content.
MIN_EVENT_BYTES = 512
# The key is not stretched as a password would be, so it must be too long to guess.
MIN_BACKUP_KEY_CHARACTERS = 32


def boolean(text: str) -> bool:
    if text.lower() in ("true", "1", "yes", "on"):
        return True
    if text.lower() in ("false", "0", "no", "off"):
        return False
    raise ValueError("must be true or false")


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}")
        return text.lower()

    return parse


def seconds(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ValueError("must be a number of seconds above 0")
    return value


def seconds_or_never(text: str) -> float:
    try:
        return math.inf if float(text) == 0 else seconds(text)
    except ValueError:
        raise ValueError("must be a number of seconds, or 0 for never") from None


def notifier(text: str) -> str:
    return "" if text.lower() in ("off", "false", "no", "0") else text


def dollars(text: str) -> float:
    try:
        return seconds(text)
    except ValueError:
        raise ValueError("must be a number of US dollars above 0, such as 2.50") from None


def dollars_or_off(text: str) -> float | None:
    return None if text.lower() == "off" else dollars(text)


def tries(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ValueError("must be a whole number from 1 up")
    return int(text)


def event_cap(text: str) -> int:
    if not text.isdecimal() or 0 < int(text) < MIN_EVENT_BYTES:
        raise ValueError(f"must be 0, or a whole number from {MIN_EVENT_BYTES} up")
    return int(text)


def address(text: str) -> tuple[str, int]:
    host, colon, port = text.rpartition(":")
    if not (colon and host and port.isdecimal() and int(port) < 65536):
        raise ValueError("must be host:port, such as 127.0.0.1:8080")
    return host.strip("[]"), int(port)


def http_url(text: str) -> str:
    try:
        url = urlsplit(text)
        valid = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        valid = False
    if not valid or not text.isprintable() or " " in text:
        raise ValueError("must be an http or https URL")
    return text


def store_url(text: str) -> str:
    """It is remembered and shown, so it may hold no credential."""
    url = urlsplit(text)
    is_folder = url.scheme == "file" and not url.netloc and url.path.startswith("/")
    is_bucket = url.scheme in ("s3", "gs", "az") and bool(url.netloc)
    if not (is_folder or is_bucket) or "@" in url.netloc or url.query or url.fragment:
        raise ValueError("must be s3://, gs:// or az:// and a bucket, or file:/// and a folder")
    return text


def names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())


def path(text: str) -> Path:
    try:
        return Path(text).expanduser().absolute()
    except RuntimeError:
        raise ValueError("starts with ~, but that home folder is not known; give the full path") from None


def paths(text: str) -> tuple[Path, ...]:
    return tuple(map(path, names(text)))


def setting(default: T, parse: Callable[[str], T], help: str, *, secret: bool = False) -> T:
    return field(default=default, repr=not secret, metadata={"parse": parse, "help": help})


@dataclass(frozen=True)
class Settings:
    log_transcript: bool = setting(True, boolean, "Stream the transcript.")
    stream_policy: str = setting("full", one_of("full", "rationale"), "full, or rationale for prose only.")
    claude: str = setting("claude", str, "The Claude Code binary.")
    setup: str = setting("", str, "A shell command that must succeed before claude starts.")
    verify: str = setting("", str, "A shell command that must succeed before a turn counts as complete.")
    verify_tries: int = setting(3, tries, "How many tries that command gets in one turn.")
    verify_seconds: float = setting(1800.0, seconds, "How long it may take each time.")
    unattended: bool = setting(False, boolean, "Pre-answer onboarding, trust and the API-key question.")
    mod: bool = setting(True, boolean, "Load ccw's mod into claude, for costs, caps and live words.")
    max_cost_usd: float | None = setting(None, dollars_or_off, "Fail a turn that has cost this many dollars.")
    daily_cost_usd: float | None = setting(
        None, dollars_or_off, "The most that this name may cost in a UTC day."
    )
    shield: bool = setting(False, boolean, "Keep secrets from the model and from claude's transcript.")
    http_addr: tuple[str, int] | None = setting(None, address, "host:port for the API.")
    tls_cert_file: Path | None = setting(None, path, "A PEM certificate chain, to serve the API over TLS.")
    tls_key_file: Path | None = setting(None, path, "That certificate's PEM private key.")
    api_token: str = setting("", str, "The bearer token for /v1 over TCP.", secret=True)
    oidc_issuer: str = setting("", http_url, "Accept bearer tokens from this OIDC issuer.")
    oidc_audience: str = setting("", str, "The audience that those tokens must have.")
    oidc_subjects: tuple[str, ...] = setting((), names, "Their accepted subjects, comma-separated, with *.")
    callback_url: str = setting("", http_url, "Where turn results are posted by default.")
    approval_url: str = setting("", http_url, "Where each approval request is posted.")
    callback_secret: str = setting("", str, "The key that signs callbacks.", secret=True)
    backup_url: str = setting("", store_url, "Keep the session in this object store, and go on from it.")
    backup_key: str = setting("", str, "The secret that encrypts the backup.", secret=True)
    secret_names: tuple[str, ...] = setting((), names, "More variables to mask, comma-separated.")
    secret_files: tuple[Path, ...] = setting((), paths, "More secret files or folders, comma-separated.")
    max_event_bytes: int = setting(0, event_cap, "Split longer lines into parts; 0 for no cap.")
    state_dir: Path | None = setting(None, path, "Where sessions keep their socket and journal.")
    log_level: str = setting(
        "info", one_of("debug", "info", "warning", "error"), "debug, info, warning or error."
    )
    log_format: str = setting("", one_of("json", "pretty"), "json, or pretty (the default on a terminal).")
    boot_seconds: float = setting(60.0, seconds, "How long claude may take to be ready.")
    stall_seconds: float = setting(300.0, seconds, "Report a turn that is quiet for this long.")
    approval_seconds: float = setting(
        900.0, seconds_or_never, "Deny an approval that is open for this long; 0 for never."
    )
    notify: str = setting(
        "", notifier, "A command to run when a person is needed or a turn ends; desktop; off."
    )
    traces: str = setting(
        "off",
        one_of("off", "on", "content"),
        "OpenTelemetry traces: off, on, or content for masked text too.",
    )
    background_seconds: float | None = setting(None, seconds, "How long --once waits for background work.")
    shutdown_seconds: float = setting(20.0, seconds, "How long a shutdown may take.")

    @property
    def keeps_debug(self) -> bool:
        return self.log_level == "debug"

    def needing_mod(self) -> str:
        """The variables that are set, and that only the mod can honour."""
        names = ("max_cost_usd", "daily_cost_usd", "shield")
        return " and ".join(variable(name) for name in names if getattr(self, name))

    def own_secrets(self) -> dict[str, str]:
        return {variable(name): getattr(self, name) for name in SECRETS if getattr(self, name)}


TABLE = {entry.name: entry.metadata for entry in fields(Settings)}


def read_settings(
    environ: Mapping[str, str], flags: Mapping[str, str | None], wanted: Iterable[str] = TABLE
) -> Settings:
    """Settings that are not `wanted` keep their defaults, so a command never fails on one it does not use."""
    values: dict[str, Any] = {}
    for name in wanted:
        text = (flags.get(name) or environ.get(variable(name), "")).strip()
        if name in SECRETS:
            text = _secret(variable(name), text, environ)
        if text:
            try:
                values[name] = TABLE[name]["parse"](text)
            except ValueError as error:
                # The value is not quoted: a URL can hold a password.
                raise SettingError(f"{variable(name)} {error}") from None
    return _checked(Settings(**values))


def _checked(settings: Settings) -> Settings:
    if bool(settings.tls_cert_file) != bool(settings.tls_key_file):
        raise SettingError("CCW_TLS_CERT_FILE and CCW_TLS_KEY_FILE must be set together")
    if bool(settings.oidc_issuer) != bool(settings.oidc_audience):
        raise SettingError("CCW_OIDC_ISSUER and CCW_OIDC_AUDIENCE must be set together")
    if bool(settings.oidc_issuer) != bool(settings.oidc_subjects):
        raise SettingError(
            "CCW_OIDC_ISSUER and CCW_OIDC_SUBJECTS must be set together: list the `sub` of each caller, "
            "such as system:serviceaccount:NAMESPACE:NAME"
        )
    return settings


def with_flags(settings: Settings, flags: Mapping[str, str]) -> Settings:
    """For flags that were read without an error before."""
    values = {name: TABLE[name]["parse"](text.strip()) for name, text in flags.items()}
    return _checked(replace(settings, **values))


def _secret(name: str, direct: str, environ: Mapping[str, str]) -> str:
    file = environ.get(f"{name}_FILE", "").strip()
    if not file:
        return direct
    if direct:
        raise SettingError(f"set {name} or {name}_FILE, not both")
    try:
        return Path(file).read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise SettingError(f"{name}_FILE: cannot read {file}: {error.strerror}") from None
    except UnicodeError:
        raise SettingError(f"{name}_FILE: {file} is not UTF-8 text") from None
