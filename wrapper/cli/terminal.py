"""What commands check of their terminal and folder before they start. Imports nothing heavy."""

import os
import re
from pathlib import Path

import click

from wrapper.base.errors import SettingError


def need_terminal(what: str) -> None:
    if not (os.isatty(0) and os.isatty(1)):
        raise SettingError(f"{what} needs a terminal on stdin and stdout")


def current_folder() -> Path | None:
    """None if it has been deleted."""
    try:
        return Path.cwd()
    except FileNotFoundError:
        return None


def need_folder() -> Path:
    folder = current_folder()
    if not folder:
        raise SettingError("the current folder has been deleted; change to another")
    return folder


def _detach_key(_: click.Context, __: click.Parameter, text: str) -> str:
    # Ctrl with H, I, J or M is also Backspace, Tab or Enter.
    if not (found := re.fullmatch(r"ctrl-([a-gkln-z\]\\])", text.lower())):
        raise SettingError(
            "--detach-key must be ctrl-], ctrl-\\, or ctrl and a letter other than h, i, j or m"
        )
    return found[1]


detach_key_option = click.option(
    "--detach-key",
    default="ctrl-]",
    metavar="KEY",
    callback=_detach_key,
    help="The key that detaches; ctrl-] by default.",
)
