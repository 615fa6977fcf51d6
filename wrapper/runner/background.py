"""Runs a session in a process of its own, which no terminal's end can reach."""

import contextlib
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from wrapper.base.errors import CcwError
from wrapper.claude.arguments import without_prompt
from wrapper.config.settings import Settings
from wrapper.runner import boot, guards
from wrapper.store.folder import SessionDir

if TYPE_CHECKING:
    from wrapper.protocol.events import SetupEnd


def run_in_background(
    settings: Settings,
    where: SessionDir,
    lock: int,
    folder: Path,
    arguments: Sequence[str],
    plan: Callable[[], None],
    setup: "SetupEnd | None",
) -> int:
    """Returns its pid. As a fork it shares the name's lock, and needs no file to get the secrets.

    `plan` says how the run goes on from the last. It is called again if a backup brings a later one.
    """
    try:
        stderr = os.open(where.stderr, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
    except OSError as error:
        raise CcwError(f"cannot write {where.stderr}: {error.strerror}") from None
    if pid := os.fork():
        os.close(stderr)
        return pid
    status = 1
    try:
        _leave_terminal(stderr, lock)
        status = _serve(settings, where, folder, arguments, plan, setup)
    except CcwError as error:
        print(f"ccw: {error}", file=sys.stderr)
        status = error.exit_status
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)  # never back into the caller's code


def _leave_terminal(stderr: int, lock: int) -> None:
    os.setsid()
    os.dup2(stderr, 2)
    nothing = os.open(os.devnull, os.O_RDWR)
    for fd in (0, 1):
        os.dup2(nothing, fd)
    # A pipe that stayed open here would keep the caller's caller waiting for its end.
    for fd in map(int, os.listdir("/dev/fd")):
        if fd > 2 and fd != lock:
            with contextlib.suppress(OSError):
                os.close(fd)


def _serve(
    settings: Settings,
    where: SessionDir,
    folder: Path,
    arguments: Sequence[str],
    plan: Callable[[], None],
    setup: "SetupEnd | None",
) -> int:
    def forget_prompt(prompt: str) -> None:
        recipe = where.read_recipe()
        recipe["arguments"] = without_prompt(recipe.get("arguments", []), prompt)
        with contextlib.suppress(CcwError):
            where.write_recipe(recipe)

    try:
        os.chdir(folder)
    except OSError as error:
        raise CcwError(f"cannot enter {folder}: {error.strerror}") from None
    os.environ["PWD"] = str(folder)
    with boot.start(
        settings, folder, where, arguments, guards.recall(where), holds_name=True, after_restore=plan
    ) as started:
        from wrapper.runner import app

        started.launcher.on_first_prompt = forget_prompt
        return app.serve(started, None, setup=setup, to_stdout=False)
