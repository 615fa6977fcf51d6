"""The live policy, `ccw export FILE` and `ccw export NAME` let out the same prose."""

import json
import os
import random
import re
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.store.support import writing
from tests.transcript.made import assistant, call, line, result, run_tail, user
from wrapper.cli.commands.export import export
from wrapper.store.folder import SessionDir
from wrapper.store.history import Chunk


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Both commands learn the secrets of the repository that they run in.


TEXTS = [
    "Plain words.",
    "Before.\n```py\nx = 1\n```\nAfter.",
    "<system-reminder>Be brief.</system-reminder>\nThe prompt.",
    "<bash-stdout>out</bash-stdout>",
    "<div> is too wide",
    "[Request interrupted by user]",
    "",
]
MARKS = [
    *(
        {flag: value}
        for flag in ("isMeta", "isSidechain", "isCompactSummary")
        for value in (True, False, "yes")
    ),
    *({"toolUseResult": value} for value in ({"stdout": "x"}, "Error", None)),
    *({"origin": value} for value in ({"kind": "human"}, {"kind": "peer"}, {"kind": 1}, "peer")),
    {"sourceToolUseID": "t"},
    {"isApiErrorMessage": True},
    {"agentId": "a"},
    {"timestamp": 5},  # a wrong type, for the parser's lenient reading
]


def made_up(rng, number):
    def block():
        text = f"{rng.choice(TEXTS)} {number}" if rng.random() < 0.8 else rng.choice(TEXTS)
        others = [{"type": "thinking", "thinking": text}, {"type": "input_text", "text": text}, text]
        refused = f"The user doesn't want to proceed with this tool use. So the user said:\n{text}"
        refusal = result("t", refused, is_error=rng.random() < 0.8)
        return rng.choice(
            [*[{"type": "text", "text": text}] * 4, *others, call("t"), result("t", text), refusal]
        )

    content = [block() for _ in range(rng.randrange(1, 4))] if rng.random() < 0.8 else rng.choice(TEXTS)
    marks = {
        key: value for mark in rng.sample(MARKS, rng.choice([0, 0, 1, 2])) for key, value in mark.items()
    }
    kind = rng.choice(["user", "user", "assistant", "attachment"])
    if kind == "attachment":
        queued = {"type": "queued_command", "prompt": content, "commandMode": rng.choice(["prompt", "bash"])}
        fields = {"attachment": queued | marks} if rng.random() < 0.5 else {"attachment": queued} | marks
    else:
        fields = {"message": {"role": rng.choice([kind] * 9 + ["system"]), "content": content}} | marks
    whole = line(kind, f"u{number}", **fields)
    return rng.choice([whole] * 9 + [whole * 2, whole[:30] + whole, b"\0\0" + whole])


def exported_by_name(path, capfd):
    """Of a session whose journal has this transcript's events."""
    run_tail(path)
    # A session's events have its name, which also shows that they need no upgrade.
    lines = re.sub(rb'(?m)^(.{,120}?"seq":\d+,)', rb'\1"session":"shop",', capfd.readouterr().out.encode())
    with tempfile.TemporaryDirectory() as state:
        where = SessionDir(Path(state), "shop")
        with where.claimed(), writing(where.journal) as journal:
            where.write_card({"folder": "/repo"})
            journal.add_events(Chunk(1, lines.count(b"\n"), lines))
        done = CliRunner().invoke(export, ["shop", "--format", "json", "--state-dir", state])
    return json.loads(done.stdout)


def assert_same_prose(path, capfd):
    run_tail(path, "--stream-policy", "rationale")
    events = map(json.loads, capfd.readouterr().out.split("\n")[:-1])
    live = [(event.get("role", "assistant"), event["text"]) for event in events if "text" in event]
    turns = json.loads(CliRunner().invoke(export, [str(path), "--format", "json"]).stdout)["turns"]

    def paragraphs(said):
        return [(role, paragraph) for role, text in said for paragraph in text.split("\n\n")]

    assert paragraphs(live) == paragraphs((turn["role"], turn["text"]) for turn in turns), path
    assert exported_by_name(path, capfd)["turns"] == turns, path
    return len(live)


def test_on_made_up_records(tmp_path, capfd):
    rng, path = random.Random(1), tmp_path / "made.jsonl"
    path.write_bytes(b"".join(made_up(rng, number) for number in range(4000)))
    assert assert_same_prose(path, capfd) > 500


@pytest.mark.skipif(not os.environ.get("CCW_TEST_TRANSCRIPTS"), reason="CCW_TEST_TRANSCRIPTS is not set")
def test_on_real_transcripts(capfd):
    paths = sorted(Path(os.environ["CCW_TEST_TRANSCRIPTS"], "claude").rglob("*.jsonl"))
    assert sum(assert_same_prose(path, capfd) for path in paths)


def test_a_session_gives_the_words_at_a_refusal_and_one_turn_for_each_record(tmp_path, capfd):
    refused = "The user doesn't want to proceed with this tool use. So the user said:\nNot that file."
    blocks = {"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Now."}
    path = tmp_path / "made.jsonl"
    path.write_bytes(
        assistant("a", *blocks, call("t", "Edit", file_path="/repo/a.py"), timestamp="noon")
        + user("b", [result("t", refused, is_error=True)])
        + user("c", "[Request interrupted by user for tool use]")
    )
    assert exported_by_name(path, capfd) == {
        "turns": [{"role": "assistant", "text": "Hm.\n\nNow."}, {"role": "user", "text": "Not that file."}],
        "session_id": "s",
        "timestamp": "noon",
        "paths": ["a.py"],
        "stats": {
            "total_records": 3,
            "kept_turns": 2,
            "dropped_records": 1,
            "damaged_records": 0,
            "code_blocks_redacted": 0,
        },
    }
