"""Each case runs in a process of its own, which adopts orphans as ccw does."""

import subprocess
import sys
import textwrap

PROGRAM = """
import functools, os, subprocess, anyio, psutil
from wrapper.terminal import reaper
from wrapper.terminal.child import Child
from wrapper.terminal.cleanup_guard import Keeper

async def until(condition):
    while not condition():
        await anyio.sleep(0.01)

def children():
    return {{process.pid for process in psutil.Process().children()}} - {{keeper.pid}}

async def main():
    child = Child(["/bin/sh", "-c", {claude!r}], os.environ)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(reaper.reap, child, lambda: None)
{body}
        tasks.cancel_scope.cancel()

keeper = Keeper()
try:
    anyio.run(main)
finally:
    keeper.close()
assert not psutil.Process().children()
"""


def run(claude, body):
    program = PROGRAM.format(claude=claude, body=textwrap.indent(textwrap.dedent(body), " " * 8))
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)


def test_ccws_own_subprocesses_keep_their_exit_status():
    body = """
    # The second closes its output long after its exit, so `run` is late to ask for the status.
    for command in ["exit 3"] * 20 + ["sleep 0.3 & exit 3"]:
        in_thread = functools.partial(subprocess.run, command, shell=True, capture_output=True)
        assert (await anyio.to_thread.run_sync(in_thread)).returncode == 3
        assert (await anyio.run_process(command, check=False)).returncode == 3
    """
    run("sleep 600", body)


def test_no_orphan_stays_a_zombie_whoever_left_it():
    body = """
    reaper.UNCLAIMED_SECONDS = 0.5
    await anyio.run_process("sleep 0.1 &")
    await until(lambda: child.exit_code is not None and not children())
    assert child.exit_code == 7
    """
    run("(sleep 0.1 &); (setsid sleep 0.1 &); exit 7", body)


def test_the_sweep_after_a_crash_spares_ccws_own_subprocesses():
    body = """
    own = subprocess.Popen(["sleep", "600"])
    await anyio.to_thread.run_sync(keeper.sweep, 1)
    await until(lambda: children() == {own.pid})
    assert own.poll() is None
    """
    run("setsid sleep 600 & wait", body)
