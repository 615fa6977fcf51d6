"""A patch is exact or refused, and a masked diff does not apply."""

import os
import random
import shutil

import pytest

from tests.support.turns_in_git import apply, files_in, sh
from wrapper.base.errors import CcwError
from wrapper.workspace import review

TOKEN = "ghp_" + "mK9vQ2xR7pLs4Tn8Zc5Hw1Jd6Fb3Ya0EuGi2"
KEY_LINES = [f"{n:02}" + "mK9vQ2xR7pLs4Tn8" * 3 + "Zc5Hw1Jd6Fb3Ya" for n in range(20)]
KEY = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *KEY_LINES, "-----END " + "PRIVATE KEY-----\n"])

NAMES = [
    "a",
    "b",
    "two words",
    " edge ",
    "é",
    'q"uote',
    "back\\slash",
    "new\nline",
    "t\tab",
    "-x",
    "*",
    ":(top)",
]
LINES = [
    b"one\n",
    b"two\r\n",
    b"\n",
    b"caf\xe9\n",
    b"diff --git a/x b/x\n",
    b"@@ -1 +1 @@ x\n",
    b"-- \n",
    b"end",
]


def change_at_random(root, chance):
    existing = sorted(files_in(root))
    old = root / chance.choice(existing) if existing else None
    kind = chance.choice(["text", "text", "binary", "link", "edit", "edit", "remove", "rename", "mode"])
    if old and kind == "remove":
        old.unlink()
    elif old and kind in ("edit", "mode") and not old.is_symlink():
        content = old.read_bytes()
        at = chance.randint(0, len(content))
        if kind == "edit":
            old.write_bytes(content[:at] + chance.choice(LINES) + content[at + chance.randint(0, 9) :])
        else:
            old.chmod(old.stat().st_mode ^ 0o111)
    else:
        moving = old.rename(root.parent / "moving") if old and kind == "rename" else None
        new = make_room(root, chance.choices(NAMES, k=chance.randint(1, 2)))
        if moving:
            moving.rename(new)
        elif kind == "link":
            new.symlink_to(chance.choice(["README", ".", "..", "/nowhere", "odd\n name "]))
        elif kind == "binary":
            new.write_bytes(b"\0" + chance.randbytes(chance.randint(0, 300)))
        else:
            new.write_bytes(b"".join(chance.choices(LINES, k=chance.randint(0, 30))))


def make_room(root, parts):
    """A folder can take a file's place, and a file a folder's."""
    path = root
    for part in parts:
        path.mkdir(exist_ok=True)
        path /= part
        if path.is_symlink() or path.is_file():
            path.unlink()
    shutil.rmtree(path, ignore_errors=True)
    return path


@pytest.mark.parametrize("seed", range(int(os.environ.get("CCW_TEST_SEEDS", "6"))))
def test_a_patch_turns_the_old_files_into_the_new(project, tmp_path, play, seed):
    chance = random.Random(seed)
    first = shutil.copytree(project, tmp_path / "first")
    session = play()
    for number in range(1, 5):
        before = shutil.copytree(project, tmp_path / f"before {number}", symlinks=True)
        session.begin()
        for _ in range(chance.randint(1, 12)):
            change_at_random(project, chance)
        sh(project, chance.choice(["true", "git add -A", "git add -A; git commit --allow-empty -m Turn"]))
        session.end()
        assert apply(session.patch("last"), before) == ""
        assert files_in(before) == files_in(project)
        assert len(session.diff("last").files) == len(session.files)
    assert apply(session.patch(), first) == ""
    assert files_in(first) == files_in(project)


@pytest.mark.parametrize(
    ("before", "script", "place"),
    [
        ("true", f"printf 'a\\nb {TOKEN}\\n' > app.py", "app.py:2"),
        (f"printf 'a\\n{TOKEN}\\n' > app.py", "rm app.py", "app.py:2"),
        (f"printf 'a\\n{TOKEN}\\n' > app.py", "echo b >> app.py", "app.py:2"),
        ("true", f"printf '\\0 {TOKEN} ' > app.bin", "app.bin:1"),
        (f"echo {TOKEN} > app.py; echo '* -diff' > .gitattributes", "echo b >> app.py", "app.py:1"),
        ("true", f"ln -s {TOKEN} link", "link:1"),
        ("true", f"touch {TOKEN}", "a file's name"),
    ],
    ids=["added", "removed", "context", "binary", "attribute", "link", "name"],
)
def test_a_secret_refuses_the_patch_and_is_masked_in_the_diff(project, tmp_path, play, before, script, place):
    sh(project, before)
    copy = shutil.copytree(project, tmp_path / "copy")
    session = play()
    session.turn(script)
    with pytest.raises(CcwError) as refusal:
        session.patch()
    assert f"the patch holds a secret: {place} (" in str(refusal.value)
    assert TOKEN not in str(refusal.value) + session.text() + session.text(stat=True) + repr(session.diff())
    assert apply(session.text().encode(), copy) != ""
    assert apply(session.patch(allow_secrets=True), copy) == ""
    assert files_in(copy) == files_in(project)


