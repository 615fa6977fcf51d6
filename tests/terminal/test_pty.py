import os

import anyio
import pytest

from tests.support.agent import until
from wrapper.terminal.child import Child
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
