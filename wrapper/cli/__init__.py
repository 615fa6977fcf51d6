"""Where `ccw` starts. `group.py` lists its commands."""

import sys

from wrapper.base.errors import CcwError
from wrapper.config.conceal import conceal


def main() -> None:
    # Until this returns, other processes can read ccw's secrets, so it comes before the slower imports.
    conceal()
    import click

    from wrapper.cli.group import ccw

    try:
        ccw(prog_name="ccw")
    except CcwError as error:
        click.echo(f"ccw: {error}", err=True)
        sys.exit(error.exit_status)
