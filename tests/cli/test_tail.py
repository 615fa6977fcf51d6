import json
import os
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.transcript.made import append, assistant, kinds, run_tail, user
from wrapper.base.errors import SettingError
from wrapper.scripted.model import USAGE

SECRET = "made-" + "up-value"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "wrapper", "tail", *map(str, arguments)]
        environment = {"HOME": str(tmp_path), "MY_TOKEN": SECRET}
        started.append(subprocess.Popen(command, env=environment, cwd=tmp_path, **PIPES))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def next_event(process):
    return json.loads(process.stdout.readline())


def test_prints_a_file_masked(start, tmp_path):
    append(path := tmp_path / "t.jsonl", user("1", SECRET) + assistant("2", stop="end_turn")[:-1])
    out, errors = (process := start(path)).communicate()
    events = [json.loads(line) for line in out.splitlines()]
    assert (process.returncode, errors, kinds(events)) == (0, b"", ["text", "text", "message_end"])
    assert (events[0]["text"], events[0]["turn_id"]) == ("[REDACTED:MY_TOKEN]", "")


def test_a_pipe_is_printed_as_it_arrives(start):
    process = start("-")
    process.stdin.write(assistant("1", stop="end_turn"))
    process.stdin.flush()
    assert kinds([next_event(process), next_event(process)]) == ["text", "message_end"]
    process.stdin.close()
    assert process.wait() == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_follow_waits_for_the_file_and_ends_on_a_signal(start, tmp_path, number):
    process = start(path := tmp_path / "t.jsonl", "--follow")
    assert b"does not exist yet" in process.stderr.readline()
    append(path, assistant("1", stop="end_turn"))
    assert next_event(process)["text"] == "1"
    process.send_signal(number)
    assert next_event(process)["stream_type"] == "message_end"
    assert (process.wait(), process.stderr.read()) == (0, b"")


@pytest.mark.parametrize("follow", [[], ["--follow"]])
def test_a_closed_pipe_ends_it_quietly(start, tmp_path, follow):
    append(path := tmp_path / "t.jsonl", user("1", "x" * 10**6))
    process = start(path, *follow)
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (0, b"")


def test_a_blocked_pipe_does_not_keep_it_alive(start, tmp_path):
    append(path := tmp_path / "t.jsonl", user("1", "x" * 10**6))
    process = start(path, "--follow")
    process.stdout.read(1)
    process.terminate()
    assert process.wait() == 0


@pytest.mark.parametrize(
    ("name", "cause"),
    [("none", "No such file"), (".", "directory"), ("wide", "UTF-16"), ("/dev/fd/3", "cannot read")],
)
def test_what_cannot_be_read_gets_one_line(start, tmp_path, name, cause):
    (tmp_path / "wide").write_text(user("1").decode(), encoding="utf-16")
    out, errors = (process := start(name)).communicate()
    [message] = errors.decode().splitlines()
    assert (process.returncode, out, cause in message) == (2, b"", True)


def count_independently(path):
    counts, seen, ended = Counter(), set(), set()
    for record in map(json.loads, filter(bytes.strip, path.read_bytes().split(b"\n"))):
        if record.get("uuid") and record["uuid"] in seen:
            continue
        seen.add(record.get("uuid"))
        if record["type"] in ("user", "assistant"):
            message = record["message"]
            content = message["content"]
            counts.update(["text"] if isinstance(content, str) else [block["type"] for block in content])
            if record["type"] == "assistant":
                ended.add(message["id"])
        else:
            queued = record.get("attachment", {}).get("type") == "queued_command"
            counts["text" if queued else record["type"]] += 1
    return counts + Counter(message_end=len(ended))


def totals(usages):
    return sum((Counter({name: usage.get(name) or 0 for name in USAGE}) for usage in usages), Counter())


def billed(path):
    records = map(json.loads, filter(bytes.strip, path.read_bytes().split(b"\n")))
    messages = [record["message"] for record in records if record["type"] == "assistant"]
    return totals({message["id"]: message["usage"] for message in messages}.values())


@pytest.mark.parametrize("follow", [[], ["-f"]])
@pytest.mark.parametrize(
    ("record", "agent"),
    [
        ({"type": "session_meta", "payload": {"id": "c"}}, "Codex"),
        ({"id": "c", "instructions": None}, "Codex"),
        ({"role": "user", "message": {"content": "Hello"}}, "Cursor"),
    ],
)
def test_another_agents_transcript_is_refused_by_name(tmp_path, record, agent, follow, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    append(path := tmp_path / "t.jsonl", b"\xef\xbb\xbf\r\n" + json.dumps(record).encode() + b"\r\n")
    with pytest.raises(SettingError, match=f"{agent} transcript.*ccw export"):
        run_tail(path, *follow)


@pytest.mark.skipif(not os.environ.get("CCW_TEST_TRANSCRIPTS"), reason="CCW_TEST_TRANSCRIPTS is not set")
def test_every_block_of_real_transcripts(capfdbinary):
    paths = sorted(Path(os.environ["CCW_TEST_TRANSCRIPTS"], "claude").rglob("*.jsonl"))
    assert paths
    for path in paths:
        run_tail(path, "--log-level", "debug")
        events = [json.loads(line) for line in capfdbinary.readouterr().out.splitlines()]
        assert Counter(kinds(events)) == count_independently(path), path
        assert totals(event["usage"] for event in events if "usage" in event) == billed(path), path
        last = {(event["transcript_uuid"]): kind for event, kind in zip(events, kinds(events), strict=True)}
        assert all(last[event["transcript_uuid"]] == "message_end" for event in events if "usage" in event)
