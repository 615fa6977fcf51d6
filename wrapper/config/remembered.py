"""The settings that protect, which a session keeps from one start to the next until someone changes them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from wrapper.config.settings import TABLE, path, paths, store_url
from wrapper.config.variables import variable

# Without one of these a session would spend, show or wait more than its owner allowed. The tokens and the
# OIDC settings are not here: without them the API refuses everyone.
PROTECTING = (
    "log_transcript",
    "stream_policy",
    "max_cost_usd",
    "daily_cost_usd",
    "shield",
    "verify",
    "verify_tries",
    "verify_seconds",
    "tls_cert_file",
    "tls_key_file",
    "backup_url",
    "secret_names",
    "secret_files",
    "max_event_bytes",
    "approval_seconds",
    "stall_seconds",
)

Flags = Mapping[str, str | None]  # by setting; None for one that was not given


@dataclass(frozen=True)
class Guards:
    values: dict[str, str] = field(default_factory=dict)  # by setting
    # The variables that a flag has beaten. One that a shell's profile sets must not undo that flag later.
    overruled: dict[str, str] = field(default_factory=dict)

    def updated(self, flags: Flags, environ: Mapping[str, str]) -> "Guards":
        """What is given now replaces what was remembered. An empty flag forgets a setting."""
        values, overruled = dict(self.values), dict(self.overruled)
        for name in PROTECTING:
            flag = flags.get(name)
            in_environ = environ.get(variable(name), "").strip()
            if flag is None and in_environ in ("", overruled.get(name)):
                continue
            values.pop(name, None)
            overruled.pop(name, None)
            flag = (flag or "").strip()
            if flag or in_environ:
                values[name] = from_any_folder(name, flag or in_environ)
            if flag and in_environ:
                overruled[name] = in_environ
        return Guards(values, overruled)


def from_any_folder(name: str, text: str) -> str:
    """The next start may be from another folder, so a path is remembered whole."""
    parse = TABLE[name]["parse"]
    if parse is paths:
        return ",".join(map(str, paths(text)))
    return str(path(text)) if parse is path else text


def portable(values: Mapping[str, str]) -> dict[str, str]:
    """Those that mean the same on another machine."""
    places = (path, paths, store_url)
    return {
        name: values[name] for name in PROTECTING if name in values and TABLE[name]["parse"] not in places
    }
