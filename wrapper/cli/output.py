"""A command's output. stdout is UTF-8 in any locale, and gives one line of error if it cannot be written."""

import os

import click

from wrapper.base.errors import CcwError
from wrapper.base.stdio import write_all


def say(text: str) -> None:
    write(f"{text}\n".encode(errors="backslashreplace"))


def tell(message: str) -> None:
    """A remark of ccw's own, on stderr."""
    click.echo(f"ccw: {message}", err=True)


def write(data: bytes) -> None:
    try:
        write_all(data)
    except BrokenPipeError:
        raise  # click ends quietly, as `| head` expects
    except OSError as error:
        raise CcwError(f"cannot write to stdout: {error.strerror}") from None


def stream(data: bytes) -> None:
    """For output with no end of its own: a reader that leaves has all that it wants."""
    try:
        write(data)
    except BrokenPipeError:
        os._exit(0)
