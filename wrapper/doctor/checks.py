"""What must work in a session. Each check says what it saw, or raises CcwError with the cause."""

import base64
import contextlib
import shlex
import threading
import time
from collections.abc import Callable
from typing import Literal

import psutil

from wrapper.base.errors import CcwError
from wrapper.claude import probes
from wrapper.claude.home import Home
from wrapper.claude.probes import shell
from wrapper.doctor.trial import Json, ScriptedTrial, Trial
from wrapper.protocol.bodies import Decision
from wrapper.protocol.decoding import decode
from wrapper.protocol.events import Output, TurnEnd
from wrapper.scripted.model import USAGE
from wrapper.scripted.script import Reply, calling, prompt_in, script

Check = Callable[[ScriptedTrial], str]

SECRET_NAME = "DOCTOR_TOKEN"
OUTPUT_SECONDS = 8.0
FOREVER = 600  # seconds: longer than any run
# Pasted, it would be wrapped in tags, with spaces for the tab.
AWKWARD_PROMPT = 'line one\n\tline two: "é" 世界 \\\n\nline four'


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise CcwError(otherwise)


def add_own_settings(trial: ScriptedTrial, *, sandboxed: bool) -> None:
    """A hook such as a person would have. It keeps Stop's payload for the `hooks` check."""
    probes.write_settings(
        Home(trial.environ), f"cat > {shlex.quote(str(trial.root / 'stop.json'))}", sandboxed
    )


def boot(trial: Trial) -> str:
    trial.until(trial.is_ready, "ccw did not become ready in time; on a slow machine, raise --timeout")
    return "claude is ready for a prompt"


def prompt(trial: ScriptedTrial) -> str:
    # The first prompt goes through claude's editor key, and the second is pasted.
    for text in ("Hello.", "Hello again."):
        end = _say(trial, text)
        expect(end["final_text"] == f"You said: {text}", f"the answer was {end['final_text']!r}")
        told = [event["text"] for event in trial.events(turn_id=end["turn_id"], stream_type="text")]
        expect(told == [text, end["final_text"]], f"the turn's text events were {told}")
        expect(end["usage"] == USAGE, f"the turn's usage was {end['usage']}, not {USAGE}")
    return "two turns, each with its answer, events and usage"


def hooks(trial: ScriptedTrial) -> str:
    # Without these fields most turns still look right, and only a race shows the fault.
    file = trial.root / "stop.json"
    text = trial.until(
        lambda: file.read_text(errors="replace") if file.exists() else "",
        "a user's own Stop hook did not run",
    )
    missing = [name for name in probes.STOP_FIELDS if f'"{name}"' not in text]
    expect(not missing, f"the Stop hook's payload has no {' or '.join(missing)}")
    return "they have the fields that ccw reads, and a user's own still run"


def multiline(trial: ScriptedTrial) -> str:
    _say(trial, AWKWARD_PROMPT)
    return "several lines and a tab reach the model unchanged"


def tool(trial: ScriptedTrial) -> str:
    call = shell("echo $((6 * 7))")
    reply: Reply = {"thinking": "A sum.", **calling(call)}
    turn_id = trial.answer_to(trial.submit(script(reply)))["turn_id"]
    wanted: list[Json] = [
        {"stream_type": "thinking", "text": "A sum."},
        {"stream_type": "tool_use", "tool": call["name"]},
        {"stream_type": "tool_result", "tool": call["name"]},
    ]
    for fields in wanted:
        count = len(found := trial.events(turn_id=turn_id, **fields))
        expect(count == 1, f"the turn had {count} {fields['stream_type']} events, not one")
    expect(found[0]["content"] == "42", f"the tool's result was {found[0]['content']!r}")
    return "the thought, the call and its result are in the stream"


def output(trial: ScriptedTrial) -> str:
    seen = trial.work / "seen"
    command = f"echo ${SECRET_NAME}; until [ -e {seen.name} ]; do sleep 0.05; done"
    client = trial.client()
    after = client.describe().last_seq
    turn_id = trial.submit(script(calling(shell(command))))
    printed: list[str] = []

    def read() -> None:
        with contextlib.suppress(CcwError), contextlib.closing(client.lines(after, output=True)) as lines:
            for event in map(decode, lines):
                if isinstance(event, Output):
                    printed.append(event.text)
                if isinstance(event, Output | TurnEnd):
                    return

    threading.Thread(target=read, daemon=True).start()
    trial.during(turn_id, lambda: trial.events(turn_id=turn_id, stream_type="tool_use"), "no command ran")
    give_up_at = time.monotonic() + OUTPUT_SECONDS
    trial.until(lambda: printed or time.monotonic() > give_up_at, "the command's output was not found")
    seen.touch()
    trial.answer_to(turn_id)
    expect(printed, "a running command's output was not found, so it will show only with its result")
    expect(printed == [f"[REDACTED:{SECRET_NAME}]\n"], f"a running command's output was {printed}")
    return "a command's lines arrive, masked, while it runs"


def subagent(trial: ScriptedTrial) -> str:
    # The delay lets the main agent stop first, which must not end the turn.
    errand = script({"delay": 0.7, "text": "Errand done."})
    replies: list[Reply] = [calling(probes.subagent(errand)), {"text": "Waiting."}]
    end = trial.answer_to(trial.submit(script(*replies)))
    said = trial.events(turn_id=end["turn_id"], stream_type="text", role="assistant")
    expect(
        [e for e in said if "agent_id" in e and e["text"] == "Errand done." and e["seq"] < end["seq"]],
        "the turn ended without the subagent's events",
    )
    expect(
        "agent_id" not in said[-1] and said[-1]["text"] == end["final_text"],
        "the turn ended before claude had answered the subagent's report",
    )
    return "its events are in the turn, and the turn waits for it"


