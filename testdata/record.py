"""Records this folder's files again: `python -m testdata.record`.

They come from the real claude, answered by the scripted model. `session/` is a two-turn transcript with its
subagent's, and `hooks/` has one payload of each kind. Paths are rewritten, and claude's own prose is removed.
"""

import json
import re
import shutil
import tempfile
from pathlib import Path

from tests.support import netns
from tests.support.agent import Agent
from wrapper.claude.launch.launcher import HTTP_HOOKS
from wrapper.scripted.model import ScriptedModel
from wrapper.scripted.script import call

HERE = Path(__file__).parent
SCRIPTS = {
    "Count the notes.": [
        {"thinking": "A line count will do.", "text": "Counting."}
        | call("Bash", command="wc -l < notes.txt"),
        {"text": "There are 2 notes."},
    ],
    "Get a second opinion.": [
        call("Agent", description="Check the notes", prompt="Read the first note."),
        {"text": "Waiting for the check."},
        {"text": "The first note says alpha."},
    ],
    "Read the first note.": [
        {"delay": 1} | call("Bash", command="head -1 notes.txt"),
        {"text": "It says alpha."},
    ],
    "Remove the draft.": [call("Bash", command="rm draft.txt"), {"text": "There is no draft."}],
    "Fail now.": [{"error": 400, "text": "Scripted failure."}],
}

REMOVED = "[removed]"
# Parts of bookkeeping records that hold nothing but claude's prompts and facts about the machine.
DROPPED = ("rendered", "shape", "params", "hookInfos")


def play(agent, payloads):
    """Returns the session's files as they stand after the first two turns."""
    (agent.work / "notes.txt").write_text("alpha\nbeta\n")
    keep = {"hooks": [{"type": "command", "command": f"(cat; echo) >> {payloads}"}]}
    agent.user_settings(
        {"hooks": {name: [keep] for name in (*HTTP_HOOKS, "SessionStart", "PermissionRequest")}}
    )
    agent.start(claude=["--permission-mode", "manual"])
    agent.ask("Count the notes.")
    agent.ask("Get a second opinion.")
    session = {path: path.read_text() for path in agent.transcripts()}
    turn_id = agent.submit("Remove the draft.")
    approval = agent.event(action="approval_request")["approval_id"]
    agent.api.post(f"/v1/approvals/{approval}", json={"decision": "allow"})
    agent.result(turn_id)
    agent.ask("Fail now.")
    agent.ask(command="/compact")
    agent.stop()
    return session


def scrub(value):
    """Keeps single words and the scripts' own text. So prose that a new release adds is removed too."""
    if isinstance(value, list):
        return [scrub(item) for item in value]
    if isinstance(value, dict):
        if "attachment" in value:
            value = value | {"attachment": {"type": value["attachment"]["type"]}}
        return {key: scrub(item) for key, item in value.items() if key not in DROPPED}
    if not isinstance(value, str) or not re.search(r"\s", value) or json.dumps(value) in json.dumps(SCRIPTS):
        return value
    if value.startswith("<task-notification>"):
        kept = re.findall(r"<(?:task-id|tool-use-id|status)>.*", value)
        return "\n".join(["<task-notification>", *kept, REMOVED, "</task-notification>"])
    return value.partition("\n")[0] if value.startswith("API Error") else REMOVED


def clean(text, root):
    """The records in the text, as if claude had run in /scratch."""
    text = text.replace(str(root), "/scratch").replace(re.sub(r"[^A-Za-z0-9]", "-", str(root)), "-scratch")
    text = re.sub(r"/claude-\d+/", "/claude-1000/", text)
    return [scrub(json.loads(line)) for line in text.splitlines() if line]


def name_of(payload):
    name = re.sub(r"(?<=.)([A-Z])", r"_\1", payload["hook_event_name"]).lower()
    if name == "stop" and payload["background_tasks"]:
        return "stop_with_subagent"
    if payload.get("prompt", "").startswith("<task-notification>"):
        return "user_prompt_submit_notification"
    return "session_start_compact" if payload.get("source") == "compact" else name


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))


def main():
    netns.isolate()
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(SCRIPTS) as model:
        root = Path(folder).resolve()
        agent = Agent(root, model)
        try:
            session = play(agent, root / "payloads")
        finally:
            agent.close()
        payloads = clean((root / "payloads").read_text(), root)
    for name in ("session", "hooks"):
        shutil.rmtree(HERE / name, ignore_errors=True)
        (HERE / name).mkdir()
    for payload in reversed(payloads):  # the first of each kind stays
        (HERE / "hooks" / f"{name_of(payload)}.json").write_text(json.dumps(payload, indent=2) + "\n")
    transcript = min(session, key=lambda path: len(path.parts))
    for path, text in session.items():
        write_lines(HERE / "session" / path.relative_to(transcript.parent), clean(text, root))
    answers = [record for record in clean(session[transcript], root) if record["type"] == "assistant"]
    write_lines(HERE / "transcript_assistant_line.jsonl", answers[-1:])


if __name__ == "__main__":
    main()
