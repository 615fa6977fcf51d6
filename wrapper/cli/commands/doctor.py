"""`ccw doctor`: does ccw work with the installed claude?"""

import dataclasses
import json
import signal
from typing import TYPE_CHECKING, NoReturn

import click

from wrapper.base.errors import CcwError
from wrapper.cli.options import setting_options
from wrapper.cli.output import say
from wrapper.cli.terminal import need_folder
from wrapper.config import settings as config
from wrapper.runner.boot import STOP_SIGNALS
from wrapper.text import display

if TYPE_CHECKING:
    from wrapper.doctor.examine import Finding

COLOURS = {"ok": display.GREEN, "failed": display.RED, "skipped": display.YELLOW}


@click.command(short_help="Check that ccw works with the installed claude.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per check.")
@click.option(
    "--timeout",
    type=config.seconds,
    default="27",
    metavar="SECONDS",
    help="The limit for all checks; 27 by default.",
)
@setting_options("claude")
def doctor(as_json: bool, timeout: float, settings: config.Settings) -> None:
    """Try the installed claude against a scripted model, and report what works. It needs no key."""
    folder = need_folder()
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    from wrapper.doctor.examine import Examination

    examination = Examination(settings.claude, folder, timeout, _print_json if as_json else _print_line)
    examination.run()
    if failures := [result for result in examination.results if result.status == "failed"]:
        raise CcwError(f"the {failures[0].check} check failed: {display.one_line(failures[0].detail)}")
    if not as_json:
        say(f"\nccw works with Claude Code {examination.version}.")


def _stop(*_: object) -> NoReturn:
    for number in STOP_SIGNALS:  # a second signal must not cut the clearing up short
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _print_json(result: "Finding") -> None:
    say(json.dumps(dataclasses.asdict(result)))


def _print_line(result: "Finding") -> None:
    status = display.paint(f"{result.status:<7}", COLOURS[result.status] if display.wants_colour(1) else "")
    took = "" if result.status == "skipped" else f"{result.seconds:.1f} s"
    say(f"{status} {result.check:<10} {took:>6}  {display.one_line(result.detail)}")