def approval(trial: ScriptedTrial) -> str:
    _decide(trial, "allow")
    _decide(trial, "deny")
    return "an allowed tool runs, and a denied one does not"


def interrupt(trial: ScriptedTrial) -> str:
    started = trial.work / "started"
    in_tool = script(calling(shell("touch started; tail -f started")))
    _interrupt(trial, in_tool, started.exists, "during a tool")
    unanswered = script({"delay": FOREVER, "text": "Too late."})
    _interrupt(trial, unanswered, lambda: _last_prompt(trial) == unanswered, "before any answer")
    _say(trial, "Still there?")  # claude has put the last prompt back in its input box
    return "during a tool and before any answer; the next prompt is clean"


def masking(trial: ScriptedTrial) -> str:
    secret, masked = trial.environ[SECRET_NAME], f"[REDACTED:{SECRET_NAME}]"
    command = f"echo ${SECRET_NAME}; printf %s ${SECRET_NAME} | base64"
    end = trial.answer_to(trial.submit(script(calling(shell(command)), {"text": secret})))
    results = [e["content"] for e in trial.events(turn_id=end["turn_id"], stream_type="tool_result")]
    expect(results and results[0].count(masked) == 2, f"the tool's result was {results}")
    expect(end["final_text"] == masked, "the answer was not masked")
    for path in (trial.root / "stdout", *filter(lambda path: path.is_file(), trial.where.path.iterdir())):
        content = path.read_bytes()
        leaked = secret.encode() in content or base64.b64encode(secret.encode()) in content
        expect(not leaked, f"the planted secret is in {path.name}")
    return "a planted secret is in no event or file, plain or in base64"


def transcript(trial: ScriptedTrial) -> str:
    raw = trial.events(stream_type="raw")
    expect(not raw, f"{len(raw)} lines were not understood: {raw and raw[0]['parse_error']}")
    expect(trial.events(subtype=probes.LAST_RECORD), f"no {probes.LAST_RECORD} record ends a turn")
    strays = [e for e in trial.events(action="turn_start") if e["origin"] != "api"]
    expect(not strays, f"{len(strays)} turns began that nobody asked for")
    loose = trial.events(turn_id="", stream_type="message_end")
    expect(not loose, f"{len(loose)} of the model's messages belong to no turn")
    return "every record is understood, and every message has its turn"


def teardown(trial: ScriptedTrial) -> str:
    if trial.is_ready():
        trial.answer_to(trial.submit(script(calling(shell(f"nohup sleep {FOREVER} &> /dev/null &")))))
    return terminate(trial)


def terminate(trial: Trial) -> str:
    started = (
        psutil.Process(trial.process.pid).children(recursive=True) if trial.process.poll() is None else []
    )
    trial.process.terminate()
    trial.until(lambda: trial.process.poll() is not None, "ccw did not exit on SIGTERM")
    expect(trial.process.returncode == 0, trial.last_words())
    left = [process for process in started if process.is_running()]
    expect(not left, f"still running: {', '.join(str(process.pid) for process in left)}")
    return "SIGTERM ends claude and all that it started"


# Each needs a session that is ready, and leaves it so.
IN_SESSION: tuple[Check, ...] = (
    prompt,
    hooks,
    multiline,
    tool,
    output,
    subagent,
    approval,
    interrupt,
    masking,
    transcript,
)


def _say(trial: ScriptedTrial, text: str) -> Json:
    before, turn_id = _last_prompt(trial), trial.submit(text)
    trial.during(
        turn_id, lambda: _last_prompt(trial) != before, "the prompt did not reach the scripted model"
    )
    trial.end_of(turn_id, "the model answered, but the turn did not end: claude's HTTP hooks may not arrive")
    end = trial.answer_to(turn_id)
    expect(_last_prompt(trial) == text, f"the prompt reached the model as {_last_prompt(trial)[:200]!r}")
    return end


def _last_prompt(trial: ScriptedTrial) -> str:
    messages = trial.model.requests[-1]["messages"] if trial.model.requests else []
    return next(filter(None, (prompt_in(m) for m in reversed(messages) if m["role"] == "user")), "")


def _decide(trial: ScriptedTrial, decision: Literal["allow", "deny"]) -> None:
    file = trial.work / f"{decision}.txt"
    turn_id = trial.submit(script(calling(probes.write(file, "written"))))
    asked = trial.during(
        turn_id, lambda: trial.events(action="approval_request", turn_id=turn_id), "no approval was asked for"
    )
    expect(not file.exists(), "the tool ran before it was approved")
    trial.client().decide(asked[0]["approval_id"], Decision(decision))
    trial.answer_to(turn_id)
    expect(file.exists() == (decision == "allow"), f"claude did not obey the decision `{decision}`")


def _interrupt(trial: ScriptedTrial, text: str, under_way: Callable[[], bool], when: str) -> None:
    turn_id = trial.submit(text)
    trial.during(turn_id, under_way, f"the turn to interrupt {when} did not get that far")
    trial.client().interrupt()
    reason = trial.end_of(turn_id, f"an interrupt {when} did not end the turn")["stop_reason"]
    expect(reason == "interrupted", f"an interrupt {when} ended the turn as `{reason}`")
