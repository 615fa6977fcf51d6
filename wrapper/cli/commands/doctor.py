"""`ccw doctor`: does ccw work with the installed claude?"""

import dataclasses
import json
import os
import signal
from typing import TYPE_CHECKING, NoReturn

import click

from wrapper.base.errors import CcwError, SettingError
from wrapper.cli.options import setting_options
from wrapper.cli.output import say, tell
from wrapper.cli.terminal import need_folder
from wrapper.config import settings as config
from wrapper.runner.boot import STOP_SIGNALS
from wrapper.text import display

if TYPE_CHECKING:
    from wrapper.doctor.examine import Finding

COLOURS = {"ok": display.GREEN, "failed": display.RED, "skipped": display.YELLOW}
SECONDS = 27
LIVE_SECONDS = 120


@click.command(short_help="Check that ccw works with the installed claude.")
@click.option("--live", is_flag=True, help="Try your own login or gateway instead. That costs a few cents.")
@click.option("--yes", "-y", is_flag=True, help="With --live, do not ask first on a terminal.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per check.")
@click.option(
    "--timeout",
    type=config.seconds,
    metavar="SECONDS",
    help=f"The limit for all checks; {SECONDS} by default, and {LIVE_SECONDS} with --live.",
)
@setting_options("claude")
def doctor(live: bool, yes: bool, as_json: bool, timeout: float | None, settings: config.Settings) -> None:
    """Try the installed claude against a scripted model, and report what works. That needs no key."""
    folder = need_folder()
    if yes and not live:
        raise SettingError("--yes needs --live")
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    from wrapper.doctor.examine import Examination, ScriptedExamination
    from wrapper.doctor.live import LiveExamination

    report = _print_json if as_json else _print_line
    examination: Examination
    if live:
        examination = LiveExamination(settings.claude, folder, timeout or LIVE_SECONDS, report)
        tell(display.one_line(examination.notice()))
        if not yes and os.isatty(0) and os.isatty(2) and not click.confirm("Go on?", err=True):
            raise CcwError("nothing was sent")
        also = f" and a real model, through {display.one_line(examination.login.destination)}"
    else:
        examination = ScriptedExamination(settings.claude, folder, timeout or SECONDS, report)
        also = ""
    examination.run()
    if failures := examination.failures:
        raise CcwError(f"the {failures[0].check} check failed: {display.one_line(failures[0].detail)}")
    if not as_json:
        say(f"\nccw works with Claude Code {examination.version}{also}.")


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
