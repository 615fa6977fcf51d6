"""`ccw doctor --live`: two short turns of a real model, with the person's own login or gateway."""

import contextlib
import os
from functools import partial
from pathlib import Path

from wrapper.base.errors import CcwError
from wrapper.claude import api_failures, probes
from wrapper.claude.own_login import OwnLogin, tidying_home
from wrapper.claude.settings import ClaudeSettings
from wrapper.config.settings import TABLE, read_settings
from wrapper.config.variables import environ_without, variable
from wrapper.doctor import checks, mod_checks
from wrapper.doctor.checks import expect
from wrapper.doctor.examine import SURVEY, Examination, Report
from wrapper.doctor.trial import Json, Trial
from wrapper.protocol.bodies import MessageRequest
from wrapper.terminal.cleanup_guard import Keeper, marker
from wrapper.text import display

NAMES = (*SURVEY, "boot", "answer", "words", "tool", "cost", "teardown")
CAP_USD = 0.25
# Long enough to come in pieces.
QUESTION = "Why is the sky blue? Answer in two sentences."
NOTE = "note.txt"
COMMAND = f"cat {NOTE}"
QUOTED_CHARACTERS = 80


class LiveExamination(Examination):
    names = NAMES

    def __init__(self, claude: str, folder: Path, seconds: float, report: Report) -> None:
        super().__init__(claude, folder, seconds, report)
        self._own = read_settings(os.environ, {}, ("unattended", "secret_names", "secret_files"))
        self.login = OwnLogin(environ_without(TABLE), folder, unattended=self._own.unattended)

    def notice(self) -> str:
        """What the person is told before anything is sent."""
        notice = (
            f"--live sends two short prompts to a real model, through {self.login.destination}, with your "
            f"own login or key. That costs a few cents. It stops at {display.dollars(CAP_USD)} or after "
            f"{self._seconds:g} s, and works in a temporary folder."
        )
        if self.login.skips_project:
            notice += " It leaves out this folder's own settings, since you have not trusted it in claude."
        return notice

    def _examine(self) -> None:
        with tidying_home(), contextlib.closing(Keeper()) as keeper:
            root = keeper.scratch.resolve()
            mark = {marker(keeper.scratch): "1"}
            self._survey(ClaudeSettings(os.environ, self._folder), dict(os.environ) | mark)
            if self.failures:
                self._skip_rest("nothing is spent until the checks above pass")
                return
            try:
                trial = Trial(root, self._environment(root) | mark, probes.live_arguments(COMMAND))
            except CcwError as refusal:
                self._refuse_to_boot(str(refusal))
            else:
                self._drive(trial)

    def _environment(self, root: Path) -> dict[str, str]:
        """None of ccw's settings that act on the world, such as callbacks, a backup or a set-up command."""
        for name in ("work", "tmp"):
            (root / name).mkdir()
        return (
            self.login.lend_to(root / "claude")
            | self._run_variables()
            | {
                "TMPDIR": str(root / "tmp"),
                variable("state_dir"): str(root / "state"),
                variable("unattended"): "true",
                variable("secret_names"): ",".join(self._own.secret_names),
                variable("secret_files"): ",".join(map(str, self._own.secret_files)),
            }
        )

    def _drive(self, trial: Trial) -> None:
        if not self._boot(trial):
            return
        turns = LiveTurns(trial, self.login.destination)
        if self._attempt(trial, "answer", turns.answer):
            self._attempt(trial, "words", turns.words)
            self._attempt(trial, "tool", turns.tool)
            self._attempt(trial, "cost", turns.cost)
        else:
            self._skip_rest("the model did not answer", up_to="teardown")
        self._attempt(trial, "teardown", partial(checks.terminate, trial))


