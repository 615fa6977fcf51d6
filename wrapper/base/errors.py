"""Failures that a person can fix. Each is shown as one line, with no traceback."""

INTERRUPTED = 130  # the exit status after Ctrl-C


class CcwError(Exception):
    exit_status = 1


class SettingError(CcwError):
    """Wrong usage or a bad setting."""

    exit_status = 2


def one_error(problems: list[str]) -> CcwError:
    """Shown as a line for each."""
    return CcwError("\nccw: ".join(problems))
