import subprocess

from tests.support.agent import until
from wrapper.terminal import tree


def test_a_parent_is_asked_before_its_children(tmp_path):
    waits = 'trap "touch asked$0; exit" TERM; sleep 600 & touch up$0; wait'
    shells = [subprocess.Popen(["sh", "-c", waits, str(number)], cwd=tmp_path) for number in range(8)]
    until(lambda: len(list(tmp_path.glob("up*"))) == len(shells))
    tree.end(lambda: {process for shell in shells for process in tree.family(shell.pid)}, grace=30)
    for shell in shells:
        shell.wait()
    assert len(list(tmp_path.glob("asked*"))) == len(shells)
