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
    # structlog and httpx load rich wherever it is installed: 45 ms and 5 MB that ccw has no use for.
    sys.modules.setdefault("rich", None)  # type: ignore[arg-type]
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
