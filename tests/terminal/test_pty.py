import os

import anyio
import pytest

from tests.support.agent import until
from wrapper.terminal.child import COLUMNS, ROWS, Child
from wrapper.terminal.pty import Terminal


@pytest.mark.anyio
async def test_a_child_gets_its_size_and_all_its_input_and_its_status_is_kept():
    script = "stty raw -echo; echo ready; head -c 100000 | wc -c; stty size; exit 7"
    child, seen = Child(["/bin/sh", "-c", script], os.environ), bytearray()
    terminal = Terminal(child, seen.extend)
    terminal.resize(10, 50)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(terminal.drain)
        while b"ready" not in seen:
            await anyio.sleep(0.01)
        await terminal.write(b"x" * 100_000)
    terminal.close()
    until(lambda: child.reap() or child.exit_code is not None)
    assert (seen.decode().split(), child.exit_code) == (["ready", "100000", "10", "50"], 7)


def terminal_for(script, *, is_watched=False):
    return Terminal(Child(["/bin/sh", "-c", script], os.environ), lambda _: is_watched)


def wait_for_exit(terminal):
    until(lambda: terminal.child.reap() or terminal.child.exit_code is not None)


@pytest.mark.anyio
async def test_the_screen_follows_the_size_and_has_the_last_words_that_nobody_read():
    terminal = terminal_for("printf 'gone\\nabcdefgh'")
    terminal.resize(2, 5)
    wait_for_exit(terminal)
    terminal.close()
    assert terminal.screen.text() == "abcde\nfgh"


@pytest.mark.anyio
@pytest.mark.parametrize(("is_watched", "heard"), [(False, "[?62c."), (True, ".")])
async def test_a_query_is_answered_unless_a_real_terminal_will(is_watched, heard):
    script = r"stty -echo; printf '\033[c'; read line; echo $line | tr -d '\033'"
    terminal = terminal_for(script, is_watched=is_watched)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(terminal.drain)
        while b"\x1b[c" not in terminal.screen.output:
            await anyio.sleep(0.01)
        await terminal.write(b".\n")
    terminal.close()
    wait_for_exit(terminal)
    assert terminal.screen.text() == heard


@pytest.mark.anyio
async def test_closing_ends_a_write_that_the_child_does_not_read():
    terminal = terminal_for("stty raw -echo; echo ready; exec sleep 60")
    await anyio.wait_readable(terminal.child.fd)
    with anyio.fail_after(20):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(terminal.write, b"x" * 1_000_000)
            await anyio.wait_all_tasks_blocked()
            terminal.close()
    wait_for_exit(terminal)
    terminal.resize(1, 1)
    assert terminal.screen.size == (ROWS, COLUMNS)
