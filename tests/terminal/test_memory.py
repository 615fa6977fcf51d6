import subprocess
import sys

import pytest

from wrapper.terminal.memory import DIE_FIRST, MemoryKills


@pytest.mark.parametrize(
    ("membership", "counter"),
    [
        ("0::/\n", "memory.events"),
        ("0::/user.slice/app\n", "user.slice/app/memory.events"),
        ("4:memory:/pod/ccw\n0::/\n", "memory/pod/ccw/memory.oom_control"),
        ("4:memory:/seen/from/outside\n", "memory/memory.oom_control"),
    ],
)
def test_each_kill_since_the_start_is_counted_once(membership, counter, tmp_path):
    file = tmp_path / "sys/fs/cgroup" / counter
    for path, text in (
        (tmp_path / "proc/self/cgroup", membership),
        (file, "oom_kill_disable 0\noom_kill 3\n"),
    ):
        path.parent.mkdir(parents=True)
        path.write_text(text)
    kills = MemoryKills(tmp_path)
    file.write_text("oom_kill_disable 0\noom_kill 5\n")
    assert (kills.new(), kills.new()) == (2, 0)


def test_without_cgroups_nothing_is_counted(tmp_path):
    assert MemoryKills(tmp_path).new() == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has this score")
def test_a_marked_shells_commands_are_killed_first():
    assert subprocess.check_output(["sh", "-c", f"{DIE_FIRST}; cat /proc/self/oom_score_adj"]) == b"1000\n"