class LiveTurns:
    """Each check holds whatever the model says, as long as it answers and calls the tool."""

    def __init__(self, trial: Trial, destination: str) -> None:
        self._trial = trial
        self._destination = destination
        self._pieces: list[str] = []
        self._answer = ""

    def answer(self) -> str:
        if absence := mod_checks.why_no_mod(self._trial):
            raise CcwError(f"nothing was sent, as only the mod can cap the cost: {absence}")
        with self._trial.live_words() as self._pieces:
            end = self._completed(self._submit(QUESTION))
        self._answer = end["final_text"]
        expect(self._answer, f"{self._model()} gave an empty answer through {self._destination}")
        said = self._trial.events(turn_id=end["turn_id"], stream_type="text", role="assistant")
        expect(said, "the model answered, but claude's transcript gave no event for it")
        return f"{self._model()} answered through {self._destination}: {_quoted(self._answer)}"

    def words(self) -> str:
        expect(self._pieces, f"the answer came with no live words: {self._destination} may not stream")
        # An answer of several blocks has line breaks between them, which are no live words.
        heard, said = ("".join(text.split()) for text in ("".join(self._pieces), self._answer))
        expect(heard == said, "the live words do not join to the answer")
        if len(self._pieces) == 1:
            return f"they came all at once, so {self._destination} may be holding the stream back"
        return f"they came in {len(self._pieces)} pieces, which join to the answer"

    def tool(self) -> str:
        # The model cannot guess it, and it does not look like a secret.
        note = f"parcel {int.from_bytes(os.urandom(2))} has arrived"
        (self._trial.work / NOTE).write_text(f"{note}\n")
        end = self._completed(self._submit(f"Run this shell command: {COMMAND}"))
        calls = self._trial.events(turn_id=end["turn_id"], stream_type="tool_use")
        expect(
            calls,
            f"{self._model()} called no tool, so it or {self._destination} may not support tools. "
            f"It said {_quoted(end['final_text'])}",
        )
        results = [
            e["content"] for e in self._trial.events(turn_id=end["turn_id"], stream_type="tool_result")
        ]
        expect(
            any(note in result for result in results),
            f"{self._model()} was asked to run `{COMMAND}`. It ran {_quoted(calls[0].get('summary', ''))}, "
            f"and got {_quoted(''.join(results[:1]))}",
        )
        return "the model ran a command, got its output, and answered"

    def cost(self) -> str:
        view = self._trial.client().describe()
        expect(view.cost_usd, f"{self._destination} reported no tokens, so a cap on the cost cannot work")
        return f"this trial cost {display.cost_in_words(view.cost_usd or 0, is_guess=view.unknown_price)}"

    def _submit(self, text: str) -> str:
        client = self._trial.client()
        left = CAP_USD - (client.describe().cost_usd or 0)
        expect(left > 0, f"nothing more was sent, as the trial has reached {display.dollars(CAP_USD)}")
        return client.submit(MessageRequest(text, queue=True, on_approval="deny", max_cost_usd=left)).turn_id

    def _completed(self, turn_id: str) -> Json:
        try:
            end = self._trial.end_of(turn_id, f"no whole answer came from {self._destination} in time")
        except CcwError:
            with contextlib.suppress(CcwError):  # The turn must not spend on behind the next checks.
                self._trial.client().interrupt()
            raise
        if end["stop_reason"] == "api_error":
            cause = api_failures.cause(end["error"], self._destination)
            raise CcwError(f"{cause}. claude says: {end['error']}")
        if end["stop_reason"] == "budget":
            spent = display.dollars(self._trial.client().describe().cost_usd)
            raise CcwError(f"the trial reached its cap of {display.dollars(CAP_USD)}, and cost {spent}")
        return self._trial.answer_to(turn_id)

    def _model(self) -> str:
        return self._trial.client().describe().model or "the model"


def _quoted(text: str) -> str:
    words = " ".join(text.split())
    return f'"{words[:QUOTED_CHARACTERS]}{"..." * (len(words) > QUOTED_CHARACTERS)}"'
