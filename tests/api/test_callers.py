"""Who is calling, and that an agent cannot decide on its own requests."""

import getpass
import shlex
import socket
import subprocess
import sys
from types import SimpleNamespace

from tests.api.support import OVER_TCP
from tests.support.agent import CCW, TOKEN, until
from wrapper.api.callers import Callers
from wrapper.scripted.script import call, script
from wrapper.store.folder import SessionDir
from wrapper.terminal.cleanup_guard import marker

POST = """
import sys, httpx
url = httpx.URL(sys.argv[1])
with httpx.Client(headers={"Authorization": "Bearer " + sys.argv[2]}, trust_env=False) as client:
    approval = client.get(url).json()[0]["id"]
    print(client.post(f"{url}/{approval}", json={"decision": "allow"}).status_code)
"""


def test_an_agent_cannot_decide_on_its_own_request_but_a_person_can(agent):
    agent.start(env=OVER_TCP | {"CCW_HTTP_ADDR": "[::]:0"})
    url = f"http://127.0.0.1:{agent.event(msg='ccw started')['address'].rpartition(':')[2]}/v1/approvals"
    (agent.work / "try.sh").write_text(
        f"""until [ -e go ]; do sleep 0.05; done
        {CCW[0]} approve agent; echo $?
        {CCW[0]} deny agent; echo $?
        {shlex.join([sys.executable, "-c", POST, url, TOKEN])}
        touch done"""
    )
    # An orphan in a session of its own, and without the variables that mark the agent's processes.
    hidden = (
        "(env -i PATH=$PATH CCW_STATE_DIR=" + f"{agent.env['CCW_STATE_DIR']} setsid sh try.sh > out 2> err &)"
    )
    agent.ask(script(call("Bash", command=hidden)))
    turn_id = agent.submit(script(call("Write", file_path=str(agent.work / "file"), content="x")))
    agent.event(action="approval_request", turn_id=turn_id)
    (agent.work / "go").touch()
    until((agent.work / "done").exists, "the agent's attempts")
    assert (agent.work / "out").read_text().split() == ["1", "1", "403"]
    assert "cannot decide on its own" in (agent.work / "err").read_text()
    assert not agent.events(action="approval_result")
    assert subprocess.check_output([sys.executable, "-c", POST, url, TOKEN]) == b"200\n"
    assert agent.result(turn_id)["state"] == "complete" and (agent.work / "file").exists()


def test_a_caller_on_the_socket_is_a_user_this_agent_or_another(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    other = SessionDir(tmp_path, "other")
    other.path.mkdir()
    (other.path / "lock").touch()
    other.write_card({"pid": 0, "scratch": "/tmp/ccw-run-ab12"})
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as keeper,
        socket.socket(socket.AF_UNIX) as listener,
    ):
        listener.bind("socket")
        listener.listen()
        callers = Callers(SessionDir(tmp_path, "mine"), SimpleNamespace(pid=keeper.pid))

        def seen(**options):
            program = "import socket; s = socket.socket(socket.AF_UNIX); s.connect('socket'); s.recv(1)"
            with (
                subprocess.Popen([sys.executable, "-c", program], **options),
                listener.accept()[0] as accepted,
            ):
                return callers.name(accepted), callers.is_own_agent(accepted)

        assert seen() == (f"user:{getpass.getuser()}", False)  # as ccw's own notifier would be
        assert seen(start_new_session=True) == ("agent:mine", True)
        assert seen(env={marker(tmp_path / "ccw-run-ab12"): "1"}) == ("agent:other", False)
