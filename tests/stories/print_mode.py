"""The second judge: `claude -p` hears the same story, and ccw must give what it gives."""

import json
import subprocess

from tests.stories.evidence import tokens
from tests.stories.stage import CLAUDE_FLAGS, claude_variables, user_settings
from tests.stories.teller import MAIN, StoryModel, Teller
from wrapper.scripted import scratch

_USAGE_NAMES = ("inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")


def second_opinion(show, root):
    """The differences, or None if the story took another course: timing decides what is answered together."""
    log, results = _tell(show.story, root)
    ends = [e for e in show.events if e["action"] == "turn_end" and e["turn_id"] != show.clearing]
    if _course(log) != _course(show.log) or not (log and results):
        return None
    ours, theirs = ends[-1], results[-1]
    faults = []
    # `claude -p` reports success when a hook stops the work, and only the last part of a continued answer.
    if ours["stop_reason"] != "blocked" and (ours["stop_reason"] == "api_error") != theirs["is_error"]:
        faults.append(f"differs from -p: {ours['stop_reason']}, where is_error is {theirs['is_error']}")
    elif ours["state"] == "complete":
        is_continued = any(e.sent.reply.stop_reason == "max_tokens" for e in log)
        text = ours["final_text"][-len(theirs["result"]) :] if is_continued else ours["final_text"]
        if text != theirs["result"]:
            faults.append(f"differs from -p: {text!r}, not {theirs['result']!r}")
    # It also counts a broken stream of which the transcript has no trace.
    usage = ours.get("usage") if show.story.setup.once else show.session_usage
    total = tuple(sum(model[name] for model in theirs["modelUsage"].values()) for name in _USAGE_NAMES)
    if usage and all(e.sent.reply.cut is None for e in log) and tokens(usage) != total:
        faults.append(f"differs from -p: usage {tokens(usage)}, not {total}")
    return faults


def _course(log):
    return {e.step.name for e in log}, [e.step.name for e in log if e.thread == MAIN][-1:]


def _tell(story, root):
    with StoryModel() as model:
        env = scratch.prepare(root, model.url) | claude_variables(story.setup)
        teller = model.teller = Teller(story, root / "work")
        teller.open_gates(len(story.prompts))
        flags = ["--settings", json.dumps(user_settings()), "--output-format", "stream-json", "--verbose"]
        try:
            output = subprocess.run(
                [scratch.bundled_binary(), "-p", story.prompts[0].text, *flags, *CLAUDE_FLAGS],
                env=env,
                cwd=root / "work",
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=120,
            ).stdout
        finally:
            teller.close()
    (root / "output.jsonl").write_bytes(output)
    return teller.log, [line for line in map(json.loads, output.splitlines()) if line["type"] == "result"]
