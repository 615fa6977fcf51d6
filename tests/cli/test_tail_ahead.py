"""One process parses while another masks, and they give the same events as one would."""

import itertools
import json
import os
import random
import signal
import subprocess
import sys

import psutil
import pytest

from tests.bench.corpus import _generated
from tests.support.agent import running, until
from wrapper.transcript.follow.stream import runs_between
from wrapper.transcript.parse.lines import lines_of

PASSWORD = "qT7vLm2XzR9kWp4NcB6yHs"
# Small reads and a small pipe, so that the parser has to wait for a blocked stdout.
SHARED = """
import os
from wrapper.base import forks
from wrapper.cli import main
from wrapper.transcript import stream
stream.READ_BYTES, forks.PIPE_BYTES = 3000, 4096
forks.usable_cores = lambda: int(os.environ["CORES"])
if os.environ.get("NO_FORK"):
    def fork(): raise BlockingIOError
    os.fork = fork
main()
"""


def result(uuid, text):
    message = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": text}]}
    return json.dumps({"type": "user", "uuid": uuid, "message": message}).encode() + b"\n"


@pytest.fixture(scope="module")
def transcript(tmp_path_factory):
    pick, lines = random.Random(1), list(itertools.islice(_generated(), 400))
    lines.insert(20, result("label", f"password: {PASSWORD}"))
    for number in range(30):
        lines.insert(pick.randrange(60, len(lines)), result(f"bare{number}", f"it was {PASSWORD}"))
        lines.insert(pick.randrange(60, len(lines)), pick.choice(lines[:20]))
        lines.insert(pick.randrange(60, len(lines)), pick.choice(lines[:20])[:50] + b"\n")
    path = tmp_path_factory.mktemp("large") / "session.jsonl"
    path.write_bytes(b"".join(lines).rstrip())
    return path


def start(transcript, cores, stdout=subprocess.PIPE, **env):
    command = [sys.executable, "-c", SHARED, "tail", transcript]
    env |= {"CORES": str(cores), "HOME": str(transcript.parent)}
    return subprocess.Popen(command, env=env, cwd=transcript.parent, stdout=stdout, stderr=subprocess.PIPE)


def printed(transcript, cores, **env):
    out, errors = (process := start(transcript, cores, **env)).communicate()
    assert (process.returncode, errors) == (0, b"") and PASSWORD.encode() not in out
    events = [json.loads(line) | {"time": ""} for line in out.splitlines()]
    assert [event.pop("seq") for event in events] == list(range(1, len(events) + 1))
    return events


def test_the_events_are_those_of_one_process(transcript):
    alone = printed(transcript, 1)
    assert len(alone) > 500 and printed(transcript, 2) == alone


def test_one_process_does_it_all_where_no_other_can_be_made(transcript):
    assert printed(transcript, 2, NO_FORK="1") == printed(transcript, 1)


@pytest.mark.parametrize("ending", ["reader leaves", signal.SIGKILL, signal.SIGTERM, "a helper is killed"])
def test_nothing_is_left_running_behind_a_blocked_stdout(transcript, ending):
    with start(transcript, 2) as process:
        process.stdout.readline()
        helpers = psutil.Process(process.pid).children()
        assert len(helpers) == 1
        if ending == "reader leaves":
            process.stdout.close()
            assert (process.wait(), process.stderr.read()) == (0, b"")
        elif ending == "a helper is killed":
            helpers[0].kill()
            assert b"has been killed" in process.communicate()[1] and process.returncode == 1
        else:
            process.send_signal(ending)
        until(lambda: not any(running(helper.pid) for helper in helpers))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_reported_once(transcript):
    with open("/dev/full", "wb") as full, start(transcript, 2, stdout=full) as process:
        assert process.communicate()[1] == b"ccw: cannot write to stdout: No space left on device\n"
        assert process.returncode == 1


def test_each_line_begins_in_exactly_one_range(tmp_path):
    pick = random.Random(2)
    for _ in range(200):
        data = bytes(pick.choices(b"ab\n", weights=(9, 9, pick.randrange(9)), k=pick.randrange(1, 60)))
        (path := tmp_path / "lines").write_bytes(data)
        size = pick.randrange(1, 12)
        with path.open("rb") as file:
            ranges = [runs_between(file.fileno(), at, at + size) for at in range(0, len(data), size)]
        assert lines_of(itertools.chain(*ranges)) == data.splitlines(keepends=True)
