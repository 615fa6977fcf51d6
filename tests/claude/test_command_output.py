"""Finding a command's file by its shell, with shells that are started as claude starts its own."""

import os
import shlex
import subprocess

import pytest

from wrapper.claude.command_output import Shell, shells_under


def script_of(command):
    return f"true && eval {shlex.quote(command)} < /dev/null && pwd -P >| /dev/null"


@pytest.fixture
def shell(tmp_path):
    file = tmp_path.resolve() / "tasks/b1.output"
    file.parent.mkdir()
    with file.open("wb") as stdout:
        process = subprocess.Popen(["sh", "-c", "read line"], stdin=subprocess.PIPE, stdout=stdout)
    with process:
        [found] = shells_under(os.getpid())
        yield found


def test_a_shell_is_found_by_its_stdout(shell, tmp_path):
    assert shell[:3] == ("b1", str(tmp_path.resolve() / "tasks/b1.output"), "sh -c read line")
    descriptor = shell.open_output()
    assert os.path.samestat(os.fstat(descriptor), os.stat(shell.path))
    os.close(descriptor)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_in_place_of_the_file_is_not_followed(shell, tmp_path, link):
    (tmp_path / "private").write_text("private")
    os.unlink(shell.path)
    link(tmp_path / "private", shell.path)
    assert shell.open_output() is None


def test_a_link_in_place_of_its_folder_is_not_followed(shell, tmp_path):
    (tmp_path / "tasks").rename(tmp_path / "moved")
    (tmp_path / "tasks").symlink_to("moved")
    assert shell.open_output() is None


@pytest.mark.parametrize("wrappings", range(4))
@pytest.mark.parametrize("command", ["yes", "echo 'it'\"'\"s | cat", "cat <<X\né $a\nX"])
def test_a_shell_runs_its_own_command_and_no_part_of_it(command, wrappings):
    script = script_of(command)
    for _ in range(wrappings):
        script = f"sh -c {shlex.quote(script)}"
    shell = Shell("b1", "", script, None)
    assert shell.runs(command)
    assert not any(shell.runs(other) for other in (command[:-1], command[1:], f"{command} 2"))
