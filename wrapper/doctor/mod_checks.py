"""What the mod adds to a session: costs, caps, live words and the shield."""

import json
import re

from wrapper.claude.home import Home
from wrapper.claude.probes import shell
from wrapper.doctor.checks import SECRET_NAME, Check, expect
from wrapper.doctor.trial import ScriptedTrial, Trial
from wrapper.scripted.script import calling, script

DEAR = {"usage": {"input_tokens": 20_000, "output_tokens": 20_000}}
LOW_CAP = 0.02  # under the price of one such reply from any model, and over that of the side calls


class FeatureAbsent(Exception):
    """This claude does without the feature, which is a fault only for someone who has asked for it."""


def cost(trial: ScriptedTrial) -> str:
    _need_mod(trial)
    spent = trial.answer_to(trial.submit(script({"text": "Priced.", **DEAR}))).get("cost_usd", 0)
    expect(spent > LOW_CAP, f"a dear turn's cost was ${spent}")
    view = trial.client().describe()
    expect((view.cost_usd or 0) >= spent, f"the session's cost is {view.cost_usd}, less than a turn's")
    expect(view.model and view.context_percent, "the session has no model, or no figure for its context")
    return "a turn and the session have claude's own dollar figure"


def cap(trial: ScriptedTrial) -> str:
    _need_mod(trial)
    before = len(trial.model.sent)
    end = trial.end_of(trial.submit(script(*[calling(shell("true")) | DEAR] * 3), max_cost_usd=LOW_CAP))
    expect(end["stop_reason"] == "budget", f"a turn past its cap ended as `{end['stop_reason']}`")
    expect(len(trial.model.sent) == before + 1, "claude made another request after the cap was reached")
    trial.answer_to(trial.submit("Still there?"))
    return "no request follows the one that reaches a cap, and the next turn runs"


def words(trial: ScriptedTrial) -> str:
    _need_mod(trial)
    said = f"Live words, and {trial.environ[SECRET_NAME]} among them, one by one."
    with trial.live_words() as pieces:
        answer = trial.answer_to(trial.submit(script({"text": said, "pace": 150})))["final_text"]
    expect(len(pieces) > 1, "the answer did not arrive in pieces")
    expect("".join(pieces) == answer, "the pieces do not join to the masked answer")
    return "they arrive as they are written, and join to the masked answer"


def shield(trial: ScriptedTrial) -> str:
    _need_mod(trial)
    secret = trial.environ[SECRET_NAME]
    with trial.beside("shielded", {"CCW_SHIELD": "true"}) as shielded:
        shielded.until(lambda: shielded.is_ready() or shielded.process.poll() == 2, "it did not become ready")
        if not shielded.is_ready():
            raise FeatureAbsent(shielded.last_words())
        failing = calling(shell(f"echo ${SECRET_NAME}; exit 1"))
        shielded.answer_to(shielded.submit(f"It is {secret}. {script(failing)}"))
        seen = json.dumps(trial.model.requests[-1])
        expect(secret not in seen, "a planted secret reached the model")
        placeholders = re.findall(rf"\[REDACTED:{SECRET_NAME}:\w+\]", seen)
        expect(len(placeholders) >= 2, "the prompt and the result have no placeholders")
        shielded.answer_to(shielded.submit(script(calling(shell(f"echo {placeholders[0]} > restored")))))
        file = trial.work / "restored"
        expect(file.exists() and file.read_text().strip() == secret, "a tool did not get the real value")
        session_id = shielded.client().describe().session_id
        for transcript in Home(trial.environ).transcripts(session_id):
            expect(
                secret.encode() not in transcript.read_bytes(), "a planted secret is in claude's transcript"
            )
    return "a planted secret reaches neither the model nor the transcript, and a tool still gets it"


CHECKS: tuple[Check, ...] = (cost, cap, words, shield)


def why_no_mod(trial: Trial) -> str:
    """Empty if it is there."""
    if trial.client().describe().mod:
        return ""
    causes = [line["cause"] for line in trial.events(level="warning") if "mod" in line.get("cause", "")]
    return causes[-1] if causes else "claude did not load ccw's mod"


def _need_mod(trial: Trial) -> None:
    if absence := why_no_mod(trial):
        raise FeatureAbsent(absence)
