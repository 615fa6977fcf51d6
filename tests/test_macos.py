"""What can be shown of macOS on any system."""

import signal

import psutil

from tests.support.agent import running, until
from wrapper.scripted.script import call, script


def test_an_orphan_whose_variables_cannot_be_read_is_found_without_adoption(agent):
    """macOS adopts no orphans and hides its own programs' variables. So do a kill and `env -i`."""
    own = agent.root / "own.sh"
    own.write_text("export OWN=kept\n")
    agent.start(env={"CLAUDE_ENV_FILE": str(own)})
    agent.ask(script(call("Bash", command="echo $OWN; (env -i sleep 600 &> /dev/null & echo $! > pid)")))
    assert agent.event(stream_type="tool_result")["content"] == "kept"
    assert own.read_text() == "export OWN=kept\n"
    orphan = psutil.Process(int((agent.work / "pid").read_text()))
    try:
        agent.stop(signal.SIGKILL)
        until(lambda: not running(orphan.pid), "the orphan's end")
    finally:
        if running(orphan.pid):
            orphan.kill()
