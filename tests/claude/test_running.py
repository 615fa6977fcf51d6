"""claude's folder, the status files in it, and its version."""

import os
import subprocess
from types import SimpleNamespace

import pytest

from wrapper.base.errors import CcwError, SettingError
from wrapper.claude import version
from wrapper.claude.home import Home
from wrapper.claude.launch import open_elsewhere
from wrapper.claude.running import Running, all_running, read_status
from wrapper.claude.status import StatusFile


@pytest.fixture
def home(tmp_path):
    return Home({"HOME": str(tmp_path)})


@pytest.fixture
def status(put, tmp_path):
    """Describes this very process as a claude."""

    def write(**fields):
        said = {"pid": os.getpid(), "sessionId": "open", "cwd": str(tmp_path / "work"), "status": "idle"}
        return put(f".claude/sessions/{os.getpid()}.json", said | fields)

    return write


def test_only_the_variable_moves_the_answers_too():
    moved = Home({"HOME": "/h"}, "/moved")
    custom = Home({"HOME": "/h", "CLAUDE_CONFIG_DIR": "/c"})
    assert list(map(str, (moved.sessions, moved.answers))) == ["/moved/sessions", "/h/.claude.json"]
    assert list(map(str, (custom.config, custom.answers))) == ["/c", "/c/.claude.json"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("projects/p/a.jsonl", True),
        ("projects/p/a.json", False),
        ("a.jsonl", False),
        ("projects/../a.jsonl", False),
    ],
)
def test_a_transcript_lies_among_the_projects(home, name, expected):
    assert home.holds_transcript(home.config / name) is expected


def test_a_link_is_no_transcript(home, put):
    real = put(".claude/projects/p/a.jsonl", "")
    real.with_name("b.jsonl").symlink_to(real)
    assert (home.transcripts("a"), home.transcripts("b")) == ([real], [])


def test_a_status_file_is_read_whole(status):
    path = status(
        pid=7, procStart="9", version="2.1", cwd="/w", waitingFor="x", startedAt=1500, statusUpdatedAt=2500
    )
    assert read_status(path) == Running(7, "9", "2.1", "open", "/w", "idle", "x", 1.5, 2.5)


@pytest.mark.parametrize(
    ("said", "mode", "state"),
    [
        ("idle", "rest", "ready"),
        ("shell", "rest", "ready"),
        ("waiting", "dialog", "waiting"),
        ("new", "busy", "busy"),
        ("", "busy", "booting"),
    ],
)
def test_claudes_status_in_ccws_words(status, said, mode, state):
    found = read_status(status(status=said))
    assert (found.mode, found.state) == (mode, state)


@pytest.mark.parametrize("text", ['{"pid":', "[]", '{"pid": "x"}'])
def test_a_torn_status_file_is_none(put, text):
    assert read_status(put("1.json", text)) is None


def test_only_a_live_claude_with_a_sound_id_is_running(home, status):
    with subprocess.Popen(["true"]) as ended:
        ended.wait()
    for fields in ({"pid": ended.pid}, {"pid": 0}, {"sessionId": "../*"}):
        status(**fields)
        assert all_running(home) == []
    status()
    assert [claude.pid for claude in all_running(home)] == [os.getpid()]


@pytest.mark.skipif(not os.path.exists("/proc/self"), reason="only /proc says when a process began")
def test_a_pid_that_is_used_again_is_not_that_claude(home, status):
    status(procStart="1")
    assert all_running(home) == []


def test_a_status_is_news_once_and_only_from_this_launch(home, status):
    file = StatusFile(home, SimpleNamespace(pid=os.getpid(), started_at=10))
    status(startedAt=9000)
    assert file.poll() is None
    status(startedAt=11000, version="2.1", statusUpdatedAt=1)
    assert (file.poll().mode, file.poll(), file.version, file.pid) == ("rest", None, "2.1", os.getpid())
    status(startedAt=11000, statusUpdatedAt=2)
    assert file.poll().age > 1e9


@pytest.mark.parametrize(
    "arguments", ["-r open", "--resume=open", "--resume /p/open.jsonl", "-c", "--continue"]
)
def test_an_open_conversation_is_refused_unless_it_is_forked(home, status, put, tmp_path, arguments):
    status()
    put(".claude/projects/p/open.jsonl", "")
    with pytest.raises(
        SettingError, match=rf"open is open in another claude \(pid {os.getpid()}, in {tmp_path}/work"
    ):
        open_elsewhere.check_arguments(home, tmp_path / "work", arguments.split())
    open_elsewhere.check_arguments(home, tmp_path / "work", [*arguments.split(), "--fork-session"])


@pytest.mark.parametrize(
    ("folder", "arguments", "latest"),
    [
        ("work", "", "open"),
        ("work", "-r closed", "open"),
        ("work", "-r", "open"),
        ("other", "-c", "open"),
        ("work", "-c", "closed"),
    ],
)
def test_any_other_conversation_is_let_through(home, status, put, tmp_path, folder, arguments, latest):
    status()
    for name in ("open", "closed"):
        os.utime(put(f".claude/projects/p/{name}.jsonl", ""), (0, 2 if name == latest else 1))
    assert open_elsewhere.check_arguments(home, tmp_path / folder, arguments.split()) is None


def test_a_session_is_not_refused_for_its_own_claude(home, status):
    status()
    assert open_elsewhere.check_conversation(home, "open", own_pid=os.getpid()) is None


@pytest.mark.parametrize(
    ("release", "is_refused"),
    [("2.1.195", True), ("2.1.99", True), ("2.1.196", False), ("10.0.0", False), ("", False)],
)
def test_only_a_release_known_to_be_old_is_refused(release, is_refused):
    assert bool(version.objection(release)) is is_refused


def test_the_version_is_found_after_a_launchers_own_lines(put):
    binary = put("claude", "#!/bin/sh\necho 'node 1.2.3'; echo '2.1.300-beta (Claude Code)'")
    with pytest.raises(CcwError, match="cannot start"):
        version.stated_version(str(binary))
    binary.chmod(0o755)
    assert version.stated_version(str(binary)) == "2.1.300"
