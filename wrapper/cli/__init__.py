"""Where `ccw` starts. `group.py` lists its commands."""

import gc
import sys

from wrapper.base.errors import CcwError
from wrapper.config.conceal import conceal


def main() -> None:
    conceal()
    # Imports and parsing make many objects and almost no cycles, so the usual 700 only wastes time.
    gc.set_threshold(20_000)
    gc.freeze()  # What is loaded by now stays, so no collection need look at it.
    # structlog, httpx and starlette load these wherever they are installed: 50 ms that ccw has no use for.
    for unused in ("rich", "greenlet", "python_multipart", "multipart"):
        sys.modules.setdefault(unused, None)  # type: ignore[arg-type]
    parsing = None
    if sys.argv[1:2] == ["tail"]:
        from wrapper.base.forks import Standby

        parsing = Standby("wrapper.cli.tail_parsing")
        parsing.fork()  # It loads the parser while this process loads click and reads the arguments.
    import click

    from wrapper.cli.group import ccw

    try:
        ccw(prog_name="ccw", obj=parsing)
    except CcwError as error:
        click.echo(f"ccw: {error}", err=True)
        sys.exit(error.exit_status)
    finally:
        if parsing:
            parsing.end()
        gc.freeze()  # skips the collection at exit
