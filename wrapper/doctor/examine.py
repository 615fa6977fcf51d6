"""Runs the checks in order, within one time limit, and leaves nothing behind."""

import contextlib
import os
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path

from wrapper.base.errors import CcwError
from wrapper.claude import version
from wrapper.claude.launch import blockers
from wrapper.claude.launch.launcher import find_binary
from wrapper.claude.settings import ClaudeSettings
from wrapper.config.settings import read_settings
from wrapper.doctor import checks, mod_checks, surroundings
from wrapper.doctor.trial import ScriptedTrial, Trial
from wrapper.scripted import scratch
from wrapper.scripted.model import ScriptedModel
from wrapper.terminal.cleanup_guard import Keeper, marker

IN_SESSION = (*checks.IN_SESSION, *mod_checks.CHECKS)
SURVEY = ("binary", "machine", "settings", "project")
NAMES = (*SURVEY, "boot", *(check.__name__ for check in IN_SESSION), "teardown")
# Shares of the time limit.
CHECK_SHARE = 0.4
BOOT_SHARE = 0.3  # less than a check, so that ccw gives up first and says why
TEARDOWN_SHARE = 0.15


@dataclass(frozen=True)
class Finding:
    check: str
    status: str  # ok, failed or skipped
    detail: str
    seconds: float = 0.0


Report = Callable[[Finding], None]


class Examination(ABC):
    """What an examination with the scripted model and one with a real model share."""

    names: tuple[str, ...]  # of its checks, in order

    def __init__(self, claude: str, folder: Path, seconds: float, report: Report) -> None:
        self.results: list[Finding] = []
        self.version = ""
        self._claude = claude
        self._folder = folder
        self._seconds = seconds
        self._ends_at = 0.0
        self._report = report

    @property
    def failures(self) -> list[Finding]:
        return [result for result in self.results if result.status == "failed"]

    def run(self) -> None:
        self._ends_at = time.monotonic() + self._seconds
        self._examine()

    @abstractmethod
    def _examine(self) -> None:
        """Reports each of `names`."""

    def _survey(self, settings: ClaudeSettings, environ: dict[str, str]) -> bool:
        """The checks that need no session. False if there is no usable binary."""
        usable = self._check("binary", partial(self._binary, environ))
        self._check("machine", partial(surroundings.machine, os.environ))
        self._check("settings", partial(surroundings.settings, settings))
        self._check("project", partial(surroundings.project, settings, self._folder))
        return usable

    def _binary(self, environ: dict[str, str]) -> str:
        self._claude = find_binary(self._claude)
        self.version = version.stated_version(self._claude, environ)
        if objection := version.objection(self.version):
            raise CcwError(objection)
        return f"Claude Code {self.version} at {self._claude}"

    def _run_variables(self) -> dict[str, str]:
        """For the trial's `ccw run`, once the binary is found."""
        return {
            "CCW_CLAUDE": self._claude,
            "CCW_BOOT_SECONDS": f"{self._seconds * BOOT_SHARE:g}",
            "CCW_SHUTDOWN_SECONDS": f"{self._seconds * TEARDOWN_SHARE:g}",
        }

    def _refuse_to_boot(self, why: str) -> None:
        self._add(Finding("boot", "failed", why))
        self._skip_rest("claude was not started")

    def _boot(self, trial: Trial) -> bool:
        trial.start()
        if not (is_ready := self._attempt(trial, "boot", partial(checks.boot, trial))):
            self._skip_rest("claude did not boot")
        return is_ready

    def _attempt(self, trial: Trial, name: str, check: Callable[[], str]) -> bool:
        """The last share of the time is kept for the last check."""
        kept = 0 if name == self.names[-1] else self._seconds * TEARDOWN_SHARE
        trial.deadline = min(time.monotonic() + self._seconds * CHECK_SHARE, self._ends_at - kept)
        return self._check(name, check)

    def _check(self, name: str, check: Callable[[], str]) -> bool:
        began = time.monotonic()
        try:
            status, detail = "ok", check()
        except mod_checks.FeatureAbsent as reason:
            needed = _needing_mod()
            status, detail = (
                ("failed", f"{needed} is set, but {reason}") if needed else ("skipped", str(reason))
            )
        except CcwError as error:
            status, detail = "failed", str(error)
            if time.monotonic() > self._ends_at - self._seconds * TEARDOWN_SHARE:
                detail += " (time ran out; on a slow machine, raise --timeout)"
        self._add(Finding(name, status, detail, round(time.monotonic() - began, 2)))
        return status == "ok"

    def _skip_rest(self, why: str, *, up_to: str = "") -> None:
        for name in takewhile(lambda name: name != up_to, self.names[len(self.results) :]):
            self._add(Finding(name, "skipped", why))

    def _add(self, result: Finding) -> None:
        self.results.append(result)
        self._report(result)


class ScriptedExamination(Examination):
    names = NAMES

    def _examine(self) -> None:
        settings = ClaudeSettings(os.environ, self._folder)
        # The sandbox keeps sockets in the trial's temporary folder, and a socket's path must be short.
        temporary = "/tmp" if settings.sandboxed and os.access("/tmp", os.W_OK) else ""
        # The keeper ends every process below this one and removes the folder, even if the doctor is killed.
        with contextlib.closing(Keeper(temporary)) as keeper, ScriptedModel() as model:
            root = keeper.scratch.resolve()
            environ = self._environment(root, model.url) | {marker(keeper.scratch): "1"}
            if not self._survey(settings, environ):
                self._skip_rest("there is no usable binary")
            elif diversion := blockers.diversion(settings):
                self._refuse_to_boot(f"not tried, as it could spend tokens: {diversion}")
            else:
                self._drive(ScriptedTrial(root, environ | self._run_variables(), model), settings)

    def _environment(self, root: Path, model_url: str) -> dict[str, str]:
        # The person's PATH, because the binary may be a script that needs its interpreter.
        environ = scratch.prepare(root, model_url, path=os.environ.get("PATH", os.defpath))
        if libraries := os.environ.get("LD_LIBRARY_PATH"):
            environ["LD_LIBRARY_PATH"] = libraries
        return environ | {
            # ccw may be installed under the person's home, which the scratch home replaces.
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            # The scripted model refuses to be a proxy, so a request for any other host goes nowhere.
            "HTTPS_PROXY": model_url,
            checks.SECRET_NAME: os.urandom(12).hex(),
        }

    def _drive(self, trial: ScriptedTrial, settings: ClaudeSettings) -> None:
        def attempt(check: checks.Check) -> bool:
            return self._attempt(trial, check.__name__, partial(check, trial))

        checks.add_own_settings(trial, sandboxed=settings.sandboxed)
        if not self._boot(trial):
            return
        for check in IN_SESSION:
            if not attempt(check) and (check is checks.prompt or not trial.is_ready()):
                self._skip_rest(f"the {check.__name__} check failed", up_to="teardown")
                break
        attempt(checks.teardown)


def _needing_mod() -> str:
    with contextlib.suppress(CcwError):  # the `machine` check has reported it
        return read_settings(os.environ, {}).needing_mod()
    return ""
