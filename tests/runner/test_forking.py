import contextlib
import json
import shutil
from pathlib import Path

import pytest

from tests.support.commands import git
from tests.support.turns_in_git import Played, files_in, sh
from wrapper.base.clock import timestamp
from wrapper.base.errors import CcwError, SettingError
from wrapper.cli.commands import start
from wrapper.config.settings import Settings
from wrapper.runner import forking
from wrapper.store.folder import SessionDir
from wrapper.store.journal import Journal
from wrapper.store.turn_rows import TurnRow
from wrapper.transcript.forking import Bookmark


class Source:
    """The session `played`, whose turns leave what a real one's would."""

    def __init__(self, desk, *arguments):
        desk.ccw("start", "played", *arguments)
        self.folder = desk.folder
        self.played = Played(self.folder, desk.state)
        self.where = self.played.where
        self.transcript = desk.root / "home/.claude/projects/-source/first.jsonl"
        self.transcript.parent.mkdir(parents=True)

    def turn(self, script, mode="default"):
        self.played.begin()
        sh(self.folder, script)
        number = self.played.number
        with self.transcript.open("a") as file:
            print(json.dumps({"type": "user", "uuid": f"record-{number}"}), file=file)
        self.played.end(Bookmark(str(self.transcript), f"record-{number}", timestamp()), mode)
        body = json.dumps({"startedAt": timestamp(), "completedAt": timestamp()}).encode()
        with contextlib.closing(Journal(self.where.journal, Settings())) as journal:
            journal.put_turn(TurnRow(number, f"{number:08}-turn", ended=True, body=body))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


@pytest.fixture
def source(desk):
    flags = (
        "--worktree",
        "--max-cost-usd",
        "2",
        "--http-addr",
        "127.0.0.1:8123",
        "--setup",
        "cat app > built || true",
    )
    source = Source(desk, *flags, "--", "--disallowedTools", "WebFetch")
    source.turn("echo one > app; git add app; git commit -qm One")
    source.turn("echo two > app")
    return source


def card(desk):
    return SessionDir(desk.state, "b").read_card()


def conversation(desk):
    return [json.loads(line)["uuid"] for line in Path(card(desk)["transcript"]).read_text().splitlines()]


def everything(desk):
    files = {path: content for path, content in files_in(desk.root).items() if "journal.sqlite-" not in path}
    return files, git(desk.repo, "for-each-ref"), git(desk.repo, "worktree", "list")


@pytest.mark.parametrize(
    ("given", "text", "records"),
    [
        ("played@1", "one\n", ["record-1"]),
        ("played@00000001", "one\n", ["record-1"]),
        ("played@last", "two\n", ["record-1", "record-2"]),
        ("played", "two\n", ["record-1", "record-2"]),
    ],
)
def test_the_turn_chooses_the_files_and_the_conversation(desk, source, given, text, records):
    source.played.begin()  # A turn that still runs is not the last.
    sh(source.folder, "echo three > app")
    desk.ccw("start", "b", "--from", given)
    assert ((desk.folder / "app").read_text(), conversation(desk)) == (text, records)


def test_it_has_a_branch_of_its_own_and_the_sources_base(desk, source):
    git(desk.repo, "switch", "-qc", "elsewhere")
    desk.ccw("start", "b", "--from", "played")
    assert git(desk.folder, "log", "--format=%s%d", "-1") == "One (HEAD -> ccw/b, ccw/played)"
    assert SessionDir(desk.state, "b").read_recipe()["base"] == "main"


def test_it_is_furnished_and_then_set_up_on_the_turns_files(desk, source):
    sh(desk.repo, "echo .env > .worktreeinclude; echo A=1 > .env")
    desk.ccw("start", "b", "--from", "played")
    assert [(desk.folder / name).read_text() for name in (".env", "built")] == ["A=1\n", "two\n"]


def test_it_inherits_arguments_and_protection_but_no_port(desk, source):
    desk.ccw("start", "b", "--from", "played")
    settings, _, arguments = desk.launches[-1]
    assert (arguments, settings.max_cost_usd, settings.http_addr) == (
        ["--disallowedTools", "WebFetch"],
        2,
        None,
    )


def test_it_can_mask_what_only_the_source_knew(desk, source):
    source.where.write_fingerprints({"salt": "00"})
    desk.ccw("start", "b", "--from", "played")
    assert SessionDir(desk.state, "b").read_fingerprints() == {"salt": "00"}


