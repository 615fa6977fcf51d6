"""The names of the settings' variables. They are needed before the settings, which are slow to import."""

import os
from collections.abc import Iterable

SECRETS = ("api_token", "callback_secret", "backup_key")


def variable(name: str) -> str:
    return f"CCW_{name.upper()}"


def environ_without(names: Iterable[str]) -> dict[str, str]:
    """For another program, which must not see these settings, or the files that hold them."""
    hidden = {variable(name) + suffix for name in names for suffix in ("", "_FILE")}
    return {name: value for name, value in os.environ.items() if name not in hidden}