@pytest.mark.parametrize(
    "script", ["mv link moved; mkdir link; echo a > link/a", "mkdir 'a '; touch 'a /empty'"]
)
def test_a_patch_avoids_what_git_apply_cannot_read(project, tmp_path, play, script):
    sh(project, "ln -s README link")
    copy = shutil.copytree(project, tmp_path / "copy", symlinks=True)
    session = play()
    session.turn(script)
    assert apply(session.patch(), copy) == ""
    assert files_in(copy) == files_in(project)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("rm self; mkdir self; echo a > self/a", "in place of the looping link self"),
        ("rm ping; mkdir ping; echo a > ping/a", "in place of the looping link ping"),
        (f"mkdir git~1; echo a > git~1/{TOKEN}", r"invalid path '\S*REDACTED"),
    ],
)
def test_a_patch_that_git_apply_would_reject_is_refused(project, play, script, cause):
    sh(project, "ln -s self self; ln -s ping pong; ln -s pong ping")
    session = play()
    session.turn(script)
    with pytest.raises(CcwError, match=f"no patch can be exact, since .*{cause}"):
        session.patch(allow_secrets=True)


@pytest.mark.parametrize(
    ("check", "second_try", "changes"),
    [
        ("echo 1 > report", "echo 2 > report", ["added a +1 -0", "added report +1 -0"]),
        ("echo 1 > report", "rm report", ["added a +1 -0"]),
        ("echo check >> lines", "git checkout lines", ["added a +1 -0"]),
        (
            "(seq 9; echo ten) > lines",
            "(seq 7; echo x; echo 9; echo ten) > lines",
            ["added a +1 -0", "modified lines +1 -1"],
        ),
    ],
    ids=["rewritten", "deleted", "undone", "nearby"],
)
def test_a_patch_applies_without_what_the_check_wrote(project, tmp_path, play, check, second_try, changes):
    copy = shutil.copytree(project, tmp_path / "copy")
    session = play()
    session.turn("echo a > a")
    sh(project, check)
    session.recorder.work(1, project)
    sh(project, second_try)
    assert session.end() == changes
    assert session.patch() == session.patch("1")
    assert apply(session.patch(), copy) == ""
    assert (copy / "lines").read_text().endswith("\n9\n10\n")


def test_a_patch_removes_a_file_that_git_is_told_to_forget(play):
    changes = play().turn("git rm --cached lines; echo lines > .gitignore")
    assert changes == ["added .gitignore +1 -0", "deleted lines +0 -10"]


def test_a_secret_that_the_patch_does_not_show_refuses_nothing(project, play):
    sh(project, f"(echo token {TOKEN}; seq 20) > app.py; echo {TOKEN} > moved")
    session = play()
    session.turn("echo 21 >> app.py; mv moved away")
    assert TOKEN.encode() not in session.patch()


def test_a_files_name_can_make_a_bare_value_a_secret(play):
    session = play()
    session.turn("echo Tr0ub4dor-horse9 > db_password.txt")
    assert "Tr0ub4dor" not in session.text()
    with pytest.raises(CcwError, match=r"db_password\.txt:1 "):
        session.patch()


def test_a_value_that_one_file_gives_away_is_masked_in_every_other(play):
    session = play()
    session.turn("echo meadowlark7734 | tee a > z; echo DB_PASSWORD=meadowlark7734 > m")
    assert "meadowlark" not in session.text()
    with pytest.raises(CcwError, match=r"a:1 .*m:1 .*z:1 "):
        session.patch()


def test_no_line_of_a_key_shows_when_its_middle_changes(project, play):
    (project / "key.pem").write_text(KEY)
    session = play()
    session.begin()
    (project / "key.pem").write_text(KEY.replace(KEY_LINES[10], KEY_LINES[10][::-1]))
    session.end()
    assert [line[:10] for line in session.lines()] == ["-[REDACTED", "+[REDACTED"]
    assert "mK9vQ2" not in session.text()
    with pytest.raises(CcwError, match=r"a secret: key\.pem:9 "):
        session.patch()


def test_past_the_limit_the_files_are_still_listed(play, monkeypatch):
    monkeypatch.setattr(review, "MAX_BYTES", 100)
    session = play()
    session.turn("seq 100 > long")
    diff = session.diff()
    assert (diff.truncated, diff.added, diff.files[0].path, diff.files[0].hunks) == (True, 100, "long", "")
    assert " long | 100 " in session.text(stat=True)
    with pytest.raises(CcwError, match="--stat lists them"):
        session.text()


def test_a_large_files_lines_are_not_shown(play, monkeypatch):
    monkeypatch.setattr(review, "MAX_FILE_BYTES", 100)
    session = play()
    session.turn(f"(seq 100; echo {TOKEN}) > long")
    [file] = session.diff().files
    assert (file.large, file.binary, file.added, file.hunks) == (True, False, 101, "")


def test_a_value_that_only_looks_random_is_masked_and_refuses_nothing(play):
    value = "q8Zr2LmX7vTn4KpW9sYb3HdF"
    session = play()
    session.turn(f"echo 'see {value} there' > notes")
    assert session.lines() == ["+see [REDACTED:random] there"]
    assert value.encode() in session.patch()