@pytest.mark.parametrize(
    ("then", "now", "given", "mode"),
    [
        ("plan", "acceptEdits", [], "plan"),
        ("acceptEdits", "default", [], "default"),
        ("default", "", ["--", "--model", "opus"], "default"),
        ("plan", "plan", ["--", "--permission-mode", "acceptEdits"], ""),
    ],
)
def test_its_mode_is_no_looser_unless_one_is_chosen(desk, source, then, now, given, mode):
    source.turn("true", then)
    source.where.write_card({"permission_mode": now})
    desk.ccw("start", "b", "--from", "played", *given)
    assert card(desk)["permission_mode"] == mode


def test_a_source_in_a_folder_of_the_main_checkout(desk, monkeypatch):
    (desk.repo / "web").mkdir()
    monkeypatch.chdir(desk.repo / "web")
    Source(desk).turn("echo one > page")
    monkeypatch.chdir(desk.root)
    desk.ccw("start", "b", "--from", "played")
    assert (desk.folder, (desk.folder / "page").read_text()) == (desk.state / ".worktrees/b/web", "one\n")


def test_a_source_whose_worktree_and_transcript_have_gone_elsewhere(desk, source):
    shutil.rmtree(source.folder)
    source.transcript.parent.rename(source.transcript.parent.with_name("-moved"))
    desk.ccw("start", "b", "--from", "played")
    assert ((desk.folder / "app").read_text(), len(conversation(desk))) == ("two\n", 2)


def test_a_second_start_keeps_its_work(desk, source):
    desk.ccw("start", "b", "--from", "played")
    (desk.folder / "app").write_text("own\n")
    desk.ccw("start", "b")
    assert (desk.folder / "app").read_text() == "own\n"


@pytest.mark.parametrize(
    ("arguments", "error", "reason"),
    [
        ("b --from nobody", SettingError, "no session named 'nobody'"),
        ("b --from played@", SettingError, "give NAME, NAME@TURN or claude:PID"),
        ("b --from played@x", SettingError, "a turn is given by its number"),
        ("b --from played@9", CcwError, "those that have are 1 to 3"),
        ("b --from played@3", CcwError, "turn 3 has not ended"),
        ("b --from claude:1", SettingError, "no plain claude is running"),
        ("b --from claude:1@2", SettingError, "no snapshots of a plain claude"),
        ("played --from played", SettingError, "needs a new name"),
        ("--from played", SettingError, "needs a NAME"),
        ("b --from played --fresh", SettingError, "--fresh cannot be used"),
        ("b --from played --worktree --base main", SettingError, "--base cannot be used"),
        ("b --from played -- --continue", SettingError, "cannot choose one"),
        ("b --from played --setup false", CcwError, "the set-up command"),
        ("b --from played -- --settings missing.json", SettingError, "missing.json"),
    ],
)
def test_a_refusal_names_its_reason_and_leaves_nothing(desk, source, arguments, error, reason):
    source.played.begin()
    before = everything(desk)
    with pytest.raises(error, match=reason):
        desk.ccw("start", *arguments.split())
    assert everything(desk) == before


def test_a_lost_transcript_is_refused(desk, source):
    source.transcript.unlink()
    with pytest.raises(CcwError, match=r"cannot start from played: claude's transcript .* is gone"):
        desk.ccw("start", "b", "--from", "played")


def test_a_claude_that_fails_leaves_not_even_a_branch_of_dropped_commits(desk, source, monkeypatch):
    def fail(*_):
        raise CcwError("b did not start")

    source.turn("git reset -q --hard main")
    before = everything(desk)
    monkeypatch.setattr(start, "_await_boot", fail)
    with pytest.raises(CcwError, match="did not start"):
        desk.ccw("start", "b", "--from", "played@1")
    assert everything(desk) == before


def test_a_copy_that_was_killed_does_not_pass_for_a_whole_one(desk, source, monkeypatch):
    def killed(_):
        raise MemoryError

    monkeypatch.setattr(forking.Replica, "make", killed)
    with pytest.raises(MemoryError):
        desk.ccw("start", "b", "--from", "played")
    with pytest.raises(CcwError, match="was cut short"):
        desk.ccw("start", "b")
    desk.ccw("rm", "b")
    assert git(desk.repo, "branch", "--list", "ccw/b") == ""
