"""The names of the settings' variables. They are needed before the settings, which are slow to import."""

SECRETS = ("api_token", "callback_secret")


def variable(name: str) -> str:
    return f"CCW_{name.upper()}"
