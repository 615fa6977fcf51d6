import json

import pytest

from wrapper.rationale import PathHarvest, session_paths
from wrapper.rationale.paths import MAX_NAMED_PATHS
from wrapper.repofiles import exists_under


def claude(tool_input):
    return {
        "type": "assistant",
        "message": {"content": [{"type": "tool_use", "name": "T", "input": tool_input}]},
    }


def cursor(tool_input):
    return {"role": "assistant", "message": claude(tool_input)["message"]}


def old_codex(tool_input):
    return {"type": "function_call", "name": "shell", "arguments": json.dumps(tool_input)}


def codex(tool_input):
    return {"type": "response_item", "payload": old_codex(tool_input)}


FORMATS = (claude, cursor, codex, old_codex)
INSIDE = ["a/b.py", "./a/b.py", "/repo/a/b.py", "/repo//a/./b.py", "a/c/../b.py", "/repo/c/../a/b.py"]
OUTSIDE = [
    *("/repo-other/a.py", "/etc/a.py", "/repo/../a.py", "../a.py", "../repo/a.py", "a/../../a.py", "~/a.py"),
    *("~me/a.py", "$HOME/a.py", "C:\\repo\\a.py", "C:/repo/a.py", "\\\\host\\share\\a.py", "//repo/a.py"),
    *("a\\..\\..\\a.py", "https://example.com/a.py", "/repo", ".", "..", "", "a\0.py", "a" * 2000 + ".py"),
]


def anything(_path):
    return True


@pytest.mark.parametrize(
    ("given", "expected"),
    [(p, ["a/b.py"]) for p in INSIDE] + [(p, []) for p in OUTSIDE],
    ids=lambda v: ascii(v)[:30],
)
def test_each_path_in_each_place(given, expected):
    inputs = [{field: given} for field in ("file_path", "path", "notebook_path", "cwd")]
    inputs += [
        {"command": f"cat {given}|wc"},
        {"cmd": f"cat '{given}'"},
        {"command": ["sh", "-c", f"cat {given}"]},
    ]
    for record in FORMATS:
        for tool_input in inputs:
            assert session_paths([record(tool_input)], "/repo/", exists=anything) == expected, tool_input


def test_without_a_root_or_a_predicate_only_relative_fields_count():
    inputs = [{"path": "/repo/a.py"}, {"path": "z"}, {"path": "b"}, {"path": "b"}, {"command": "cat c.py"}]
    assert session_paths(map(claude, inputs)) == ["b", "z"]


def test_other_fields_and_content_are_never_read():
    inputs = [
        {"content": "a.py", "pattern": "b.py", "path": ["c.py"], "command": 5},
        {"path": "x = 1\ny = 2"},
    ]
    assert session_paths(map(claude, inputs), "/repo", exists=anything) == []


def test_a_shell_word_must_look_like_a_source_file_and_exist():
    command = f"cat ok.py gone.py key.pem .git/a.py web/node_modules/a.js {'a' * 198}.py --out=b.md"
    found = session_paths([claude({"command": command})], exists=lambda path: path != "gone.py")
    assert found == ["b.md", "ok.py"]


def test_shell_words_are_relative_to_the_working_folder():
    records = [
        codex({"cmd": "cat a.py", "workdir": "/repo/src"}),
        codex({"cmd": "cat b.py", "workdir": "/etc"}),
    ]
    assert session_paths(records, "/repo", exists=anything) == ["src/a.py"]


def test_cursor_calls_the_working_folder_cwd():
    records = [claude({"command": "cat a.py", "cwd": "/repo/src"})]
    assert session_paths(records, "/repo", exists=anything) == ["src", "src/a.py"]


def test_patch_headers_name_files():
    patch = (
        "*** Begin Patch\n*** Update File: /repo/a.py\n*** Move to: b.py\n+*** Add File: c.py\n*** End Patch"
    )
    record = {"type": "custom_tool_call", "name": "apply_patch", "input": patch}
    assert session_paths([record], "/repo") == ["a.py", "b.py"]


def test_the_harvest_is_bounded():
    harvest = PathHarvest("/repo", exists=anything)
    harvest.add("Bash", {"command": " ".join(f"{n:03}.py {n:03}.py" for n in range(300))})
    assert harvest.paths() == [f"{n:03}.py" for n in range(200)]
    for n in range(MAX_NAMED_PATHS + 5):
        harvest.add("Read", {"file_path": f"f{n}"})
    assert len(harvest.paths()) == 200 + MAX_NAMED_PATHS


def test_the_disk_is_asked_after_the_command_and_only_inside_the_root(tmp_path):
    root = tmp_path / "repo"
    (root / "folder.py").mkdir(parents=True)
    (tmp_path / "outside.py").touch()
    (root / "out").symlink_to(tmp_path)
    (root / "loop.py").symlink_to("loop.py")
    exists = exists_under(root)
    harvest = PathHarvest(root, exists=exists)
    harvest.add("Bash", {"command": "touch new.py out/outside.py loop.py folder.py"})
    (root / "new.py").touch()
    assert harvest.paths() == ["new.py"]
    assert not any(map(exists, ["../outside.py", str(tmp_path / "outside.py"), "a\0", "a" * 5000]))
