"""Failures that a person can fix. Each is shown as one line, with no traceback."""


class CcwError(Exception):
    exit_status = 1


class SettingError(CcwError):
    """Wrong usage or a bad setting."""

    exit_status = 2
