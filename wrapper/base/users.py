"""How the log names a user of this machine."""

import pwd


def user(uid: int) -> str:
    try:
        return f"user:{pwd.getpwuid(uid).pw_name}"
    except KeyError:  # as in a container that runs under any uid
        return f"user:{uid}"
